// @ts-nocheck
// The tables that more than one page shows.

import {h} from "../lib/dom.js"
import {address, duration, gist, who} from "../lib/format.js"
import {linkTo} from "../lib/links.js"
import {badge, link, table, when} from "./basics.js"

/** @param {Api.Event[]} events */
export const eventTable = events => table([
  {name: "Time", class: "muted", cell: event => when(event.time)},
  {name: "Event", class: "code", cell: event => link(linkTo("events", event.id, event.instance), event.type)},
  {name: "Number", class: "minor", cell: event => event.instance},
  {name: "Chat", class: "name", cell: event => h("bdi", "", who(event))},
  {name: "What", class: "wide", cell: gist},
], events)

/** @param {Api.Run[]} runs */
export const runTable = runs => table([
  {name: "Started", class: "muted", cell: run => when(run.started_at)},
  {name: "Flow", class: "name", cell: run => link(linkTo("runs", run.id, run.instance), run.flow)},
  {name: "Status", cell: run => badge(run.status)},
  {name: "Number", class: "minor", cell: run => run.instance},
  {name: "Chat", class: "minor", cell: run => address(run.chat)},
  {name: "Event or error", class: "wide", cell: run => (run.error ? h("span", "error", run.error) : h("span", "code muted", run.event_type))},
  {name: "Took", class: "minor figure", cell: run => !["running", "waiting"].includes(run.status) && duration(run.duration_us)},
], runs)

/** @param {Api.Attempt} [attempt] */
export const answer = attempt => attempt && (attempt.error ?? `HTTP ${attempt.status}`)

/** @param {Api.Delivery[]} deliveries @param {import("./basics.js").Column<Api.Delivery>[]} first */
export const deliveryTable = (deliveries, ...first) => table([
  ...first,
  {name: "Queued", class: "muted", cell: delivery => when(delivery.queued_at)},
  {name: "Event", class: "code", cell: delivery => link(linkTo("deliveries", delivery.id, delivery.instance), delivery.type)},
  {name: "Endpoint", class: "name", cell: delivery => delivery.endpoint},
  {name: "Status", cell: delivery => badge(delivery.status)},
  {name: "Chat", class: "minor", cell: delivery => address(delivery.chat)},
  {name: "Last answer", class: "wide muted", cell: delivery => answer(delivery.attempts?.at(-1)) ?? delivery.reason},
  {name: "Attempts", class: "minor figure", cell: delivery => delivery.attempt_count},
], deliveries)
