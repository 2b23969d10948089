// The people who answer in the inbox. Each is an app with that permission.

import {at, getAll, send, withQuery} from "../lib/api.js"
import {useLive} from "../lib/hooks.js"
import {plural, t} from "../lib/i18n.js"
import {h} from "../lib/preact.js"
import {ask, button, openDialog} from "../parts/actions.js"
import {badge, empty, field, heading, notice} from "../parts/basics.js"
import {loaded} from "../parts/lists.js"

export function TeamPage() {
  const state = useLive(() => /** @type {Promise<Inbox.Member[]>} */ (getAll("apps")), [])
  return [
    heading(t("Team"), t("They see the inbox of their numbers, and no settings, traces or webhooks."), button(t("Add a member"), add, "primary")),
    loaded(state, apps => {
      const members = apps.filter(app => app.can.includes("inbox"))
      return members.length ? h("div", "grid", members.map(card)) : empty(t("Nobody is in the team yet"), t("Add a member, and send them their sign-in link."))
    }),
  ]
}

/** @param {Inbox.Member} member */
function card(member) {
  const more = member.can.filter(permission => permission !== "inbox")
  return h("div", {key: member.name, class: "card padded stack", "data-key": member.name},
    h("h3", "", member.name),
    h("div", "marks", member.instances.map(name => badge(name === "*" ? t("All numbers") : name))),
    more.length > 0 && h("p", "muted", t("This app may also: {permissions}.", {permissions: more.join(", ")})),
    member.in_file ? h("p", "muted", t("Declared in the flows file, and changed only there.")) : h("div", "actions foot",
      button(t("New link"), () => renew(member)), button(t("Numbers"), () => move(member)), button(t("Remove##member"), () => remove(member), "danger")))
}

/** @param {string[]} chosen */
async function numberBoxes(chosen) {
  /** @type {string[]} */
  const names = (await getAll("instances")).map(({name}) => name)
  return h("fieldset", "boxes", h("legend", "muted", t("Numbers")), [...names, "*"].map(name =>
    h("label", "", h("input", {type: "checkbox", name: `number ${name}`, defaultChecked: chosen.includes(name) || !chosen.length && names.length === 1 && name !== "*"}),
      " ", name === "*" ? t("All numbers, also future ones") : name)))
}

/** @param {Record<string, string>} values */
function ticked(values) {
  const names = Object.keys(values).flatMap(key => key.match(/^number (.+)/)?.[1] ?? [])
  if (!names.length) throw new Error(t("Choose at least one number."))
  return names.includes("*") ? ["*"] : names
}

async function add() {
  ask({title: t("Add a member"), verb: t("Add##member"), content: [field(t("Name##member"), h("input", {name: "name", required: true, maxLength: 64})), await numberBoxes([])]}, async values => {
    // An app's name has no spaces or accents.
    const name = values.name.trim().normalize("NFD").replace(/[\p{M}'’.]/gu, "").replace(/\s+/g, "-")
    if (name === "admin") throw new Error(t("That is what the inbox calls you. Choose another name."))
    showLink(await send("POST", "apps", {name, instances: ticked(values), can: ["inbox"]}))
  })
}

/** @param {Inbox.Member} member */
function showLink({name, token}) {
  const link = `${location.origin}${location.pathname}${withQuery("#/inbox", {token})}`
  openDialog(t("The sign-in link of {name}", {name}), close => [
    h("p", "", t("Send it only to them: whoever has it signs in as {name}. It is not shown again.", {name})),
    h("input", {name: "link", readOnly: true, value: link, "aria-label": t("The sign-in link of {name}", {name}), onFocus: ({currentTarget}) => currentTarget.select()}),
    /^(localhost|127\.|\[::1\])/.test(location.hostname) && notice("warn", t("This address works only on this computer. For anyone else, start the link with the address at which they reach zapflow.")),
    h("div", "actions", navigator.clipboard && button(t("Copy the link"), () => navigator.clipboard.writeText(link).then(() => t("The link is copied."))), button(t("Close##dialog"), close, "primary")),
  ])
}

/** @param {Inbox.Member} member */
const renew = ({name}) => ask({title: name, verb: t("New link"), content: h("p", "", t("The old link stops working at once, and {name} is signed out everywhere.", {name}))},
  async () => showLink(await send("PATCH", at`apps/${name}`, {new_token: true})))

/** @param {string} name @returns {Promise<Inbox.Chat[]>} */
const chatsOf = async name => (await Promise.all([getAll("inbox/open"), getAll("inbox/waiting")])).flat().filter(chat => chat.assignee === name)

/** @param {Inbox.Chat[]} chats */
const wentBack = chats => plural(chats.length, "{n} chat went back to Waiting.", "{n} chats went back to Waiting.")

/** @param {Inbox.Member} member */
async function move({name, instances}) {
  ask({title: name, verb: t("Save##answer"), content: [await numberBoxes(instances), h("p", "muted", t("Their chats on any other number go back to Waiting."))]}, async values => {
    const kept = ticked(values)
    const lost = kept.includes("*") ? [] : (await chatsOf(name)).filter(chat => !kept.includes(chat.instance))
    await send("PATCH", at`apps/${name}`, {instances: kept})
    return `${t("The numbers of {name} are changed.", {name})} ${wentBack(lost)}`
  })
}

/** @param {Inbox.Member} member */
async function remove({name}) {
  const {length} = await chatsOf(name)
  ask({title: name, verb: t("Remove##member"), danger: true, content: h("p", "",
    t("Their link stops working at once. Their messages and notes stay."), " ", plural(length, "{n} chat of theirs goes back to Waiting.", "{n} chats of theirs go back to Waiting."))}, async () => {
    const outcome = wentBack(await chatsOf(name))
    await send("DELETE", at`apps/${name}`)
    return `${t("{name} is removed.", {name})} ${outcome}`
  })
}
