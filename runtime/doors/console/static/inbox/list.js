// The views of the inbox, and its search.

import {get, withQuery} from "../lib/api.js"
import {address, count, moment} from "../lib/format.js"
import {useLive} from "../lib/hooks.js"
import {locale, plural, t} from "../lib/i18n.js"
import {hereWith} from "../lib/links.js"
import {nudge} from "../lib/live.js"
import {h, useLayoutEffect, useRef, useState} from "../lib/preact.js"
import {button} from "../parts/actions.js"
import {badge, empty, select} from "../parts/basics.js"
import {loaded} from "../parts/lists.js"
import {hasDraft} from "./draft.js"
import {notifySwitch} from "./notify.js"
import {avatar, beside, gist, listing, standing, titleOf} from "./words.js"

const pageSize = 40
const typingPause = 250

/** @param {{summary: Inbox.Summary, numbers: Api.Instance[], id: string, query: URLSearchParams}} props */
export function ChatList({summary, numbers, id, query}) {
  // Someone who arrives starts where their work is, and stays there as the counts change.
  const [first] = useState(summary.mine.chats ? "mine" : summary.waiting.chats ? "waiting" : "all")
  const view = query.get("view") ?? first, q = query.get("q") ?? "", number = query.get("number") ?? ""
  /** @type {[string, string, number | undefined, number][]} */
  const views = [
    ["mine", t("Mine"), summary.mine.chats, summary.mine.unread],
    ["waiting", t("Waiting##chat"), summary.waiting.chats, summary.waiting.unread],
    ["all", t("All##chats"), undefined, summary.unread],
  ]
  /** @param {Api.Chat & {instance: string}} chat */
  const isOpen = chat => chat.id === id && chat.instance === (query.get("instance") ?? chat.instance)
  const rows = {me: summary.me, several: numbers.length > 1, isOpen, number}
  return h("section", "chats",
    h("header", "",
      h("div", "spread", h("h1", "", t("Inbox")), notifySwitch()),
      h(SearchBox, {q}),
      numbers.length > 1 && select({value: number, "aria-label": t("All numbers"), onChange: ({currentTarget}) => (location.hash = hereWith({number: currentTarget.value}))},
        [["", t("All numbers")], ...numbers.map(({name}) => /** @type {[string, string]} */ ([name, name]))]),
      h("nav", "views", views.map(([name, label, chats, unread]) =>
        h("a", {href: hereWith({view: name, q: ""}), "data-view": name, "aria-current": name === view && !q ? "page" : undefined},
          label, Boolean(chats) && h("span", "muted", count(chats ?? 0)), unreadMark(unread, plural(unread, "{n} chat is unread", "{n} chats are unread")))))),
    h("div", "scroller", q ? h(Results, {key: `${q} ${number}`, q, ...rows}) : h(View, {key: `${view} ${number}`, view, ...rows})))
}

/** @param {number} n @param {string} title */
const unreadMark = (n, title) => n > 0 && h("span", {class: "unread", title}, n > 999 ? "999+" : n)

/** @param {{q: string}} props */
function SearchBox({q}) {
  const timer = useRef(0), input = useRef(/** @type {HTMLInputElement | null} */ (null))
  useLayoutEffect(() => {
    if (input.current && input.current !== document.activeElement) input.current.value = q
  }, [q])
  useLayoutEffect(() => () => clearTimeout(timer.current), [])
  const label = t("Search, or type a phone")
  return h("input", {ref: input, type: "search", name: "q", placeholder: label, "aria-label": label, onInput({currentTarget}) {
    clearTimeout(timer.current)
    timer.current = setTimeout(() => location.replace(hereWith({q: currentTarget.value.trim()})), typingPause)
  }})
}

/**
 * The start of a list, which stays current, and grows on request.
 * @param {string} path @param {import("../lib/api.js").Query} query @returns {[import("../lib/hooks.js").Loaded<Api.Page<any>>, Content]}
 */
function useGrowing(path, query) {
  const wanted = useRef(pageSize)
  const list = useLive(async () => {
    /** @type {Api.Page<any>} */
    let all = {items: []}
    do {
      const page = await get(path, {...query, limit: Math.min(wanted.current - all.items.length, 1000), cursor: all.next})
      all = {items: [...all.items, ...page.items], next: page.next}
      if (!page.items.length) break
    } while (all.next && all.items.length < wanted.current)
    return all
  }, [])
  return [list, list.data?.next && button(t("Show more"), () => {
    wanted.current += pageSize
    nudge()
  }, "plain further")]
}

/** @typedef {{me: string, several: boolean, number: string, isOpen: (chat: Api.Chat & {instance: string}) => boolean}} Rows */

/** @param {Rows & {view: string}} props */
function View({view, me, several, number, isOpen}) {
  const [list, more] = useGrowing(view === "all" ? "chats" : `inbox/${encodeURIComponent(view)}`, {instance: number})
  const none = view === "mine" ? empty(t("You have no chats"), t("Take one from Waiting."))
    : view === "waiting" ? empty(t("Nobody is waiting"), t("A chat waits here when a flow assigns it, or someone puts it back."))
    : empty(t("No chats yet"), t("A chat shows here with its first message."))
  return loaded(list, (/** @type {Api.Page<Inbox.Chat>} */ {items}) => [!items.length && none, items.map(chat => {
    const {last, unread = 0} = chat
    return row(chat, {href: beside(chat.id, chat.instance), current: isOpen(chat), time: last?.time}, [
      h("span", "gist", hasDraft(me, chat) && h("span", "error", t("Draft"), " · "), last?.status === "failed" && h("span", "error", t("Not sent"), " · "),
        last?.message.from_me && "↩ ", last && h("bdi", "", gist(last))),
      unreadMark(unread, plural(unread, "{n} unread message", "{n} unread messages")),
    ], [chat.status !== "bot" && standing(chat), several && badge(chat.instance), chat.tags?.map(tag => badge(`#${tag}`))])
  }), more])
}

/** @param {Rows & {q: string}} props */
function Results({q, several, number, isOpen}) {
  const [list, more] = useGrowing("search", {q, instance: number})
  const phone = /^\+?[\d\s().-]{8,}$|^\S+@(lid|g\.us|s\.whatsapp\.net)$/.test(q) && q
  return [
    phone && h("a", {class: "button further", href: beside(phone, number)}, t("Open the chat with {phone}", {phone})),
    loaded(list, (/** @type {Api.Page<Inbox.Hit>} */ {items}) => [!items.length && !phone && empty(t("Nothing matches")), items.map(({message: found, ...hit}) => {
      const chat = {...hit.chat, instance: hit.instance}
      return row(chat, {href: beside(chat.id, chat.instance, found?.message.id), current: !found && isOpen(chat), time: found?.time},
        h("bdi", "gist", found ? gist(found) : address(chat.phone)), several && badge(chat.instance))
    }), more]),
  ]
}

/** @param {Api.Chat} chat @param {{href: string, current: boolean, time?: string}} place @param {Content} line @param {Content} marks */
const row = (chat, {href, current, time}, line, marks) =>
  h("a", {key: href, class: "chat", href, "data-key": chat.id, "aria-current": current ? "true" : undefined}, avatar(chat),
    h("div", "", h("div", "spread", h("bdi", "name", titleOf(chat)), time && h("time", {dateTime: time}, briefly(time))), h("div", "spread", line), h("div", "marks", marks)))

/** @param {string} time */
function briefly(time) {
  const date = new Date(time)
  return date.toDateString() === new Date().toDateString() ? moment(time, {seconds: false}) : date.toLocaleDateString(locale(), {dateStyle: "short"})
}

/** The list with no chat open, which is all that a phone has room for. */
export const linkToList = () => withQuery("#/inbox", listing())
