// The statuses of numbers, runs and deliveries, and the reasons for them, in words.

import {plainly, sentence} from "../lib/errors.js"
import {localTimes, moment} from "../lib/format.js"
import {t} from "../lib/i18n.js"
import {badge} from "./basics.js"

/** @returns {Record<string, [string, import("./basics.js").Tone]>} */
const statuses = () => ({
  connected: [t("connected"), "good"], unpaired: [t("not paired"), ""], pairing: [t("pairing"), "warn"], connecting: [t("connecting"), "warn"],
  disconnected: [t("disconnected"), "bad"], logged_out: [t("logged out"), "bad"], banned: [t("banned"), "bad"],
  sending_paused: [t("sending paused"), "bad"], restricted: [t("restricted"), "warn"],
  running: [t("running"), "warn"], waiting: [t("waiting##run"), "warn"], done: [t("done##run"), "good"], stopped: [t("stopped##run"), ""],
  failed: [t("failed##run"), "bad"], skipped: [t("skipped##step"), ""],
  pending: [t("pending##delivery"), "warn"], dead: [t("dead##delivery"), "bad"], delivered: [t("delivered##delivery"), "good"],
  paused: [t("paused##endpoint"), "warn"], down: [t("down##endpoint"), "bad"],
})

/** @param {string} status */
export const statusWord = status => statuses()[status]?.[0] ?? status

/** @param {string} status */
export const statusBadge = status => badge(statusWord(status), statuses()[status]?.[1])

/** The options of a filter. @param {string[]} some @returns {[string, string][]} */
export const statusOptions = (...some) => some.map(status => [status, statusWord(status)])

/** A number counts as connected only while it can send to anyone. @param {Api.Instance} instance */
export const standing = ({status, paused, restricted}) =>
  (status !== "connected" ? status : paused ? "sending_paused" : restricted ? "restricted" : status)

/** What is wrong with a number, if anything is. @param {Api.Instance} instance */
export const trouble = ({status, detail, paused, restricted, restricted_until}) => [
  status !== "connected" && detail && inWords(detail),
  paused && t("A ban paused sending. Messages wait until you resume it."),
  restricted && (restricted_until
    ? t("WhatsApp refuses messages to people who have not written, until {time}.", {time: moment(restricted_until, {seconds: false})})
    : t("WhatsApp refuses messages to people who have not written.")),
].filter(Boolean).join(" ")

/** The usual details of a number's status, in the reader's language. @param {string} detail */
export function inWords(detail) {
  const [, scanner, pinned] = /^The number (\d+) tried to pair, but only \+?(\d+) may/.exec(detail) ?? []
  if (scanner) return t("+{scanner} tried to pair, but only +{pinned} may. Use that phone, or change the number's settings.", {scanner, pinned})
  const [, end] = /^WhatsApp banned the number until (\S+)/.exec(detail) ?? []
  if (Date.parse(end)) return t("WhatsApp banned the number until {time}. It reconnects by itself.", {time: moment(end, {seconds: false})})
  const usual = Object.entries({
    "Cannot reach WhatsApp": t("WhatsApp cannot be reached. zapflow keeps trying."),
    "The connection dropped": t("The connection dropped. zapflow is reconnecting."),
    "The device was logged out": t("The device was logged out. Pair it again."),
    "Another program connected": t("Another program connected with this device's keys. Stop it, then resume."),
  })
  return usual.find(([opening]) => detail.startsWith(opening))?.[1] ?? sentence(localTimes(detail))
}

/** The service's own account of a fault, less its error codes and UTC. @param {string} text */
export const cause = text => sentence(localTimes(plainly(text)))

/** @param {string} reason a delivery's */
export const whyDead = reason => ({
  "the endpoint was removed": t("It was given up, since its endpoint was removed."),
  "not delivered within retry_for": t("It was given up, since its time for retries ran out."),
})[reason] ?? sentence(reason)

/** @param {{reason?: string, error?: string}} message one that has failed */
export function whyFailed({reason = "", error = ""}) {
  /** @type {Record<string, string>} */
  const reasons = {
    not_on_whatsapp: t("That phone is not on WhatsApp."), instance_logged_out: t("The number was logged out."),
    media_download_failed: t("Its file could not be downloaded."), media_invalid: t("WhatsApp does not take its file."),
    media_upload_failed: t("Its file could not be uploaded."), expired: t("It expired before it could leave."),
    opted_out: t("The person has opted out."), window_closed: t("The 24-hour window is closed, so only a template can be sent."),
  }
  return reasons[reason] ?? cause(error || reason)
}
