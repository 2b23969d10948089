// Values as people read them, in their language and their time zone.

import {locale} from "./i18n.js"

/** @param {number} value */
export const count = value => value.toLocaleString(locale())

/** @template T @param {T[]} items @param {(item: T) => number} figure */
export const sum = (items, figure) => items.reduce((total, item) => total + figure(item), 0)

/** @param {number} [micros] */
export function duration(micros = 0) {
  /** @type {[string, number][]} */
  const units = [["d", 864e8], ["h", 36e8], ["min", 6e7], ["s", 1e6], ["ms", 1e3]]
  const [unit, size] = units.find(([, least]) => micros >= least) ?? ["µs", 1]
  return `${(micros / size).toLocaleString(locale(), {maximumFractionDigits: micros / size < 10 ? 1 : 0})} ${unit}`
}

/** The time of day, with the date unless that is today. @param {string | number} time */
export function moment(time, {seconds = true} = {}) {
  const date = new Date(time), today = new Date()
  const clock = date.toLocaleTimeString(locale(), {timeStyle: seconds ? "medium" : "short"})
  if (date.toDateString() === today.toDateString()) return clock
  const year = date.getFullYear() === today.getFullYear() ? undefined : "numeric"
  return `${date.toLocaleDateString(locale(), {year, month: "short", day: "numeric"})}, ${clock}`
}

/** A text of the service's, with the times in it made local. @param {string} [text] */
export const localTimes = (text = "") => text.replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)/g, time => moment(time))

/** @param {string} [id] a chat's id, or a phone */
export const address = (id = "") => id.replace(/^(\d+)(@s\.whatsapp\.net)?$/, "+$1")

/** @param {Api.Event} event */
export const who = event => event.chat?.name || event.sender?.name || address(event.chat?.id)

/** @param {Blob} file @returns {Promise<string>} */
export const base64 = file => new Promise((resolve, reject) => {
  const reader = new FileReader()
  reader.onload = () => resolve(String(reader.result).replace(/^.*,/, ""))
  reader.onerror = () => reject(reader.error)
  reader.readAsDataURL(file)
})
