// A contact's phone on the simulator: what it shows, and what writes on it.

import {at, getPage, send, withQuery} from "../lib/api.js"
import {explain} from "../lib/errors.js"
import {base64} from "../lib/format.js"
import {useFile, useKept, useLive} from "../lib/hooks.js"
import {t} from "../lib/i18n.js"
import {linkTo} from "../lib/links.js"
import {h, useRef, useState} from "../lib/preact.js"
import {ask, attempt, button} from "./actions.js"
import {empty, field, when} from "./basics.js"
import {attachment} from "./gist.js"
import {icon} from "./icons.js"
import {loaded} from "./lists.js"

/** @typedef {{instance: string, account: string, from: string, name: string}} Line who writes to which number */

/** @param {Line} line @param {object} content */
async function write({instance, account, from, name}, content) {
  if (!account) throw new Error(t("{name} is not paired yet", {name: instance}))
  await send("POST", "simulator/messages", {account, from, name, ...content})
}

/** @param {Line} line @param {number} pages @returns {Promise<Api.Page<Api.Event>>} */
async function loadMessages({instance, from}, pages) {
  const query = {instance, chat: from, type: "message.received,message.sent", limit: 100}
  let {items, next} = await getPage("events", query)
  for (let page = 1; page < pages && next; page++) {
    const older = await getPage("events", {...query, cursor: next})
    items = items.concat(older.items)
    next = older.next
  }
  return {items, next}
}

/** @param {{line: Line}} props */
export function Screen({line}) {
  const [pages, setPages] = useState(1)
  return h("div", {class: "display", role: "log", tabIndex: 0, "aria-label": t("Messages")}, h("div", "stack",
    loaded(useLive(() => loadMessages(line, pages), [line.instance, line.from]), ({items, next}) => [
      next && button(t("Earlier messages"), () => setPages(pages + 1), "small"),
      items.length ? items.toReversed().map(event => balloon(event, line)) : empty(t("No messages yet"), t("Write below, and watch your flows answer.")),
    ])))
}

/** @param {Api.Event} event @param {Line} line */
function balloon({id, instance, time, message = {id: "", type: "text"}}, line) {
  /** @param {{id?: string, text?: string}[]} [choices] */
  const buttons = choices => choices && h("div", "choices", choices.map(({id, text}) => button(text, () => write(line,
    {message: {buttonsResponseMessage: {selectedButtonID: id ?? text, selectedDisplayText: text, contextInfo: {stanzaID: message.id}}}}))))
  const extra = attachment(message)
  return h("div", {key: id, class: message.from_me ? "balloon" : "balloon own"},
    message.media?.id && ["image", "sticker", "audio"].includes(message.type) ? h(Media, {instance, message}) : extra && h("em", "", extra),
    message.text && h("p", {dir: "auto"}, message.text),
    buttons(message.interactive?.buttons),
    message.interactive?.cards?.map(card => h("div", "", h("p", {dir: "auto"}, card.text), buttons(card.buttons))),
    h("a", {href: linkTo("events", id, instance), title: t("Open this event")}, when(time)))
}

/** @param {{instance: string, message: Api.Message}} props */
function Media({instance, message}) {
  const name = attachment(message)
  const {data: src, error} = useFile(withQuery(at`media/${message.media?.id ?? ""}`, {instance}))
  if (!src) return h("em", "", error ? `${name}: ${explain(error)}` : name)
  return message.type === "audio" ? h("audio", {src, controls: true, "aria-label": name}) : h("img", {src, alt: name})
}

/** @param {{line: Line}} props */
export function Keyboard({line}) {
  const [draft, keep] = useKept("phone")
  const input = useRef(/** @type {HTMLInputElement | null} */ (null))
  const sending = useRef(Promise.resolve()) // one after another, as they were typed

  /** @param {Event} event */
  function submit(event) {
    event.preventDefault()
    const field = /** @type {HTMLInputElement} */ (input.current), text = field.value
    if (!text.trim()) return
    field.value = ""
    keep("")
    sending.current = sending.current.then(() => attempt(() => write(line, {text}).catch(error => {
      field.value = `${text} ${field.value}`.trim()
      keep(field.value)
      throw error
    })))
  }
  /** @param {string} label @param {import("./icons.js").Icon} symbol @param {(form: HTMLFormElement) => void} use */
  const tool = (label, symbol, use) =>
    h("button", {type: "button", class: "plain", title: label, "aria-label": label, onClick: ({currentTarget}) => use(/** @type {HTMLFormElement} */ (currentTarget.form))}, icon(symbol))
  /** @param {string} type @param {string} accept */
  const picker = (type, accept) => h("input", {type: "file", name: type, accept, hidden: true, onChange: ({currentTarget: picked}) => attempt(async () => {
    const file = picked.files?.[0]
    picked.value = ""
    if (file) await write(line, {media: {type, mime_type: file.type, base64: await base64(file)}})
  })})
  return h("form", {class: "keyboard", onSubmit: submit},
    picker("image", "image/*"), picker("voice", "audio/*"),
    tool(t("Send a photo"), "photo", form => form.image.click()), tool(t("Send a sound file as a voice note"), "voice", form => form.voice.click()),
    tool(t("Send a location"), "place", () => askLocation(line)),
    h("input", {ref: input, name: "text", value: draft, placeholder: t("Message"), "aria-label": t("Message"), autocomplete: "off", onInput: typed => keep(typed.currentTarget.value)}),
    h("button", {class: "primary", "aria-label": t("Send")}, icon("send")))
}

/** @param {Line} line */
function askLocation(line) {
  /** @param {string} name @param {number} defaultValue @param {number} max */
  const degrees = (name, defaultValue, max) => h("input", {name, defaultValue, type: "number", step: "any", min: -max, max, required: true})
  ask({title: t("Send a location"), verb: t("Send"), content: [
    field(t("Place"), h("input", {name: "name", defaultValue: "Avenida Paulista"})),
    field(t("Latitude"), degrees("latitude", -23.5614, 90)), field(t("Longitude"), degrees("longitude", -46.6559, 180)),
  ]}, ({name, latitude, longitude}) => write(line, {message: {locationMessage: {name, degreesLatitude: Number(latitude), degreesLongitude: Number(longitude)}}}))
}
