// Under zapflow dev: a contact's phone, beside what its messages set off.

import {at, get, getAll, getPage, send} from "../lib/api.js"
import {address} from "../lib/format.js"
import {useLive} from "../lib/hooks.js"
import {rich, t} from "../lib/i18n.js"
import {hereWith, linkTo} from "../lib/links.js"
import {h, useRef} from "../lib/preact.js"
import {ask, button} from "../parts/actions.js"
import {empty, field, heading, link, section, select} from "../parts/basics.js"
import {Keyboard, Screen} from "../parts/handset.js"
import {loaded} from "../parts/lists.js"
import {picture} from "../parts/picture.js"
import {standing, statusBadge} from "../parts/status.js"
import {deliveryTable, runTable, skipList} from "../parts/tables.js"
import {loadRun} from "./runs.js"

/** @typedef {import("../parts/handset.js").Line} Line */

/** @param {PageProps} props */
export function Phone({query}) {
  const from = query.get("from") ?? "5511988887777"
  const name = query.get("name") ?? "Maria"
  /** @type {import("../lib/hooks.js").Loaded<Api.Instance[]>} */
  const numbers = useLive(() => getAll("instances"), [])
  const instance = numbers.data?.find(each => each.name === query.get("instance")) ?? numbers.data?.[0]
  // A number that is logged out no longer says which phone it had.
  const accounts = useRef(/** @type {Map<string, string>} */ (new Map())).current
  if (instance?.phone) accounts.set(instance.name, instance.phone)
  const line = {instance: instance?.name ?? "", account: accounts.get(instance?.name ?? "") ?? "", from, name}
  return [
    heading(t("Phone"), rich("You are {name}, {phone}, on the simulator.", {name: h("bdi", "", name), phone: address(from)}),
      instance && button(t("Be someone else"), () => changeContact(line))),
    loaded(numbers, all => (!instance ? empty(t("No numbers yet"), t("Add one here, or under instances in flows.yaml.")) : h("div", "bench",
      h("div", "handset", title(instance, all, line), h(Screen, {line}), h(Keyboard, {line})),
      h("div", "stack", h(Effects, {line}), section(t("Cause trouble"), h("div", "actions", faultButtons(line, instance))))))),
  ]
}

/** @param {Api.Instance} instance @param {Api.Instance[]} all @param {Line} line */
const title = (instance, all, line) => h("div", "title", h("span", "initial", instance.name[0].toUpperCase()),
  h("div", "",
    all.length === 1 ? h("strong", "", instance.name) : select(
      {"aria-label": t("Number"), value: instance.name, onChange: change => location.assign(hereWith({instance: change.currentTarget.value}))},
      all.map(each => [each.name, each.name])),
    h("small", "muted", address(line.account))),
  statusBadge(standing(instance)))

/** @param {Line} line */
const changeContact = ({instance, from, name}) => ask({title: t("Be someone else"), verb: t("Change"), content: [
  field(t("Name"), h("input", {name: "name", defaultValue: name, required: true})),
  field(t("Phone"), h("input", {name: "from", type: "tel", defaultValue: from, required: true})),
]}, async values => {
  const {phone} = await get(at`contacts/${values.from}`, {instance})
  await send("POST", "simulator/contacts", {phone, name: values.name})
  location.hash = hereWith({name: values.name, from: phone})
})

/** @param {Line} line @param {Api.Instance} instance */
function faultButtons(line, instance) {
  const {name, status, provider} = instance
  /** @param {object} fault */
  const cause = fault => send("POST", "simulator/faults", {account: line.account, ...fault})
  const resume = () => send("POST", at`instances/${name}/resume`)
  const onCloud = provider === "cloud"
  // With no socket, a number finds out only at its next call.
  const findOut = () => (onCloud ? resume() : undefined)
  if (standing(instance) !== "connected") {
    return button(t("Put it right"), async () => {
      if (line.account) await cause({kind: "clear"})
      if (["unpaired", "pairing", "logged_out"].includes(status)) await send("POST", at`instances/${name}/pair`)
      await resume()
    }, "primary")
  }
  return [
    button(t("Call"), () => send("POST", "simulator/calls", {account: line.account, from: line.from}).then(() => t("Ringing"))),
    button(t("Go offline"), () => cause({kind: "offline"}).then(findOut)),
    button(t("Restrict"), () => cause({kind: "restrict"})),
    button(onCloud ? t("Expire the token") : t("Log out"), () => cause({kind: "logout"}).then(findOut), "danger"),
    button(t("Ban"), () => cause({kind: "ban", code: 101}), "danger"),
  ]
}

/** @param {Line} line */
async function loadEffects({instance, from: chat}) {
  const [runs, events] = await Promise.all([getPage("runs", {instance, chat, limit: 30}), getPage("events", {instance, chat, type: "message.received", limit: 1})])
  /** @type {Api.Run[]} */
  const own = runs.items.filter(run => run.flow !== "(forward)").slice(0, 5)
  /** @type {Api.EventTrace | undefined} */
  const trace = events.items[0] && await get(at`events/${events.items[0].id}`, {instance})
  return {latest: own.length ? await loadRun(own[0].id, instance) : undefined, earlier: own.slice(1), skipped: trace?.skipped ?? []}
}

/** What the chat's messages have set off. @param {{line: Line}} props */
const Effects = ({line}) => [
  loaded(useLive(() => loadEffects(line), [line.instance, line.from]), ({latest, earlier, skipped}) => [
    section(t("Latest run"), !latest ? empty(t("No flow has run in this chat")) : h("div", {key: latest.run.id, class: "card padded stack"},
      h("div", "spread", h("h3", "", link(linkTo("runs", latest.run.id, line.instance), latest.run.flow)), statusBadge(latest.run.status)),
      picture(latest.outline ?? {name: latest.run.flow, on: [latest.run.event_type]}, latest.run))),
    skipped.length > 0 && section(t("Flows that did not take the last message"), skipList(skipped)),
    earlier.length > 0 && section(t("Earlier runs"), runTable(earlier)),
  ]),
  section("Webhooks", loaded(useLive(() => get("deliveries", {instance: line.instance, limit: 5}), [line.instance]), ({items}) =>
    (items.length ? deliveryTable(items) : empty(t("No deliveries yet"), t("Endpoints go under webhooks in flows.yaml."))))),
]
