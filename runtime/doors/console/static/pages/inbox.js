// The inbox: the list of chats, and beside it the one that is open.

import {ChatList} from "../inbox/list.js"
import {Thread} from "../inbox/thread.js"
import {at, get, getAll} from "../lib/api.js"
import {address} from "../lib/format.js"
import {useLive} from "../lib/hooks.js"
import {t} from "../lib/i18n.js"
import {hereWith} from "../lib/links.js"
import {h} from "../lib/preact.js"
import {empty} from "../parts/basics.js"
import {loaded} from "../parts/lists.js"

/** @param {PageProps} props */
export function InboxPage({id, query}) {
  const state = useLive(async () => {
    const [summary, numbers] = await Promise.all([get("inbox", {instance: query.get("number")}), getAll("instances")])
    return {summary: /** @type {Inbox.Summary} */ (summary), numbers: /** @type {Api.Instance[]} */ (numbers)}
  }, [query.get("number")])
  const instance = query.get("instance") ?? ""
  return loaded(state, ({summary, numbers}) => h("div", id ? "inbox chosen" : "inbox",
    h(ChatList, {summary, numbers, id, query}),
    id ? h(OfANumber, {key: `${instance} ${id}`, id, instance, summary, numbers})
      : h("div", "thread vacant", empty(t("Choose a chat"), t("Or search for a name, a phone or a message.")))))
}

/**
 * A chat that was opened by its phone alone is that of the number which has it. With none or several, the reader chooses.
 * @param {{id: string, instance: string, summary: Inbox.Summary, numbers: Api.Instance[]}} props
 */
function OfANumber({id, instance, summary, numbers}) {
  const named = instance ? numbers.find(each => each.name === instance || each.id === instance) : numbers.length === 1 && numbers[0]
  const having = useLive(async () => {
    /** @type {Inbox.Item[]} */
    const items = named ? [] : (await get(at`chats/${id}/messages`, {instance, limit: 1000})).items
    return numbers.filter(each => items.some(item => item.instance === each.name))
  }, [], {paused: true})
  const number = named || having.data?.length === 1 && having.data[0]
  if (number) return h(Thread, {id, number, summary, several: numbers.length > 1})
  return h("div", "thread vacant", loaded(having, found => h("div", "stack",
    h("h2", "", t("Which number's chat with {phone}?", {phone: address(id)})),
    numbers.map(each => h("a", {class: "button", href: hereWith({instance: each.name})}, each.name, found.includes(each) && h("span", "muted", t("has messages")))))))
}
