// Errors in words.

import {ApiError} from "./api.js"
import {t} from "./i18n.js"

/** @param {string} text */
export const sentence = text => text && text[0].toUpperCase() + text.slice(1) + (/[.!?]$/.test(text) ? "" : ".")

/** What went wrong, in the reader's language, and then the cause as the API named it. @param {unknown} error */
export function explain(error) {
  if (!(error instanceof ApiError)) return error instanceof Error ? error.message : String(error)
  if (error.unanswered) {
    return error.wrote ? t("zapflow did not answer, so this may or may not have been done. Check before you try again.") : t("zapflow does not answer.")
  }
  return `${kind(error.status)} ${sentence(error.message)}`.trim()
}

/** @param {number} status */
function kind(status) {
  switch (status) {
    case 400: case 422: return t("That was not accepted.")
    case 401: return t("That token is not valid.")
    case 403: return t("You are not allowed to do that.")
    case 404: case 410: return t("That was not found.")
    case 409: return t("That cannot be done as things stand.")
    case 413: return t("That is too large.")
    case 429: return t("zapflow is busy. Try again shortly.")
    case 502: return t("WhatsApp refused it.")
    case 503: case 504: return t("That is not available right now.")
    default: return t("Something went wrong in zapflow.")
  }
}

/** What a network's error, or an HTTP status, of a webhook or a step comes to. Any other text is left as it is. @param {string} cause */
export function plainly(cause) {
  if (/connection refused|actively refused/.test(cause)) return t("Nothing listens at that address.")
  if (/no such host|server misbehaving/.test(cause)) return t("That host name was not found.")
  if (/deadline exceeded|i\/o timeout|Client\.Timeout/.test(cause)) return t("No answer came in time.")
  if (/x509:|tls:/.test(cause)) return t("A secure connection could not be made.")
  if (/connection reset|broken pipe|\bEOF$/.test(cause)) return t("The connection was dropped.")
  const [, status] = /^status (\d+)$/.exec(cause) ?? []
  return status ? t("It answered with HTTP {status}.", {status}) : cause
}
