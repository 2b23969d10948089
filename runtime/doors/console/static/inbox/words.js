// Chats and messages in a few words.

import {withQuery} from "../lib/api.js"
import {address} from "../lib/format.js"
import {t} from "../lib/i18n.js"
import {here, linkToChat} from "../lib/links.js"
import {h} from "../lib/preact.js"
import {badge} from "../parts/basics.js"
import {kindOf} from "../parts/gist.js"

/** @param {Api.Chat} chat */
export const titleOf = chat => chat.name || address(chat.id)

/** @param {Api.Chat} chat */
export const avatar = chat => h("span", {class: "face", "aria-hidden": "true"}, chat.name?.match(/[\p{L}\p{N}]/u)?.[0].toUpperCase() ?? "#")

/** What of the address says which chats are listed. */
export function listing() {
  const {query} = here()
  return {view: query.get("view"), number: query.get("number"), q: query.get("q")}
}

/** The address of a chat, beside the list that is shown now. @param {string} id @param {string} instance @param {string} [message] */
export const beside = (id, instance, message) => withQuery(linkToChat(id, ""), {instance, ...listing(), message})

/** @param {Inbox.Chat} chat */
export function standing({status, assignee}) {
  switch (status) {
    case "waiting": return badge(assignee ? t("Waiting for {name}", {name: assignee}) : t("Waiting##chat"), "warn")
    case "open": return badge(assignee ? t("With {name}", {name: assignee}) : t("Open##chat"), "good")
    case "closed": return badge(t("Closed##chat"))
    default: return badge(t("With the bot"))
  }
}

/** @param {string} [type] of a message @param {boolean} [voice] */
export const labelOf = (type = "", voice = false) => (voice ? t("Voice note") : kindOf(type) || t("Message"))

/** @param {Inbox.Item} item */
export function gist({message, text, transcript, deleted}) {
  if (deleted) return t("This message was deleted.")
  const {poll, contact, location, media, product, event, reaction} = message
  const words = text || transcript || poll?.question || contact?.name || location?.name || media?.file_name || product?.name || event?.name || reaction?.emoji
  return words && ["text", "interactive", "button_reply"].includes(message.type) ? words : [labelOf(message.type, media?.voice), words].filter(Boolean).join(": ")
}

/** @param {Inbox.Item} item */
export function authorOf({author, sender}) {
  switch (author.type) {
    case "contact": return author.name || address(sender?.id)
    case "flow": return t("Bot · {name}", {name: author.name ?? ""})
    case "phone": return t("On the phone")
    case "person": return author.name || "admin"
    default: return author.name ? `API · ${author.name}` : "API"
  }
}
