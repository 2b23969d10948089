// @ts-nocheck
// A chat's messages as bubbles.

import {at, getPage, request, withQuery} from "../lib/api.js"
import {h, redraw} from "../lib/dom.js"
import {attachment} from "../lib/format.js"
import {linkTo} from "../lib/links.js"
import {button, explain} from "./actions.js"
import {empty, when} from "./basics.js"
import {view} from "./view.js"

/** @typedef {(messageId: string, choice: {id?: string, text?: string}) => unknown} Tap */

/**
 * @param {AbortSignal} signal @param {string} instance @param {string} chat
 * @param {"contact" | "number"} side whose screen it is
 * @param {Tap} [tap] given where buttons can be tapped
 */
export function conversation(signal, instance, chat, side, tap) {
  /** @type {Map<string, HTMLElement>} so that a redraw does not fetch a file again, or stop a voice note */
  const drawn = new Map()
  const load = async () => (await getPage("events", {instance, chat, type: "message.received,message.sent", limit: 100})).items
  return h("div", {class: "conversation", role: "log", tabindex: 0, "aria-label": "Messages"}, view(signal, load, (/** @type {Api.Event[]} */ events) =>
    !events.length ? empty("No messages yet", side === "contact" && "Write below, and watch your flows answer.")
      : events.toReversed().map(event => drawn.get(event.id) ?? drawn.set(event.id, bubble(event, side, signal, tap)).get(event.id))))
}

/** @param {Api.Event} event @param {"contact" | "number"} side @param {AbortSignal} signal @param {Tap} [tap] */
function bubble(event, side, signal, tap) {
  const message = event.message ?? {id: "", type: "text"}
  const extra = attachment(message)
  return h("div", Boolean(message.from_me) === (side === "number") ? "bubble own" : "bubble",
    event.chat?.type === "group" && h("bdi", "author", event.sender?.name),
    message.media?.id ? file(event, message, signal) : extra && h("em", "", extra),
    message.text && h("p", {dir: "auto"}, message.text),
    message.interactive?.buttons && (tap
      ? h("div", "actions", message.interactive.buttons.map(choice => button(choice.text ?? "", () => tap(message.id, choice))))
      : h("p", {dir: "auto"}, message.interactive.buttons.map(choice => `• ${choice.text ?? ""}`).join("\n"))),
    h("a", {href: linkTo("events", event.id, event.instance), title: "Open this event"}, message.origin && `${message.origin} · `, when(event.time)))
}

const smallEnough = ["image", "sticker", "audio"]

/** @param {Api.Event} event @param {Api.Message} message @param {AbortSignal} signal */
function file({instance}, message, signal) {
  const name = attachment(message)
  async function address() {
    const response = await request(withQuery(at`media/${message.media?.id ?? ""}`, {instance}), {signal})
    const url = URL.createObjectURL(await response.blob())
    signal.addEventListener("abort", () => URL.revokeObjectURL(url))
    return url
  }
  if (!smallEnough.includes(message.type)) return button(`Save ${name}`, async () => h("a", {href: await address(), download: name}).click())
  const holder = h("div", "file", h("em", "", name))
  address().then(
    src => redraw(holder, message.type === "audio" ? h("audio", {src, controls: true, "aria-label": name}) : h("img", {src, alt: name})),
    error => redraw(holder, h("em", "", `${name}: ${explain(error)}`)))
  return holder
}
