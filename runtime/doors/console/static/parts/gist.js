// Events and messages in one line.

import {address, localTimes} from "../lib/format.js"
import {t} from "../lib/i18n.js"

/** @param {string} type a message's */
export function kindOf(type) {
  /** @type {Record<string, string>} */
  const kinds = {
    image: t("Photo"), video: t("Video"), audio: t("Audio"), document: t("Document"), sticker: t("Sticker"), template: t("Template"), text: "", interactive: "",
    location: t("Location"), contact: t("Contact"), poll: t("Poll"), order: t("Order"), product: t("Product"), payment: t("Payment"), event: t("Invitation"),
    unsupported: t("Message"),
  }
  return kinds[type] ?? type
}

/** What a message holds besides its text. @param {Api.Message} message */
export function attachment({type = "text", text, media, location, contact, reaction, poll, button_reply}) {
  if (location) return t("Location: {place}", {place: `${location.name ?? ""} (${location.latitude}, ${location.longitude})`})
  if (reaction) return reaction.emoji ? t("Reacted {emoji}", {emoji: reaction.emoji}) : t("Took a reaction back")
  if (poll) return t("Poll: {question}", {question: `${poll.question} (${poll.options.join(", ")})`})
  if (contact) return t("Contact: {name}", {name: contact.name})
  if (button_reply) return text ? "" : t("Tapped {button}", {button: button_reply.text})
  return media?.voice ? t("Voice note") : media?.file_name ?? kindOf(type)
}

/** @param {Api.Event} event */
export function gist({type, message, data = {}}) {
  if (message && (message.text || !Object.keys(data).length)) return [attachment(message), message.text].filter(Boolean).join(" · ")
  if (type === "instance.qr") return t("A QR code is ready")
  if (type === "contact.updated") {
    const contact = /** @type {Record<string, string> | undefined} */ (data.contact)
    return [contact?.saved_name ?? contact?.name, address(contact?.id)].filter(Boolean).join(", ")
  }
  if (type === "flow.failed") return `${data.flow}: ${data.error}`
  return localTimes(Object.entries(data).filter(([, value]) => typeof value !== "object").map(([key, value]) => `${key}: ${value}`).join(", "))
}
