// The tables that more than one page shows.

import {plainly} from "../lib/errors.js"
import {address, duration, localTimes, who} from "../lib/format.js"
import {t} from "../lib/i18n.js"
import {linkTo} from "../lib/links.js"
import {h} from "../lib/preact.js"
import {link, table, when} from "./basics.js"
import {gist} from "./gist.js"
import {statusBadge, whyDead} from "./status.js"

/** @param {Api.Run | Api.Delivery} row */
export const chatOf = ({chat, chat_name}) => h("bdi", {title: address(chat)}, chat_name || address(chat))

/** @param {Api.Event[]} events */
export const eventTable = events => table([
  {name: t("Time"), class: "muted", cell: event => when(event.time)},
  {name: t("Event"), class: "code", cell: event => link(linkTo("events", event.id, event.instance), event.type)},
  {name: t("Number"), class: "minor", cell: event => event.instance},
  {name: t("Chat"), class: "name", cell: event => h("bdi", "", who(event))},
  {name: t("What"), class: "wide", cell: gist},
], events)

/** @param {Api.Run[]} runs */
export const runTable = runs => table([
  {name: t("Started"), class: "muted", cell: run => when(run.started_at)},
  {name: t("Flow"), class: "name", cell: run => link(linkTo("runs", run.id, run.instance), run.flow)},
  {name: t("Status"), cell: run => statusBadge(run.status)},
  {name: t("Number"), class: "minor", cell: run => run.instance},
  {name: t("Chat"), class: "name", cell: chatOf},
  {name: t("Event or error"), class: "wide", cell: run => (run.error ? h("span", "error", plainly(run.error)) : h("span", "code muted", run.event_type))},
  {name: t("Took"), class: "minor figure", cell: run => !["running", "waiting"].includes(run.status) && duration(run.duration_us)},
], runs)

/** @param {Api.Attempt} [attempt] */
export const answer = attempt => attempt && (attempt.error ? plainly(attempt.error) : `HTTP ${attempt.status}`)

/** @param {Api.Delivery[]} deliveries @param {import("./basics.js").Column<Api.Delivery>[]} first */
export const deliveryTable = (deliveries, ...first) => table([
  ...first,
  {name: t("Queued##at"), class: "muted", cell: delivery => when(delivery.queued_at)},
  {name: t("Event"), class: "code", cell: delivery => link(linkTo("deliveries", delivery.id, delivery.instance), delivery.type)},
  {name: t("Endpoint"), class: "name", cell: delivery => delivery.endpoint},
  {name: t("Status"), cell: delivery => statusBadge(delivery.status)},
  {name: t("Number"), class: "minor", cell: delivery => delivery.instance},
  {name: t("Chat"), class: "name minor", cell: chatOf},
  {name: t("Last answer"), class: "wide muted", cell: delivery => answer(delivery.attempts?.at(-1)) ?? (delivery.reason && whyDead(delivery.reason))},
  {name: t("Attempts"), class: "minor figure", cell: delivery => delivery.attempt_count},
], deliveries)

/** The flows that did not take an event, and why. @param {Api.EventTrace["skipped"]} skipped */
export const skipList = skipped => h("div", "card padded", h("dl", "facts", skipped.map(({flow, reason}) => [h("dt", "", flow), h("dd", "code", localTimes(reason))])))
