// @ts-nocheck
import {at, get, getPage, parse, send, withQuery} from "../lib/api.js"
import {h} from "../lib/dom.js"
import {address, gist} from "../lib/format.js"
import {linkTo} from "../lib/links.js"
import {ask, button} from "../parts/actions.js"
import {badge, empty, facts, field, heading, json, link, section, table, when} from "../parts/basics.js"
import {conversation} from "../parts/conversation.js"
import {runTable} from "../parts/tables.js"
import {filters, pagedList, view} from "../parts/view.js"

/** @param {PageContext} context */
export function chatsPage(context) {
  const open = h("input", {type: "search", placeholder: "Open a phone or chat id", "aria-label": "Open a phone or chat id", onchange() {
    if (open.value.trim()) location.hash = linkTo("chats", open.value.trim(), context.query.get("instance") ?? "")
  }})
  return [
    heading("Chats", "By their latest message."),
    filters(context, open),
    pagedList(context, {path: "chats", none: ["No chats yet", "A chat shows here with its first message."], draw: (/** @type {Api.RecentChat[]} */ chats) => table([
      {name: "Latest", class: "muted", cell: chat => when(chat.last.time)},
      {name: "Chat", class: "name", cell: chat => link(linkTo("chats", chat.id, chat.instance), h("bdi", "", chat.name || address(chat.id)))},
      {name: "Address", class: "minor muted", cell: chat => chat.name && address(chat.id)},
      {name: "Number", class: "minor", cell: chat => chat.instance},
      {name: "Message", class: "wide", cell: chat => [chat.last.message?.from_me && h("span", "muted", "You: "), gist(chat.last)]},
      {name: "", cell: marks},
    ], chats)}),
  ]
}

/** @param {Api.ChatState} chat */
const marks = chat => [chat.question && badge("asked"), chat.handoff_until && badge("handoff"), chat.loop_guard_until && badge("loop guard"), chat.opted_out && badge("opted out")]

/** @param {PageContext} context */
export function chatPage({id, query, signal, status}) {
  const instance = query.get("instance") ?? ""
  const path = withQuery(at`chats/${id}`, {instance})
  const change = status.can.includes("send") ? (/** @type {object} */ body) => send("PATCH", path, body) : undefined
  return [
    heading(address(id), instance && `A chat of ${instance}`, h("a", {class: "button", href: withQuery("#/events", {chat: id, instance})}, "Its events")),
    h("div", "split",
      h("div", "stack",
        section("Messages", h("div", "card screen", conversation(signal, instance, id, "number"))),
        section("Runs", view(signal, () => getPage("runs", {instance, chat: id, limit: 10}), ({items}) => (items.length ? runTable(items) : empty("No runs yet"))))),
      view(signal, () => get(path), chat => standing(chat, change))),
  ]
}

/** @param {Api.ChatState} chat @param {(body: object) => Promise<unknown>} [change] */
function standing(chat, change) {
  const {question, handoff_until, state = {}} = chat
  return [
    section("Open question", h("div", "card padded", !question ? h("p", "muted", "No run waits for an answer.") : facts({
      Asked: h("span", "lines", question.text), By: link(linkTo("runs", question.run, chat.instance), question.flow),
      "Gives up": question.timeout_at && when(question.timeout_at),
    }))),
    section("Handoff", h("div", "card padded stack",
      h("p", "", handoff_until ? ["A person has this chat until ", when(handoff_until), "."] : "The flows have this chat."),
      chat.loop_guard_until && h("p", "error", "The loop guard holds it until ", when(chat.loop_guard_until), "."),
      chat.opted_out && h("p", "", "It has opted out of paced messages."),
      change && h("div", "actions foot",
        handoff_until ? button("Give back to the flows", () => change({handoff: "0s"})) : button("Take over", () => ask({
          title: "Take over this chat", verb: "Take over",
          content: field("Flows that have a handoff stay out for", h("input", {name: "handoff", value: "30m", required: true})),
        }, change)),
        button(chat.opted_out ? "Opt in" : "Opt out", () => change({opted_out: !chat.opted_out}))))),
    section("State", h("div", "card padded stack",
      Object.keys(state ?? {}).length ? json(state) : h("p", "muted", "The flows have set nothing."),
      change && h("div", "actions foot", button("Change", () => ask({
        title: "Change the state", verb: "Save",
        content: field("Keys to write, as JSON. null deletes a key, and the others stay.", h("textarea", {name: "state", rows: 6, class: "code"}, "{}")),
      }, async values => change({state: parse(values.state)})))))),
  ]
}
