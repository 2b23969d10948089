// Tells someone of a chat that needs them, on any page and in a tab that is hidden.

import {get} from "../lib/api.js"
import {useSignal} from "../lib/hooks.js"
import {t} from "../lib/i18n.js"
import {here, linkToChat} from "../lib/links.js"
import {onChange, pause} from "../lib/live.js"
import {h, useEffect, useState} from "../lib/preact.js"
import {Button, toastNews} from "../parts/actions.js"
import {icon} from "../parts/icons.js"
import {gist, titleOf} from "./words.js"

const hiddenPause = 4000
const mostAtOnce = 3

/** The number of unread chats that are someone's or anyone's to answer, for the menu and the tab's title. */
export function InboxMark() {
  const [unread, setUnread] = useState(0)
  useSignal(signal => watch(signal, setUnread), [])
  useEffect(() => {
    document.title = (unread ? `(${unread}) ` : "") + document.title.replace(/^\(\d+\) /, "")
  })
  return unread > 0 && h("span", "badge unread", unread > 99 ? "99+" : unread)
}

/** @param {AbortSignal} signal @param {(unread: number) => void} show */
async function watch(signal, show) {
  /** @type {Map<string, Inbox.Chat> | undefined} */
  let known
  let looking = false
  async function look() {
    if (looking) return
    looking = true
    try {
      const {unread, chats} = await needing()
      if (signal.aborted) return
      show(unread)
      const news = [...chats].filter(([key, chat]) => known && (known.get(key)?.unread ?? 0) < (chat.unread ?? 0))
      for (const [, chat] of news.slice(0, mostAtOnce)) announce(chat)
      known = chats
    } catch {
      // The frame says so when zapflow does not answer.
    } finally {
      looking = false
    }
  }
  onChange(look, signal)
  // The frame rests while the tab is hidden. A browser slows an interval there to once a minute, but not a pause after a request.
  for (await look(); !signal.aborted; await pause(hiddenPause)) if (document.hidden) await look()
}

/** The latest unread chats that are the reader's or wait for anyone, and how many there are in all. */
async function needing() {
  /** @type {Inbox.Summary} */
  const {me, mine, waiting} = await get("inbox")
  /** @param {string} view @param {Inbox.Count} size @returns {Promise<Inbox.Chat[]>} */
  const latest = async (view, size) => (size.unread ? (await get(`inbox/${view}`, {limit: 20})).items.filter((/** @type {Inbox.Chat} */ chat) => chat.unread) : [])
  const [own, queue] = await Promise.all([latest("mine", mine), latest("waiting", waiting)])
  const anyones = queue.filter(chat => !chat.assignee), inBoth = queue.filter(chat => chat.assignee === me).length
  return {unread: mine.unread + waiting.unread - inBoth, chats: new Map([...own, ...anyones].map(chat => [`${chat.instance} ${chat.id}`, chat]))}
}

/** @param {Inbox.Chat} chat */
function announce(chat) {
  const title = titleOf(chat), body = chat.last && !chat.last.message.from_me ? gist(chat.last) : t("Is waiting for a person.")
  if (document.hasFocus()) {
    if (here().page !== "inbox") toastNews(`${title}: ${body.slice(0, 120)}`)
    if (here().id === chat.id) return
  }
  if (globalThis.Notification?.permission !== "granted") return
  try {
    new Notification(title, {body, tag: `${chat.instance} ${chat.id}`, icon: "console/icon.svg"}).onclick = () => {
      focus()
      location.hash = linkToChat(chat.id, chat.instance)
    }
  } catch {
    navigator.vibrate?.(200) // Android shows only those of a service worker
  }
}

/** Offers the system's notifications until the reader has allowed or refused them. */
export const notifySwitch = () => globalThis.Notification?.permission === "default" && h(Button, {class: "plain small", async action() {
  const allowed = await Notification.requestPermission() === "granted"
  return allowed ? t("You will be told of chats that wait, and of messages in yours, while this tab is open.") : t("The browser did not allow notifications.")
}}, icon("bell"), t("Notify me"))
