// @ts-nocheck
import {at, get, getAll, send} from "../lib/api.js"
import {h, redraw} from "../lib/dom.js"
import {address, counted} from "../lib/format.js"
import {ask, button, openDialog} from "../parts/actions.js"
import {badge, empty, facts, field, heading, notice, select} from "../parts/basics.js"
import {cloudFields, cloudSettings, secretField} from "../parts/cloud.js"
import {passkeySteps} from "../parts/passkey.js"
import {view} from "../parts/view.js"

/** @param {PageContext} context */
export const numbersPage = ({signal, status: {can}}) => [
  heading("Numbers", "Each is an instance, with one WhatsApp account.", can.includes("admin") && button("Add a number", add, "primary")),
  view(signal, () => getAll("instances"), instances => (instances.length ? h("div", "grid", instances.map(each => card(each, can)))
    : empty("No numbers yet", "Add one here, or under instances in flows.yaml."))),
]

/** @param {Api.Instance} instance @param {string[]} can */
function card(instance, can) {
  const {name, status} = instance
  const onCloud = instance.provider === "cloud"
  const linked = !["unpaired", "pairing", "logged_out"].includes(status)
  return h("article", {class: "card padded stack", "data-key": name},
    h("div", "spread", h("h3", "", name), badge(status)),
    instance.detail && h("p", "muted", instance.detail),
    instance.paused && notice("warn", "A ban has paused sending."),
    facts({
      Phone: address(instance.phone), Profile: instance.profile_name, Provider: onCloud && "Cloud API", Id: h("span", "code", instance.id), Node: instance.node,
      Waiting: `${counted(instance.backlog, "event")}, ${counted(instance.queued, "send")}`,
    }),
    h("div", "actions foot",
      can.includes("admin") && onCloud && !instance.in_file && button("Replace the token", () => replaceToken(name)),
      can.includes("pair") && !onCloud && (linked ? button("Log out", () => logOut(name)) : button("Pair", () => pair(name), "primary")),
      can.includes("send") && (instance.paused || ["banned", "disconnected"].includes(status)) &&
        button("Resume", () => send("POST", at`instances/${name}/resume`).then(() => `Resuming ${name}`)),
      can.includes("admin") && !instance.in_file && button("Delete", () => remove(name), "danger")))
}

function add() {
  const name = h("input", {name: "name", required: true, placeholder: "shop", autocomplete: "off"})
  const keys = h("div", "stack")
  const provider = select({name: "provider", onchange: change => redraw(keys, change.target.value === "cloud" && cloudFields())},
    [["linked", "Linked to a phone, by QR code"], ["cloud", "Meta's Cloud API"]])
  ask({title: "Add a number", content: [field("Name: letters, digits, dashes and underscores", name), field("Provider", provider), keys], verb: "Add"}, async values => {
    const cloud = values.provider === "cloud" ? cloudSettings(values) : undefined
    const made = await send("POST", "instances", {name: values.name.trim(), cloud})
    if (!cloud) pair(made.name)
  })
}

/** @param {string} name */
const replaceToken = name => ask(
  {title: `Replace the token of ${name}`, content: secretField("token", "Access token"), verb: "Replace"},
  ({token}) => send("PATCH", at`instances/${name}`, {cloud: {token}}))

/** @param {string} name */
const logOut = name => ask(
  {title: `Log ${name} out?`, content: h("p", "", "To link it again, you will need its phone."), verb: "Log out", danger: true},
  () => send("POST", at`instances/${name}/logout`))

/** @param {string} name */
const remove = name => ask(
  {title: `Delete ${name}?`, content: h("p", "", "It is unlinked, its queued messages fail, and its events and files are deleted for good."), verb: "Delete", danger: true},
  () => send("DELETE", at`instances/${name}`))

/** Shows the current QR code, or a pairing code, until the number is linked. @param {string} name */
function pair(name) {
  const closed = new AbortController()
  const phone = h("input", {type: "tel", name: "phone", required: true, placeholder: "+55 11 99999-8888"})
  const byCode = h("div", "stack", field("Or pair with a code instead. The phone's number:", phone))
  const drawPasskey = passkeySteps(name)
  let code = ""

  async function load() {
    const {status} = await get(at`instances/${name}`)
    if (status === "connected" || status === "connecting") return {status}
    const passkey = await get(at`instances/${name}/passkey`)
    if (passkey.step !== "none") {
      code = "" // it has been used
      return {passkey}
    }
    return code ? {code} : send("POST", at`instances/${name}/pair`)
  }
  /** @param {Api.Pairing & {status?: string, code?: string}} pairing */
  function draw({status, qrcode, passkey}) {
    byCode.hidden = Boolean(status || code || passkey)
    if (passkey) return drawPasskey(passkey)
    if (status) return empty(status === "connected" ? `${name} is linked` : "Connecting…")
    return [
      h("p", "muted", `On the phone, open WhatsApp, go to Linked devices, and ${code ? "choose to link with the phone number. Then type:" : "scan this."}`),
      code ? h("output", "pairing-code", code) : h("img", {class: "qr", src: qrcode, alt: "The QR code"}),
    ]
  }
  const problem = h("div")
  const getCode = button("Get a code", () => phone.reportValidity() && send("POST", at`instances/${name}/pair`, {phone: phone.value}).then(
    answer => void (code = answer.pairing_code), error => redraw(problem, notice("bad", error.message))))
  phone.addEventListener("keydown", ({key}) => key === "Enter" && getCode.click())
  byCode.append(problem, getCode)
  const dialog = openDialog(`Pair ${name}`, view(closed.signal, load, draw), byCode, h("div", "actions", button("Close", () => dialog.close())))
  dialog.addEventListener("close", () => closed.abort())
}
