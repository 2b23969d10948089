// @ts-nocheck
import {get, getAll} from "../lib/api.js"
import {h} from "../lib/dom.js"
import {address, count, moment} from "../lib/format.js"
import {badge, empty, heading, link, section, table} from "../parts/basics.js"
import {chart} from "../parts/chart.js"
import {eventTable, runTable} from "../parts/tables.js"
import {view} from "../parts/view.js"

/** @param {PageContext} context */
export const overviewPage = ({signal, status}) => [
  heading("Overview", `Running since ${moment(status.started_at)}`),
  view(signal, () => Promise.all([get("activity"), getAll("instances"), status.can.includes("webhooks") ? getAll("webhooks") : []]), drawFigures),
  view(signal, () => get("runs", {status: "failed", limit: 5}), ({items}) => items.length > 0 && section("Failed runs", runTable(items))),
  section("Latest events", view(signal, () => get("events", {limit: 8}), ({items}) =>
    (items.length ? eventTable(items) : empty("No events yet", "They come once a number is linked.")))),
]

/** @template T @param {T[]} items @param {(item: T) => number} figure */
const sum = (items, figure) => items.reduce((total, item) => total + figure(item), 0)

const mostNumbers = 8

/** @param {[Api.Page<Api.Minute>, Api.Instance[], Api.Webhook[]]} figures */
function drawFigures([{items: minutes}, instances, webhooks]) {
  const waiting = sum(instances, each => each.backlog + each.queued) + sum(webhooks, each => each.queue.pending)
  const troubledFirst = instances.toSorted((a, b) => Number(a.status === "connected") - Number(b.status === "connected"))
  return [
    h("div", "grid",
      chart("Events in the last hour", sum(minutes, minute => minute.events), minutes, "events"),
      chart("Failed runs and webhook attempts", sum(minutes, minute => minute.failures), minutes, "failures"),
      chart("Waiting now", waiting, minutes, "backlog")),
    section(instances.length > mostNumbers ? `Numbers (${mostNumbers} of ${count(instances.length)})` : "Numbers",
      !instances.length ? empty("No numbers yet", link("#/numbers", "Add the first")) : table([
        {name: "Name", class: "name", cell: each => link("#/numbers", each.name)},
        {name: "Status", cell: each => badge(each.status)},
        {name: "Phone", cell: each => address(each.phone)},
        {name: "", class: "wide muted", cell: each => each.detail},
        {name: "Events waiting", class: "minor figure", cell: each => count(each.backlog)},
        {name: "Sends queued", class: "minor figure", cell: each => count(each.queued)},
      ], troubledFirst.slice(0, mostNumbers))),
  ]
}
