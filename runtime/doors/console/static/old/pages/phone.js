// @ts-nocheck
// Under zapflow dev: a contact's phone, beside what its messages set off.

import {at, get, getAll, getPage, send} from "../lib/api.js"
import {h, redraw} from "../lib/dom.js"
import {address} from "../lib/format.js"
import {hereWith, linkTo} from "../lib/links.js"
import {ask, attempt, button} from "../parts/actions.js"
import {badge, empty, field, heading, link, section, select} from "../parts/basics.js"
import {conversation} from "../parts/conversation.js"
import {icon} from "../parts/icons.js"
import {picture} from "../parts/picture.js"
import {deliveryTable, runTable} from "../parts/tables.js"
import {view} from "../parts/view.js"
import {skipList} from "./events.js"

/** @typedef {{instance: string, account: string, from: string, name: string}} Line who writes to which number */

/** @param {PageContext} context */
export function phonePage({query, signal}) {
  const from = query.get("from") ?? "5511988887777"
  const name = query.get("name") ?? "Maria"
  const title = h("div", "title")
  const faults = h("div", "actions")
  /** @type {Line} */
  const line = {instance: "", account: "", from, name}
  /** @type {Content} */
  let body

  // The number's status changes under a message that is being typed, so only its own parts are drawn again.
  const page = view(signal, () => getAll("instances").then(all => all.map(({name, phone, status, provider}) => ({name, phone, status, provider}))), instances => {
    const instance = instances.find(each => each.name === query.get("instance")) ?? instances[0]
    if (!instance) return empty("No numbers yet", "Add one under instances in flows.yaml.")
    line.instance = instance.name
    line.account = instance.phone ?? line.account
    redraw(title, h("span", "avatar", instance.name[0].toUpperCase()), h("div", "",
      instances.length === 1 ? h("strong", "", instance.name) : select({"aria-label": "Number", onchange: change => (location.hash = hereWith({instance: change.target.value}))},
        instances.map(each => [each.name, each.name]), instance.name),
      h("small", "muted", address(line.account))), badge(instance.status))
    redraw(faults, faultButtons(line, instance))
    if (!line.account) return [empty(`${instance.name} is not paired yet`, "You can write to it as soon as it is."), faults]
    return (body ??= h("div", "bench",
      h("div", "handset", title, conversation(signal, instance.name, from, "contact", instance.provider === "cloud" ? tapper(line) : undefined), composer(line)),
      h("div", "stack", effects(signal, instance.name, from), section("Cause trouble", faults))))
  })
  return [heading("Phone", ["You are ", h("bdi", "", name), `, ${address(from)}, on the simulator.`], button("Be someone else", () => changeContact(line))), page]
}

/** @param {Line} line */
const changeContact = ({instance, from, name}) => ask({
  title: "Write as", verb: "Change",
  content: [
    field("Name", h("input", {name: "name", value: name, required: true})),
    field("Phone", h("input", {name: "from", type: "tel", value: from, required: true})),
  ],
}, async values => {
  const {phone} = await get(at`contacts/${values.from}`, {instance})
  await send("POST", "simulator/contacts", {phone, name: values.name})
  location.hash = hereWith({name: values.name, from: phone})
})

/** @param {Line} line @param {object} content */
const writeOn = ({account, from, name}, content) => send("POST", "simulator/messages", {account, from, name, ...content})

/** @param {Line} line @returns {import("../parts/conversation.js").Tap} */
const tapper = line => (stanzaID, {id, text}) => writeOn(line,
  {message: {buttonsResponseMessage: {selectedButtonID: id ?? text, selectedDisplayText: text, contextInfo: {stanzaID}}}})

/** @param {Line} line */
function composer(line) {
  /** @param {object} content */
  const write = content => writeOn(line, content)
  const text = h("input", {name: "text", placeholder: "Message", "aria-label": "Message", autocomplete: "off"})
  /** @param {string} label @param {import("../parts/icons.js").Icon} symbol @param {() => void} onclick */
  const tool = (label, symbol, onclick) => h("button", {type: "button", class: "plain", title: label, "aria-label": label, onclick}, icon(symbol))
  /** @param {string} type @param {string} accept */
  function picker(type, accept) {
    const input = h("input", {type: "file", name: type, accept, hidden: true, onchange: () => attempt(async () => {
      const file = input.files?.[0]
      if (file) await write({media: {type, mime_type: file.type, base64: await base64(file)}})
      input.value = ""
    })})
    return input
  }
  const photo = picker("image", "image/*"), voice = picker("voice", "audio/*")
  let sending = Promise.resolve() // one after another, as they were typed
  return h("form", {class: "composer", onsubmit(/** @type {SubmitEvent} */ event) {
    event.preventDefault()
    const typed = text.value
    text.value = ""
    if (typed.trim()) sending = sending.then(() => attempt(() => write({text: typed})))
  }},
  photo, voice, tool("Send a photo", "photo", () => photo.click()), tool("Send a sound file as a voice note", "voice", () => voice.click()),
  tool("Send a location", "place", () => askLocation(write)), text, h("button", {class: "primary round", "aria-label": "Send"}, icon("send")))
}

/** @param {File} file @returns {Promise<string>} */
const base64 = file => new Promise((resolve, reject) => {
  const reader = new FileReader()
  reader.onload = () => resolve(String(reader.result).replace(/^.*,/, ""))
  reader.onerror = () => reject(reader.error)
  reader.readAsDataURL(file)
})

/** @param {(content: object) => Promise<unknown>} write */
function askLocation(write) {
  /** @param {string} name @param {number} value @param {number} max */
  const degrees = (name, value, max) => h("input", {name, value, type: "number", step: "any", min: -max, max, required: true})
  ask({title: "Send a location", verb: "Send", content: [
    field("Place", h("input", {name: "name", value: "Avenida Paulista"})),
    field("Latitude", degrees("latitude", -23.5614, 90)), field("Longitude", degrees("longitude", -46.6559, 180)),
  ]}, ({name, latitude, longitude}) => write({message: {locationMessage: {name, degreesLatitude: Number(latitude), degreesLongitude: Number(longitude)}}}))
}

/** @param {Line} line @param {{name: string, status: string, provider: string}} instance */
function faultButtons(line, {name, status, provider}) {
  /** @param {object} fault */
  const cause = fault => send("POST", "simulator/faults", {account: line.account, ...fault})
  const onCloud = provider === "cloud"
  // With no socket, a number finds out only at its next call.
  const notice = () => onCloud && send("POST", `instances/${name}/resume`)
  if (status !== "connected") {
    return button("Put it right", async () => {
      if (line.account) await cause({kind: "clear"})
      await send("POST", `instances/${name}/${["unpaired", "pairing", "logged_out"].includes(status) ? "pair" : "resume"}`)
      if (status === "logged_out") await send("POST", `instances/${name}/resume`)
    }, "primary")
  }
  return [
    button("Call", () => send("POST", "simulator/calls", {account: line.account, from: line.from}).then(() => "Ringing")),
    button("Go offline", () => cause({kind: "offline"}).then(notice)),
    button(onCloud ? "Expire the token" : "Log out", () => cause({kind: "logout"}).then(notice), "danger"),
    button("Ban", () => cause({kind: "ban", code: 101}), "danger"),
  ]
}

/** What the chat's messages have set off. @param {AbortSignal} signal @param {string} instance @param {string} chat */
function effects(signal, instance, chat) {
  async function loadLatest() {
    const [runs, events] = await Promise.all([getPage("runs", {instance, chat, limit: 30}), getPage("events", {instance, chat, type: "message.received", limit: 1})])
    /** @type {Api.Run[]} */
    const own = runs.items.filter(run => run.flow !== "(forward)").slice(0, 5)
    /** @type {Api.EventTrace | undefined} */
    const trace = events.items[0] && await get(`events/${encodeURIComponent(events.items[0].id)}`, {instance})
    const [run, outline] = own[0] ? await Promise.all([get(`runs/${own[0].id}`, {instance}), get(`runs/${own[0].id}/flow`, {instance}).catch(() => null)]) : []
    return {own, run, outline, skipped: trace?.skipped ?? []}
  }
  return [
    view(signal, loadLatest, ({own, run, outline, skipped}) => [
      section("Latest run", !run ? empty("No flow has run in this chat") : h("div", "card padded stack",
        h("div", "spread", h("h3", "", link(linkTo("runs", run.id, instance), run.flow)), badge(run.status)),
        picture(outline ?? {name: run.flow, on: [run.event_type]}, run))),
      skipped.length > 0 && section("Flows that did not take the last message", skipList(skipped)),
      own.length > 1 && section("Earlier runs", runTable(own.slice(1))),
    ]),
    section("Webhooks", view(signal, () => get("deliveries", {instance, limit: 5}), ({items}) =>
      (items.length ? deliveryTable(items) : empty("No webhooks yet", "Endpoints go under webhooks in flows.yaml.")))),
  ]
}
