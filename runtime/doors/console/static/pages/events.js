import {at, get} from "../lib/api.js"
import {who} from "../lib/format.js"
import {useLive} from "../lib/hooks.js"
import {rich, t} from "../lib/i18n.js"
import {linkToChat} from "../lib/links.js"
import {h, useState} from "../lib/preact.js"
import {button} from "../parts/actions.js"
import {empty, facts, heading, json, link, notice, section, when} from "../parts/basics.js"
import {ChatFilter} from "../parts/chat-filter.js"
import {gist} from "../parts/gist.js"
import {choice, Filters, loaded, paged, useList} from "../parts/lists.js"
import {eventTable, runTable, skipList} from "../parts/tables.js"

const types = ["message.*", "message.received", "message.sent", "message.status", "instance.*", "chat.*", "group.*", "contact.*", "call.*", "flow.failed", "schedule", "custom.*"]

export function Events() {
  const [pausedAt, setPausedAt] = useState("")
  return [
    heading(t("Events"), t("All that happens on your numbers, as it happens."),
      button(pausedAt ? t("Go live") : t("Pause"), () => setPausedAt(pausedAt ? "" : new Date().toISOString()))),
    pausedAt && notice("warn", h("span", "", rich("This list has been paused since {time}.", {time: when(pausedAt)}))),
    h(Filters, {}, h(ChatFilter, {}), choice("type", t("All types"), types.map(type => [type, type]))),
    paged(useList("events", {paused: Boolean(pausedAt)}), empty(t("No events yet"), t("They come once a number is linked.")), eventTable),
  ]
}

/** @param {PageProps} props */
export function EventPage({id, query}) {
  const instance = query.get("instance")
  return loaded(useLive(() => get(at`events/${id}`, {instance}), [instance]), (/** @type {Api.EventTrace} */ {event, runs, skipped}) => [
    heading(event.type, gist(event)),
    h("div", "split",
      h("div", "stack",
        section(t("Flows that ran"), runs.length ? runTable(runs) : empty(t("No flow has run for it"))),
        skipped.length > 0 && section(t("Flows that did not, and why"), skipList(skipped))),
      section(t("Event"), h("div", "card padded stack",
        facts([t("Time"), when(event.time)], [t("Number"), event.instance], [t("Chat"), event.chat && link(linkToChat(event.chat.id, event.instance), who(event))]),
        json(event)))),
  ])
}
