// Calls the API with the token, which is kept for as long as the tab is open.

import {t} from "./i18n.js"

const tokenKey = "zapflow.token"
const readTimeout = 15_000
const writeTimeout = 120_000

export const hasToken = () => sessionStorage.getItem(tokenKey) !== null

/** Keeps a token, less the spaces, invisible marks and curly quotes that come with a paste. @param {string} token */
export const keepToken = token => sessionStorage.setItem(tokenKey, token.replace(/[\p{Cf}“”‘’]/gu, "").trim())

/** @param {string} [why] */
export function signOut(why) {
  sessionStorage.removeItem(tokenKey)
  dispatchEvent(new CustomEvent("signout", {detail: why}))
}

export class ApiError extends Error {
  /** @param {string} detail the API's own words, if it gave any @param {number} status 0 when there was no answer @param {boolean} [wrote] the request was to change something */
  constructor(detail, status, wrote = false) {
    super(detail)
    this.status = status
    this.wrote = wrote
  }

  /** No answer came from zapflow itself, though one may have from a proxy. */
  get unanswered() {
    return this.status === 0 || this.status >= 500 && !this.message
  }
}

/** @typedef {Record<string, string | number | null | undefined>} Query */

/** Adds those of the parameters that have a value. @param {string} path @param {Query} query */
export function withQuery(path, query) {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []))
  return given.length ? `${path}?${new URLSearchParams(given)}` : path
}

/** A path with ids in it: at`runs/${id}`. @param {TemplateStringsArray} parts @param {string[]} ids */
export const at = (parts, ...ids) => String.raw(parts, ...ids.map(encodeURIComponent))

/** @param {string} path under /v1/ @param {RequestInit} [options] */
export async function request(path, options = {}) {
  const token = sessionStorage.getItem(tokenKey)
  if (token === null) throw new ApiError("", 401)
  if (/[^ -~]/.test(token)) {
    signOut(t("That token has a character that no token has. Copy it again."))
    throw new ApiError("", 401)
  }
  const wrote = Boolean(options.method) && options.method !== "GET"
  const headers = {Authorization: `Bearer ${token}`, "Content-Type": "application/json", ...options.headers}
  const response = await fetch(`v1/${path}`, {...options, headers}).catch(() => {
    throw new ApiError("", 0, wrote)
  })
  if (response.ok) return response
  if (response.status === 401 && token === sessionStorage.getItem(tokenKey)) signOut(t("That token is not valid."))
  const problem = await response.json().catch(() => null)
  const field = problem?.errors?.[0]
  const detail = field && problem.detail === "validation failed" ? `${field.location.replace(/^(body|query|path)\./, "")}: ${field.message}` : problem?.detail
  throw new ApiError(detail ?? problem?.error ?? "", response.status, wrote)
}

/** JSON.parse, but a whole number too long for JavaScript keeps its digits, where the browser can. @param {string} text */
export const parse = text => JSON.parse(text, (_, value, /** @type {{source: string} | undefined} */ context = undefined) =>
  (context && Number.isInteger(value) && !Number.isSafeInteger(value) ? JSON.rawJSON(context.source) : value))

/** @param {Response} response @param {boolean} wrote */
async function read(response, wrote) {
  const text = await response.text().catch(() => {
    throw new ApiError("", 0, wrote)
  })
  return text ? parse(text) : undefined
}

/** @param {string} path @param {Query} [query] @returns {Promise<any>} */
export const get = async (path, query = {}, timeout = readTimeout) =>
  read(await request(withQuery(path, query), {signal: AbortSignal.timeout(timeout)}), false)

/** @param {"POST" | "PUT" | "PATCH" | "DELETE"} method @param {string} path @param {object} [body] @param {Record<string, string>} [headers] @returns {Promise<any>} */
export const send = async (method, path, body, headers) =>
  read(await request(path, {method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(writeTimeout)}), true)

/**
 * Gets a page of a list. A narrow filter can give empty pages, so it looks through a few.
 * @param {string} path @param {Query} query @returns {Promise<Api.Page<any>>}
 */
export async function getPage(path, query) {
  let page = await get(path, query)
  for (let tries = 0; tries < 3 && !page.items.length && page.next; tries++) page = await get(path, {...query, cursor: page.next})
  return page
}

/** Gets the whole of a list that is known to be short. @param {string} path @param {Query} [query] @returns {Promise<any[]>} */
export async function getAll(path, query) {
  let page = await get(path, {...query, limit: 1000})
  const items = page.items
  while (page.next) {
    page = await get(path, {...query, limit: 1000, cursor: page.next})
    items.push(...page.items)
  }
  return items
}
