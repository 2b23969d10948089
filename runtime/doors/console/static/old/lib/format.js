// @ts-nocheck
// Values as people read them.

/** @param {number} value */
export const count = value => value.toLocaleString()

/** @param {number} value @param {string} one @param {string} [many] */
export const counted = (value, one, many = one + "s") => `${count(value)} ${value === 1 ? one : many}`

/** @param {number} [micros] */
export function duration(micros = 0) {
  /** @type {[string, number][]} */
  const units = [["d", 864e8], ["h", 36e8], ["min", 6e7], ["s", 1e6], ["ms", 1e3]]
  const [unit, size] = units.find(([, least]) => micros >= least) ?? ["µs", 1]
  return `${(micros / size).toLocaleString(undefined, {maximumFractionDigits: micros / size < 10 ? 1 : 0})} ${unit}`
}

/** The time of day, with the date unless that is today. @param {string} time */
export function moment(time) {
  const date = new Date(time)
  const clock = date.toLocaleTimeString(undefined, {hourCycle: "h23"})
  if (date.toDateString() === new Date().toDateString()) return clock
  return `${date.toLocaleDateString(undefined, {month: "short", day: "numeric"})} ${clock}`
}

/** @param {string} [id] a chat's id, or a phone */
export const address = (id = "") => id.replace(/^(\d+)(@s\.whatsapp\.net)?$/, "+$1")

/** @param {Api.Event} event */
export const who = event => event.chat?.name || event.sender?.name || address(event.chat?.id)

/** What a message holds besides its text. @param {Api.Message} message */
export function attachment({type, media, location, contact, reaction, poll, button_reply}) {
  if (location) return `Location: ${location.name ?? ""} (${location.latitude}, ${location.longitude})`
  if (reaction) return reaction.emoji ? `Reacted ${reaction.emoji}` : "Took a reaction back"
  if (poll) return `Poll: ${poll.question} (${poll.options.join(", ")})`
  if (contact) return `Contact: ${contact.name ?? ""}`
  if (button_reply) return `Tapped ${button_reply.text ?? "a button"}`
  if (media?.voice) return "Voice note"
  return !type || type === "text" ? "" : media?.file_name ?? type[0].toUpperCase() + type.slice(1)
}

/** One line about an event. @param {Api.Event} event */
export function gist({type, message, data = {}}) {
  if (message && (message.text || !Object.keys(data).length)) return [attachment(message), message.text].filter(Boolean).join(" · ")
  if (type === "instance.qr") return "A QR code is ready"
  if (type === "contact.updated") {
    const contact = /** @type {Record<string, string> | undefined} */ (data.contact)
    return [contact?.saved_name ?? contact?.name, address(contact?.id)].filter(Boolean).join(", ")
  }
  if (type === "flow.failed") return `${data.flow}: ${data.error}`
  return Object.entries(data).filter(([, value]) => typeof value !== "object").map(([key, value]) => `${key}: ${value}`).join(", ")
}
