// @ts-nocheck
import {at, get} from "../lib/api.js"
import {h} from "../lib/dom.js"
import {gist, who} from "../lib/format.js"
import {linkTo} from "../lib/links.js"
import {button} from "../parts/actions.js"
import {empty, facts, heading, json, link, section, when} from "../parts/basics.js"
import {eventTable, runTable} from "../parts/tables.js"
import {choice, filters, pagedList, search, view} from "../parts/view.js"

const types = ["message.*", "message.received", "message.sent", "message.status", "instance.*", "group.*", "contact.*", "call.*", "flow.failed", "schedule", "custom.*"]

/** @param {PageContext} context */
export function eventsPage(context) {
  let paused = false
  const toggle = button("Pause", () => {
    paused = !paused
    toggle.textContent = paused ? "Go live" : "Pause"
  })
  return [
    heading("Events", "All that happens on your numbers, as it happens.", toggle),
    filters(context, search(context, "chat", "Phone or chat id"), choice(context, "type", "All types", types)),
    pagedList(context, {path: "events", none: ["No events yet", "They come once a number is linked."], draw: eventTable, paused: () => paused}),
  ]
}

/** @param {PageContext} context */
export const eventPage = ({id, query, signal}) => view(signal, () => get(at`events/${id}`, {instance: query.get("instance")}), drawEvent)

/** @param {Api.EventTrace["skipped"]} skipped */
export const skipList = skipped => h("div", "card padded", h("dl", "facts", skipped.map(({flow, reason}) => [h("dt", "", flow), h("dd", "code", reason)])))

/** @param {Api.EventTrace} trace */
const drawEvent = ({event, runs, skipped}) => [
  heading(event.type, gist(event)),
  h("div", "split",
    h("div", "stack",
      section("Flows that ran", runs.length ? runTable(runs) : empty("No flow has run for it")),
      skipped.length > 0 && section("Flows that did not, and why", skipList(skipped))),
    section("The event", h("div", "card padded stack",
      facts({Time: when(event.time), Number: event.instance, Chat: event.chat && link(linkTo("chats", event.chat.id, event.instance), who(event))}),
      json(event)))),
]
