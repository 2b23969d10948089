import {at, get, getAll, send, withQuery} from "../lib/api.js"
import {address, count} from "../lib/format.js"
import {useLive} from "../lib/hooks.js"
import {plural, t} from "../lib/i18n.js"
import {hereWith, linkToChat} from "../lib/links.js"
import {h} from "../lib/preact.js"
import {ask, button} from "../parts/actions.js"
import {empty, facts, heading, link, notice, table, when} from "../parts/basics.js"
import {kindOf} from "../parts/gist.js"
import {choice, Filters, paged, search, useList} from "../parts/lists.js"
import {standing, statusWord, trouble, whyFailed} from "../parts/status.js"

const mostNotices = 3
const day = 24 * 3600 * 1000

/** @param {string} instance @returns {import("../lib/hooks.js").Loaded<Api.QueueCount>} */
export const useFailedLately = instance => useLive(() => get("queue", {instance, status: "failed", since: new Date(Date.now() - day).toISOString()}), [instance])

/** @param {number} total */
export const failedLately = total => plural(total, "{n} message failed in the last 24 hours.", "{n} messages failed in the last 24 hours.")

/** @param {PageProps} props */
export function Queue({query, status}) {
  const {cursor, ...filter} = Object.fromEntries(query)
  const showsFailed = filter.status === "failed"
  const list = useList("messages")
  const total = useLive(() => get("queue", filter), [filter]).data?.total
  const failed = useFailedLately(filter.instance).data?.total ?? 0
  /** @type {Api.Instance[]} */
  const instances = useLive(() => getAll("instances", {instance: filter.instance}), [filter.instance]).data ?? []
  return [
    heading(t("Send queue"), t("Messages that wait for a connection, for the pace, or for their turn.")),
    !showsFailed && failed > 0 && notice("bad", failedLately(failed), link(withQuery("#/queue", {instance: filter.instance, status: "failed"}), t("See which"))),
    !showsFailed && instances.filter(each => each.queued && standing(each) !== "connected").slice(0, mostNotices).map(each =>
      notice("warn", h("span", "", h("strong", "", `${each.name}: ${statusWord(standing(each))}. `), trouble(each)), link("#/numbers", t("Numbers")))),
    h(Filters, {}, search("q", t("Name, phone or text")), search("batch", t("Batch")), choice("status", t("Waiting##to be sent"), [["failed", t("Failed##messages")]])),
    total > 0 && h("p", {class: "total", role: "status"},
      showsFailed ? plural(total, "{n} message failed", "{n} messages failed") : plural(total, "{n} message waits", "{n} messages wait")),
    paged(list, empty(t("Nothing is waiting")), (/** @type {Api.Queued[]} */ messages) => table([
      {name: showsFailed ? t("Time") : t("Queued##at"), class: "muted", cell: message => when(showsFailed ? message.updated_at : message.created_at)},
      {name: t("To"), class: "name", cell: message => link(linkToChat(message.chat.id, message.instance), h("bdi", "", recipient(message)))},
      {name: t("Number"), class: "minor", cell: message => message.instance},
      {name: t("Batch"), class: "name minor", cell: ({batch}) => batch && link(hereWith({batch}), batch)},
      showsFailed ? {name: t("Why"), class: "wide", cell: message => h("span", {class: "error", title: message.error}, whyFailed(message))}
        : {name: t("Message"), class: "wide", cell: message => message.text ?? kindOf(message.type)},
      {name: "", cell: message => !showsFailed && status.can.includes("send") && h("div", "actions",
        button(t("Withdraw"), () => withdraw(message), "small"),
        message.batch && button(t("Whole batch"), () => withdrawBatch(message.batch ?? ""), "small"))},
    ], messages)),
  ]
}

/** @param {Api.Queued} message */
const recipient = ({chat}) => chat.name || address(chat.id)

/** @param {Api.Queued} message */
const withdraw = message => ask({
  title: t("Withdraw this message?"), verb: t("Withdraw"), danger: true,
  content: h("p", "", t("The message to {to} is cancelled, or deleted for everyone if it has just left.", {to: recipient(message)})),
}, async () => {
  /** @type {Api.Queued} */
  const after = await send("DELETE", withQuery(at`messages/${message.id}`, {instance: message.instance}))
  if (after.reason === "cancelled") return t("The message was cancelled.")
  if (after.status === "failed") return `${t("The message had already failed.")} ${whyFailed(after)}`
  return after.status === "queued" ? t("The message was already leaving. If it arrives, it is deleted for everyone.") : t("The message had left, and is being deleted for everyone.")
})

/** A batch is withdrawn from every number, whatever the list is filtered by. @param {string} batch */
async function withdrawBatch(batch) {
  /** @type {Api.QueueCount} */
  const {total, instances} = await get("queue", {batch})
  ask({title: t("Withdraw the batch {batch}?", {batch}), verb: t("Withdraw"), danger: true, content: [
    h("p", "", plural(total, "{n} message of it waits, and is cancelled. What has left stays.", "{n} messages of it wait, and are cancelled on every number. What has left stays.")),
    facts(...Object.entries(instances).map(([name, share]) => /** @type {[string, string]} */ ([name, count(share)]))),
  ]}, async () => {
    const {cancelled} = await send("DELETE", withQuery("messages", {batch}))
    const missed = total > cancelled ? plural(total - cancelled, "{n} was no longer waiting.", "{n} were no longer waiting.") : ""
    return `${plural(cancelled, "{n} message was cancelled.", "{n} messages were cancelled.")} ${missed}`
  })
}
