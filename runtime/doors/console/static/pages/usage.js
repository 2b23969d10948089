// What each number has used, for its bill.

import {download} from "../inbox/media.js"
import {get, withQuery} from "../lib/api.js"
import {count} from "../lib/format.js"
import {useLive} from "../lib/hooks.js"
import {locale, t} from "../lib/i18n.js"
import {hereWith} from "../lib/links.js"
import {h} from "../lib/preact.js"
import {button} from "../parts/actions.js"
import {empty, heading, notice, table} from "../parts/basics.js"
import {choice, Filters, loaded} from "../parts/lists.js"

const mostRows = 1000

/** @typedef {{input_tokens: number, output_tokens: number, audio_seconds: number, messages_received: number, messages_sent: number}} Used */
/** @typedef {Used & {id: string, instance?: string, day?: string, flow?: string, model?: string}} Row */

/** @param {string} name @param {string} label @param {string} [value] */
const day = (name, label, value = "") =>
  h("input", {type: "date", name, value, "aria-label": label, title: label, onChange: ({currentTarget}) => (location.hash = hereWith({[name]: currentTarget.value}))})

/** @param {PageProps} props */
export function Usage({query}) {
  const filter = {...Object.fromEntries(query), by: query.get("by") || "instance"}
  const report = useLive(() => /** @type {Promise<{items: Row[], total: Used}>} */ (get("usage", filter)), [filter])
  // Excel expects the separator of the computer's country, which the browser's language tells best.
  const country = new Intl.Locale(navigator.language).maximize().region?.match(/^[A-Z]{2}$/)?.[0]
  const save = () => download(withQuery("usage.csv", {...filter, country}), "usage.csv")
  return [
    heading(t("Usage"), t("This month, unless you choose other days. A day ends at midnight in each number's time zone."), button(t("Download as CSV"), save)),
    h(Filters, {}, day("from", t("First day"), query.get("from") ?? ""), day("to", t("Last day"), query.get("to") ?? ""),
      choice("by", t("By number"), [
        ["instance,day", t("By number and day")], ["instance,flow", t("By number and flow")], ["instance,model", t("By number and model")],
        ["instance,day,flow,model", t("By all of these")],
      ])),
    loaded(report, ({items, total}) => (items.length ? [
      items.length > mostRows && notice("warn", t("These are the first {shown} of {all} rows. The total and the file have all.", {shown: count(mostRows), all: count(items.length)})),
      rows([...items.slice(0, mostRows).map((row, i) => ({...row, id: String(i)})), {...total, id: "total"}], filter.by.split(",")),
    ] : empty(t("Nothing was used in these days")))),
  ]
}

/** @param {Row[]} items @param {string[]} by */
function rows(items, by) {
  /** @type {Record<string, import("../parts/basics.js").Column<Row>>} */
  const keys = {
    instance: {name: t("Number"), class: "name", cell: row => row.instance ?? h("strong", "", t("Total"))},
    day: {name: t("Day"), cell: row => row.day && new Date(`${row.day}T12:00`).toLocaleDateString(locale())},
    flow: {name: t("Flow"), class: "name", cell: row => row.flow},
    model: {name: t("Model"), class: "code", cell: row => row.model},
  }
  /** @type {[keyof Used, string][]} */
  const figures = [
    ["input_tokens", t("Input tokens")], ["output_tokens", t("Output tokens")], ["audio_seconds", t("Audio seconds")],
    ["messages_received", t("Messages received")], ["messages_sent", t("Messages sent")],
  ]
  return table([
    ...Object.keys(keys).filter(key => by.includes(key)).map(key => keys[key]),
    ...figures.map(([key, name]) => ({name, class: "figure", cell: (/** @type {Row} */ row) => count(Math.round(row[key]))})),
  ], items)
}
