// A chat's messages and notes, back to its first.

import {at, get} from "../lib/api.js"
import {moment} from "../lib/format.js"
import {useLive} from "../lib/hooks.js"
import {locale, t} from "../lib/i18n.js"
import {here} from "../lib/links.js"
import {h, useEffect, useRef, useState} from "../lib/preact.js"
import {attempt, button} from "../parts/actions.js"
import {empty} from "../parts/basics.js"
import {loaded} from "../parts/lists.js"
import {Message} from "./message.js"

const pageSize = 50, leapSize = 500

/** @param {Inbox.Item} item */
const keyOf = ({sender, message}) => `${message.from_me || !sender ? "" : sender.id} ${message.id}`

/**
 * The newest page in place of as much of what was read before. When the two do not meet, the rest is read again on request.
 * @param {Api.Page<Inbox.Item>} newest @param {Api.Page<Inbox.Item>} known
 */
function joined(newest, known) {
  const keys = newest.items.map(keyOf), meets = known.items.findIndex(item => keyOf(item) === keys.at(-1))
  if (!newest.next || meets < 0) return newest
  return {items: [...newest.items, ...known.items.slice(meets + 1).filter(item => !keys.includes(keyOf(item)))], next: known.next}
}

/** @param {{chat: Inbox.Chat, draft?: import("./draft.js").DraftOf}} props */
export function History({chat, draft}) {
  const known = useRef(/** @type {Api.Page<Inbox.Item>} */ ({items: []})), box = useRef(/** @type {HTMLDivElement | null} */ (null))
  const [, redraw] = useState({})
  const [sought, setSought] = useState("")
  /** @param {number} limit @param {string} [cursor] @returns {Promise<Api.Page<Inbox.Item>>} */
  const page = (limit, cursor) => get(at`chats/${chat.id}/messages`, {instance: chat.instance, limit, cursor})
  const state = useLive(async () => {
    // Older messages are edited and deleted too.
    const newest = await page(Math.min(Math.max(known.current.items.length, pageSize), leapSize))
    known.current = joined(newest, known.current)
    return true
  }, [])

  async function readOlder(limit = pageSize) {
    const {next} = known.current, older = await page(limit, next)
    if (known.current.next === next) known.current = {items: [...known.current.items, ...older.items], next: older.next}
    redraw({})
  }
  /** @param {string} id */
  async function seek(id) {
    const found = () => known.current.items.some(item => item.message.id === id)
    while (!found() && known.current.next && box.current) await readOlder(leapSize)
    if (!found()) return t("That message is no longer kept.")
    setSought(id)
    requestAnimationFrame(() => box.current?.querySelector(".sought")?.scrollIntoView({block: "center"}))
  }
  const wanted = here().query.get("message")
  useEffect(() => {
    if (wanted && state.data) attempt(() => seek(wanted))
  }, [wanted, state.data])

  const {items, next} = known.current
  return h("div", {ref: box, class: "history", tabIndex: 0, role: "log", "aria-label": t("Messages")}, h("div", "lines-of",
    loaded(state, () => [
      next && button(t("Older messages"), () => readOlder(), "small further"),
      !items.length && !chat.notes?.length && empty(t("No messages yet")),
      withDays(interleaved(items.toReversed(), chat.notes ?? [], !next), entry => ("message" in entry
        ? h(Message, {key: keyOf(entry), item: entry, chat, draft, seek, sought: entry.message.id === sought})
        : h("div", {key: entry.time, class: "said note"}, h("span", "author", noteBy(entry)), h("p", {dir: "auto"}, entry.text),
          h("footer", "", moment(entry.time, {seconds: false}))))),
    ])))
}

/** @param {Inbox.Note} note */
export const noteBy = ({by, flow}) => t("Private note · {name}", {name: by ?? t("Bot · {name}", {name: flow})})

/** Puts notes among messages, whose own order stands. @param {Inbox.Item[]} messages @param {Inbox.Note[]} notes @param {boolean} fromStart */
function interleaved(messages, notes, fromStart) {
  const time = (/** @type {{time: string}} */ entry) => Date.parse(entry.time)
  const left = notes.filter(note => fromStart || !messages.length || time(note) >= time(messages[0]))
  /** @type {(Inbox.Item | Inbox.Note)[]} */
  const all = []
  for (const message of messages) {
    while (left.length && time(left[0]) < time(message)) all.push(...left.splice(0, 1))
    all.push(message)
  }
  return [...all, ...left]
}

/** @template {{time: string}} T @param {T[]} entries @param {(entry: T) => Content} draw */
function withDays(entries, draw) {
  const format = new Intl.DateTimeFormat(locale(), {dateStyle: "full"}), days = entries.map(entry => format.format(new Date(entry.time)))
  return entries.flatMap((entry, i) => [days[i] !== days[i - 1] && h("div", {key: `day ${entry.time}`, class: "day"}, days[i]), draw(entry)])
}
