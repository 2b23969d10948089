// @ts-nocheck
// The small parts that every page has.

import {h} from "../lib/dom.js"
import {moment} from "../lib/format.js"

/** @type {Record<string, string>} */
const tones = {
  connected: "good", done: "good", delivered: "good", healthy: "good",
  pairing: "warn", connecting: "warn", pending: "warn", waiting: "warn", running: "warn", paused: "warn", asked: "warn",
  disconnected: "bad", logged_out: "bad", banned: "bad", failed: "bad", dead: "bad", down: "bad",
}

/** @param {string} status */
export const badge = status => h("span", `badge ${tones[status] ?? ""}`, status.replaceAll("_", " "))

/** @param {string} time */
export const when = time => h("time", {datetime: time, title: new Date(time).toLocaleString()}, moment(time))

/** @param {string} href @param {Content[]} content */
export const link = (href, ...content) => h("a", {href}, content)

/** @param {Content} title @param {Content} about @param {Content[]} actions */
export const heading = (title, about, ...actions) =>
  h("header", "heading", h("div", "", h("h1", "", title), about && h("p", "muted", about)), h("div", "actions", actions))

/** @param {string} title @param {Content[]} content */
export const section = (title, ...content) => h("section", "", h("h2", "", title), content)

/** @param {string} title @param {Content} [advice] */
export const empty = (title, advice) => h("div", "empty", h("strong", "", title), advice && h("p", "", advice))

/** @param {"bad" | "warn" | ""} tone @param {Content[]} content */
export const notice = (tone, ...content) => h("div", {class: `notice ${tone}`, role: tone === "bad" ? "alert" : "status"}, content)

/** A list of names and values, less those with no value. @param {Record<string, Content>} values */
export const facts = values =>
  h("dl", "facts", Object.entries(values).map(([name, value]) => (value || value === 0) && [h("dt", "", name), h("dd", "", value)]))

/** @param {string} label @param {HTMLElement} control */
export const field = (label, control) => h("label", "field", h("span", "", label), control)

/** @param {import("../lib/dom.js").Attributes} attributes @param {[string, string][]} options values and labels @param {string | null} [chosen] */
export const select = (attributes, options, chosen) =>
  h("select", attributes, options.map(([value, label]) => h("option", {value, selected: value === chosen}, label)))

const jsonToken = /("(?:[^"\\]|\\.)*":?|-?\d[\d.e+-]*|true|false|null)/

/** @param {unknown} value */
export const json = value =>
  h("pre", "json", JSON.stringify(value, null, 2).split(jsonToken).map((part, i) =>
    i % 2 === 0 ? part : h("span", part.endsWith(":") ? "key" : part.startsWith('"') ? "text" : "literal", part)))

/** @template T @typedef {{name: string, cell: (item: T) => Content, class?: string}} Column */

/**
 * A click anywhere on a row follows the link of its first cell that has one.
 * @template {{id: string}} T
 * @param {Column<T>[]} columns @param {T[]} items
 */
export function table(columns, items) {
  const head = h("tr", "", columns.map(column => h("th", {class: column.class, scope: "col"}, column.name)))
  const rows = items.map(item => h("tr", {"data-key": item.id}, columns.map(column => h("td", column.class, column.cell(item)))))
  return h("div", "card rows", h("table", "", h("thead", "", head), h("tbody", {onclick: followRow}, rows)))
}

/** @param {MouseEvent} click */
function followRow({target}) {
  if (target instanceof Element && !target.closest("a, button, input, label") && !getSelection()?.toString()) {
    target.closest("tr")?.querySelector("a")?.click()
  }
}
