// @ts-nocheck
// Calls the API with the token, which is kept for as long as the tab is open.

const tokenKey = "zapflow.token"

export const hasToken = () => sessionStorage.getItem(tokenKey) !== null

/** @param {string} token */
export const keepToken = token => sessionStorage.setItem(tokenKey, token)

/** @param {string} [why] */
export function signOut(why) {
  sessionStorage.removeItem(tokenKey)
  dispatchEvent(new CustomEvent("signout", {detail: why}))
}

export class ApiError extends Error {
  /** @param {string} message @param {number} status 0 when there was no answer */
  constructor(message, status) {
    super(message)
    this.status = status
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
export async function request(path, options) {
  const token = sessionStorage.getItem(tokenKey)
  const headers = {Authorization: `Bearer ${token}`, "Content-Type": "application/json"}
  const response = await fetch(`v1/${path}`, {...options, headers}).catch(() => {
    throw new ApiError("zapflow does not answer.", 0)
  })
  if (response.ok) return response
  if (response.status === 401 && token && token === sessionStorage.getItem(tokenKey)) signOut("That token is not valid.")
  const problem = await response.json().catch(() => ({}))
  const field = problem.errors?.[0]
  const detail = field && problem.detail === "validation failed" ? `${field.location}: ${field.message}` : problem.detail
  throw new ApiError(detail ?? problem.error ?? `zapflow answered ${response.status}.`, response.status)
}

/** JSON.parse, but a whole number too long for JavaScript keeps its digits, where the browser can. @param {string} text */
export const parse = text => JSON.parse(text, (_, value, /** @type {{source: string} | undefined} */ context = undefined) =>
  (context && Number.isInteger(value) && !Number.isSafeInteger(value) ? JSON.rawJSON(context.source) : value))

/** @param {string} path @param {Query} [query] @returns {Promise<any>} */
export const get = async (path, query = {}) => parse(await (await request(withQuery(path, query))).text())

/** @param {"POST" | "PATCH" | "DELETE"} method @param {string} path @param {object} [body] @returns {Promise<any>} */
export async function send(method, path, body) {
  const response = await request(path, {method, body: JSON.stringify(body)})
  return response.status === 204 ? undefined : parse(await response.text())
}

/**
 * Gets a page of a list. A narrow filter can give empty pages, so it looks through a few.
 * @param {string} path @param {Query} query @returns {Promise<Api.Page<any>>}
 */
export async function getPage(path, query) {
  let page = await get(path, query)
  for (let tries = 0; tries < 3 && !page.items.length && page.next; tries++) page = await get(path, {...query, cursor: page.next})
  return page
}

/** Gets the whole of a list that is known to be short. @param {string} path @returns {Promise<any[]>} */
export async function getAll(path) {
  let page = await get(path, {limit: 1000})
  const items = page.items
  while (page.next) items.push(...(page = await get(path, {limit: 1000, cursor: page.next})).items)
  return items
}
