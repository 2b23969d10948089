import {at, get, getAll, send} from "../lib/api.js"
import {address} from "../lib/format.js"
import {useLive} from "../lib/hooks.js"
import {plural, t} from "../lib/i18n.js"
import {pause} from "../lib/live.js"
import {h, useState} from "../lib/preact.js"
import {ask, button} from "../parts/actions.js"
import {empty, facts, field, heading, notice, select} from "../parts/basics.js"
import {cloudFields, cloudSettings, secretField} from "../parts/cloud.js"
import {loaded} from "../parts/lists.js"
import {pair} from "../parts/pair.js"
import {openSettings} from "../parts/settings.js"
import {standing, statusBadge, statusWord, trouble} from "../parts/status.js"

/** @param {PageProps} props */
export const Numbers = ({status: {can}}) => [
  heading(t("Numbers"), t("Each is an instance, with one WhatsApp account."), can.includes("admin") && button(t("Add a number"), add, "primary")),
  loaded(useLive(() => getAll("instances"), []), instances => (instances.length ? h("div", "grid", instances.map(each => card(each, can)))
    : empty(t("No numbers yet"), t("Add one here, or under instances in flows.yaml.")))),
]

/** @param {Api.Instance} instance @param {string[]} can */
function card(instance, can) {
  const {name, status} = instance
  const onCloud = instance.provider === "cloud"
  const linked = !["unpaired", "pairing", "logged_out"].includes(status)
  const held = instance.paused || instance.restricted || ["banned", "disconnected"].includes(status)
  return h("article", {key: name, class: "card padded stack", "data-key": name},
    h("div", "spread", h("h3", "", name), statusBadge(standing(instance))),
    trouble(instance) && notice("warn", h("span", {title: instance.detail}, trouble(instance))),
    facts(
      [t("Phone"), address(instance.phone)], [t("Profile"), instance.profile_name], [t("Provider"), onCloud && "Cloud API"],
      ["Id", h("span", "code", instance.id)], [t("Node"), instance.node],
      [t("Waiting##to be sent"), `${plural(instance.backlog, "{n} event", "{n} events")}, ${plural(instance.queued, "{n} send", "{n} sends")}`]),
    h("div", "actions foot",
      can.includes("send") && held && button(t("Resume"), () => resume(instance), "primary"),
      can.includes("admin") && onCloud && !instance.in_file && button(t("Replace the token"), () => replaceToken(name)),
      can.includes("pair") && !onCloud && (linked ? button(t("Log out"), () => logOut(name)) : button(t("Pair"), () => pair(name), "primary")),
      can.includes("admin") && button(t("Settings"), () => openSettings(name)),
      can.includes("admin") && !instance.in_file && button(t("Delete"), () => remove(instance), "danger")))
}

function NewNumber() {
  const [provider, setProvider] = useState("linked")
  return [
    field(t("Name: letters, digits, dashes and underscores"), h("input", {name: "name", required: true, placeholder: "shop", autocomplete: "off"})),
    field(t("Provider"), select({name: "provider", value: provider, onChange: change => setProvider(change.currentTarget.value)},
      [["linked", t("Linked to a phone, by QR code")], ["cloud", t("Meta's Cloud API")]])),
    provider === "cloud" && cloudFields(),
  ]
}

const add = () => ask({title: t("Add a number"), content: h(NewNumber, {}), verb: t("Add")}, async values => {
  const cloud = values.provider === "cloud" ? cloudSettings(values) : undefined
  const {name} = await send("POST", "instances", {name: values.name.trim(), cloud})
  if (!cloud) pair(name)
  return t("{name} was added.", {name})
})

/** @param {string} name */
const replaceToken = name => ask(
  {title: t("Replace the token of {name}", {name}), content: secretField("token", t("Access token")), verb: t("Replace")},
  values => send("PATCH", at`instances/${name}`, {cloud: cloudSettings(values)}).then(() => t("The token was saved. The number's status shows whether Meta takes it.")))

/** @param {string} instance @param {"queued" | "failed"} status @returns {Promise<number>} */
const countOn = async (instance, status) => (await get("queue", {instance, status})).total

/** @param {number} queued */
const whatFails = queued => (queued ? notice("bad", plural(queued, "{n} queued message will fail, and is not sent later.", "{n} queued messages will fail, and are not sent later."))
  : h("p", "muted", t("No message is queued.")))

/** @param {string} name */
async function logOut(name) {
  const content = [h("p", "", t("To link it again, you will need its phone.")), whatFails(await countOn(name, "queued"))]
  ask({title: t("Log {name} out?", {name}), content, verb: t("Log out"), danger: true}, async () => {
    const before = await countOn(name, "failed")
    await send("POST", at`instances/${name}/logout`)
    // The queue fails just after the answer.
    for (let tries = 0; tries < 20 && await countOn(name, "queued") > 0; tries++) await pause(250)
    const failed = await countOn(name, "failed") - before
    return `${t("{name} is logged out.", {name})} ${failed > 0 ? plural(failed, "{n} queued message failed.", "{n} queued messages failed.") : ""}`
  })
}

/** @param {Api.Instance} instance */
const remove = ({name, queued}) => ask({
  title: t("Delete {name}?", {name}), verb: t("Delete"), danger: true,
  content: [h("p", "", t("It is unlinked, and its chats, events and files are deleted for good.")), whatFails(queued)],
}, async () => {
  /** @type {Api.Instance} */
  const last = await get(at`instances/${name}`)
  await send("DELETE", at`instances/${name}`)
  return `${t("{name} was deleted.", {name})} ${last.queued ? plural(last.queued, "{n} queued message failed.", "{n} queued messages failed.") : ""}`
})

/** @param {Api.Instance} instance */
const resume = ({name, queued, restricted}) => ask({title: t("Resume {name}?", {name}), verb: t("Resume"), content: [
  h("p", "", queued ? plural(queued, "{n} queued message leaves as soon as the number is connected.", "{n} queued messages start to leave as soon as the number is connected.") : t("No message is queued.")),
  restricted && notice("warn", t("This does not lift WhatsApp's restriction. While that lasts, messages to new contacts fail, and may prolong it.")),
]}, async () => {
  /** @type {Api.Instance} */
  const after = await send("POST", at`instances/${name}/resume`)
  return t("{name} was resumed. Status: {status}. Sends queued: {n}.", {name, status: statusWord(standing(after)), n: after.queued})
})
