// What is known of a chat besides its messages.

import {at, getPage, parse, send, withQuery} from "../lib/api.js"
import {address} from "../lib/format.js"
import {useLive, useStatus} from "../lib/hooks.js"
import {rich, t} from "../lib/i18n.js"
import {linkTo} from "../lib/links.js"
import {h} from "../lib/preact.js"
import {ask, attempt, Button, button} from "../parts/actions.js"
import {badge, facts, field, json, link, section, select, when} from "../parts/basics.js"
import {loaded} from "../parts/lists.js"
import {noteBy} from "./history.js"
import {linkToList} from "./list.js"
import {download} from "./media.js"
import {changeChat, handOver} from "./thread.js"
import {titleOf} from "./words.js"

/** @param {{chat: Inbox.Chat, team: string[], answers: boolean, draft: import("./draft.js").DraftOf}} props */
export function Details({chat, team, answers, draft}) {
  const {can} = useStatus()
  return [
    answers && assignment(chat, team),
    tags(chat, answers),
    section(t("Private notes"), chat.notes?.toReversed().map(note =>
      h("div", "said note", h("span", "author", noteBy(note)), h("p", {dir: "auto"}, note.text), h("footer", "", when(note.time, {seconds: false})))) ?? h("p", "muted", t("None yet."))),
    can.includes("read") && [flows(chat, can.includes("send")), h(Runs, {chat})],
    can.includes("read") && chat.type === "direct" && privacy(chat, can.includes("manage"), draft),
  ]
}

/** @param {Inbox.Chat} chat @param {string[]} team */
function assignment(chat, team) {
  const name = titleOf(chat), has = chat.status === "closed" ? "" : chat.assignee ?? ""
  /** @param {string} assignee */
  async function assign(assignee) {
    await handOver(chat, {assignee, status: "waiting"})
    return assignee ? t("{name} now waits for {member}.", {name, member: assignee}) : t("{name} now waits for anyone of the team.", {name})
  }
  /** @type {[string, string][]} */
  const members = [...new Set([...team, has])].filter(Boolean).map(each => [each, each])
  return section(t("Assignee"),
    select({name: "assignee", value: has, "aria-label": t("Assignee"), onChange: ({currentTarget}) => attempt(() => assign(currentTarget.value))}, [["", t("Nobody")], ...members]),
    (chat.status !== "waiting" || has) && button(t("Put in Waiting"), () => assign("")))
}

/** @param {Inbox.Chat} chat @param {boolean} editable */
function tags(chat, editable) {
  const {tags = [], labels = []} = chat
  return section(t("Tags"),
    h("div", "marks", labels.map(label => badge(label)), tags.map(tag => (editable
      ? h(Button, {key: tag, class: "small", "aria-label": t("Remove the tag {name}", {name: tag}), action: () => changeChat(chat, {tags: tags.filter(other => other !== tag)})}, `#${tag} ×`)
      : badge(`#${tag}`)))),
    editable && h("form", {onSubmit(event) {
      event.preventDefault()
      const form = event.currentTarget, typed = String(new FormData(form).get("tag")).split(",").map(tag => tag.replace(/^\s*#/, ""))
      attempt(() => changeChat(chat, {tags: [...tags, ...typed]}).then(() => form.reset()))
    }}, h("input", {name: "tag", required: true, placeholder: t("Add a tag"), "aria-label": t("Add a tag")})))
}

/** @param {Inbox.Chat} chat @param {boolean} editable */
function flows(chat, editable) {
  const {question, handoff_until, loop_guard_until, opted_out, state = {}} = chat, name = titleOf(chat), names = {name, number: chat.instance}
  const withTeam = chat.status === "open" || chat.status === "waiting"
  const opt = () => ask({
    title: name, verb: opted_out ? t("Opt in") : t("Opt out"),
    content: h("p", "", opted_out ? t("{name} will get campaigns and first contacts from {number} again.", names)
      : t("{name} will get no campaign or first contact from {number}, and those in its queue will fail. Answers still go.", names)),
  }, async () => {
    await changeChat(chat, {opted_out: !opted_out})
    return opted_out ? t("{name} has opted in on {number}.", names) : t("{name} has opted out on {number}.", names)
  })
  const changeState = () => ask({
    title: t("Change the state"), verb: t("Save##answer"),
    content: field(t("Keys to write, as JSON. null deletes a key, and the others stay."), h("textarea", {name: "state", rows: 6, class: "code", defaultValue: "{}"})),
  }, async values => {
    const keys = parse(values.state)
    await changeChat(chat, {state: keys})
    return t("Keys written: {count}.", {count: Object.keys(keys ?? {}).length})
  })
  return [
    section(t("The bot"),
      question && facts([t("Asked"), h("span", "lines", question.text)], [t("In the flow"), link(linkTo("runs", question.run, chat.instance), question.flow)],
        [t("Gives up"), question.timeout_at && when(question.timeout_at)]),
      h("p", "", withTeam ? t("It keeps quiet until the chat is closed.")
        : handoff_until ? rich("Flows that have a handoff stay out until {time}.", {time: when(handoff_until)}) : t("It answers this chat.")),
      loop_guard_until && h("p", "error", rich("The loop guard holds it until {time}.", {time: when(loop_guard_until)})),
      opted_out && h("p", "", t("The contact has opted out.")),
      editable && h("div", "actions",
        handoff_until && !withTeam && button(t("Let them back in"), () => changeChat(chat, {handoff: "0s"}).then(() => t("The flows answer {name} again.", {name})), "small"),
        button(opted_out ? t("Opt in") : t("Opt out"), opt, "small"))),
    section(t("State##chat"), Object.keys(state ?? {}).length ? json(state) : h("p", "muted", t("The flows have set nothing.")),
      editable && h("div", "actions", button(t("Change the state"), changeState, "small"))),
  ]
}

/** @param {{chat: Inbox.Chat}} props */
function Runs({chat}) {
  const filter = {instance: chat.instance, chat: chat.id}
  const {can} = useStatus()
  async function saveTest() {
    await download(withQuery(at`chats/${chat.id}/test`, {instance: chat.instance}), "chat.test.yaml")
    return t("The test is saved, with names and phones replaced. Read it before you share it.")
  }
  const runs = useLive(() => /** @type {Promise<Api.Page<Api.Run>>} */ (getPage("runs", {...filter, limit: 5})), [])
  return section(t("Runs"),
    loaded(runs, ({items}) => (items.length ? items.map(run => h("div", "spread",
      link(linkTo("runs", run.id, run.instance), run.flow), run.status === "failed" && badge(t("failed##run"), "bad"), when(run.started_at))) : h("p", "muted", t("None yet.")))),
    h("div", "actions", link(withQuery("#/runs", filter), t("All its runs")), link(withQuery("#/events", filter), t("Its events"))),
    can.includes("admin") && h("div", "actions", button(t("Save as a test"), saveTest, "small")))
}

/** @param {Inbox.Chat} chat @param {boolean} erasable @param {import("./draft.js").DraftOf} draft */
function privacy(chat, erasable, draft) {
  const name = chat.name ? `${chat.name} (${address(chat.id)})` : address(chat.id), path = at`people/${chat.id}`
  const erase = () => ask({title: t("Erase {name}", {name}), verb: t("Erase for good"), danger: true, content: [
    h("p", "", t("This deletes all that zapflow holds about this person, on every number: their messages, also in groups, files, notes, state, runs and webhooks. An opt-out is still honoured.")),
    h("p", "", t("It cannot be undone. Copies on phones, in earlier backups and in other systems stay.")),
  ]}, async () => {
    const counts = await send("DELETE", path)
    draft.change({text: "", quote: undefined, note: false})
    draft.changeFiles(() => [])
    location.hash = linkToList()
    return t("{name} is erased. Messages: {messages}. Files: {media}. Events: {events}. Runs: {runs}. Webhooks: {deliveries}. Unsent messages: {queued}.", {...counts, name})
  })
  async function save() {
    await download(`${path}/export`, `${chat.phone ?? "person"}.zip`)
    return t("The zip has all that zapflow holds about {name}, on every number.", {name})
  }
  return section(t("Personal data"), h("div", "actions", button(t("Export"), save, "small"), erasable && button(t("Erase"), erase, "small danger")))
}
