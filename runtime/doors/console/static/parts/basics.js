// The small parts that every page has.

import {moment} from "../lib/format.js"
import {locale} from "../lib/i18n.js"
import {h} from "../lib/preact.js"

/** @typedef {"good" | "warn" | "bad" | ""} Tone */

/** @param {Content} text @param {Tone} [tone] */
export const badge = (text, tone = "") => h("span", `badge ${tone}`, text)

/** @param {string} time @param {{seconds?: boolean}} [options] */
export const when = (time, options) =>
  h("time", {dateTime: time, title: new Date(time).toLocaleString(locale(), {dateStyle: "full", timeStyle: "long"})}, moment(time, options))

/** @param {string} href @param {Content[]} content */
export const link = (href, ...content) => h("a", {href}, ...content)

/** @param {Content} title @param {Content} about @param {Content[]} actions */
export const heading = (title, about, ...actions) =>
  h("header", "heading", h("div", "", h("h1", "", title), about && h("p", "muted", about)), h("div", "actions", ...actions))

/** @param {string} title @param {Content[]} content */
export const section = (title, ...content) => h("section", "", h("h2", "", title), ...content)

/** @param {string} title @param {Content} [advice] */
export const empty = (title, advice) => h("div", "empty", h("strong", "", title), advice && h("p", "", advice))

/** @param {Tone} tone @param {Content[]} content */
export const notice = (tone, ...content) => h("div", {class: `notice ${tone}`, role: tone === "bad" ? "alert" : "status"}, ...content)

/** A list of names and values, less those with no value. @param {[string, Content][]} values */
export const facts = (...values) =>
  h("dl", "facts", values.map(([name, value]) => (value || value === 0 ? [h("dt", "", name), h("dd", "", value)] : null)))

/** @param {string} label @param {Content} control */
export const field = (label, control) => h("label", "field", h("span", "", label), control)

/** @param {Props<"select">} props @param {[string, string][]} options values and labels */
export const select = (props, options) => h("select", props, options.map(([value, label]) => h("option", {value}, label)))

const jsonToken = /("(?:[^"\\]|\\.)*":?|-?\d[\d.e+-]*|true|false|null)/

/** @param {unknown} value */
export const json = value =>
  h("pre", "json", JSON.stringify(value, null, 2).split(jsonToken).map((part, i) =>
    (i % 2 === 0 ? part : h("span", part.endsWith(":") ? "key" : part.startsWith('"') ? "text" : "literal", part))))

/** @template T @typedef {{name: Content, cell: (item: T) => Content, class?: string}} Column */

/**
 * A click anywhere on a row follows the link of its first cell that has one.
 * @template {{id: string, instance?: string}} T
 * @param {Column<T>[]} columns @param {T[]} items
 */
export function table(columns, items) {
  const head = h("tr", "", columns.map(column => h("th", {class: column.class, scope: "col"}, column.name)))
  const rows = items.map(item => h("tr", {key: `${item.instance} ${item.id}`, "data-key": item.id}, columns.map(column => h("td", column.class ?? "", column.cell(item)))))
  return h("div", "card rows", h("table", "", h("thead", "", head), h("tbody", {onClick: followRow}, rows)))
}

/** @param {MouseEvent} click */
function followRow({target}) {
  if (target instanceof Element && !target.closest("a, button, input, label") && !getSelection()?.toString()) {
    target.closest("tr")?.querySelector("a")?.click()
  }
}
