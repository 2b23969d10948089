// One chat: who has it, its messages, and where to answer.

import {ApiError, at, get, send, withQuery} from "../lib/api.js"
import {address} from "../lib/format.js"
import {useLive, useSignal, useStatus} from "../lib/hooks.js"
import {t} from "../lib/i18n.js"
import {nudge, pause} from "../lib/live.js"
import {h, useRef, useState} from "../lib/preact.js"
import {ask, button} from "../parts/actions.js"
import {icon} from "../parts/icons.js"
import {loaded} from "../parts/lists.js"
import {Composer} from "./composer.js"
import {Details} from "./details.js"
import {useDraft} from "./draft.js"
import {History} from "./history.js"
import {linkToList} from "./list.js"
import {avatar, standing, titleOf} from "./words.js"

const presencePause = 1500
const typingLife = 4000

/** @param {Inbox.Chat} chat @param {object} changes @returns {Promise<Inbox.Chat>} */
export const changeChat = (chat, changes) => send("PATCH", withQuery(at`chats/${chat.id}`, {instance: chat.instance}), changes)

/** Changes who has a chat, unless that has changed since it was drawn. @param {Inbox.Chat} chat @param {object} changes */
export const handOver = (chat, changes) => changeChat(chat, {...changes, if_assignee: chat.assignee ?? ""}).catch(error => {
  throw error instanceof ApiError && error.status === 409 ? new Error(t("Someone else changed who has this chat just now, so nothing was done.")) : error
})

/** @typedef {{number: Api.Instance, summary: Inbox.Summary, several: boolean}} Setting */

/** @param {Setting & {id: string}} props */
export function Thread({id, ...setting}) {
  const state = useLive(() => /** @type {Promise<Inbox.Chat>} */ (get(at`chats/${id}`, {instance: setting.number.name})), [])
  if (!state.data) return h("div", "thread vacant", loaded(state, () => null), h("a", {class: "button back", href: linkToList()}, t("Back to the list")))
  return h(OpenChat, {chat: state.data, ...setting})
}

/** @param {Setting & {chat: Inbox.Chat}} props */
function OpenChat({chat, number, summary, several}) {
  const {can} = useStatus(), {me} = summary
  const answers = can.includes("inbox") || can.includes("send")
  const draft = useDraft(me, chat)
  const [others, noteTyping] = usePresence(chat, can.includes("inbox"))
  const [detailed, setDetailed] = useState(false)
  return [
    h("section", "thread",
      h("header", "",
        h("a", {class: "back", href: linkToList(), "aria-label": t("Back to the list")}, icon("back")), avatar(chat),
        h("div", "who", h("h2", "", h("bdi", "", titleOf(chat))),
          h("div", "marks", standing(chat), h("span", "muted", [chat.name && chat.phone && address(chat.phone), several && chat.instance].filter(Boolean).join(" · ")))),
        answers && actions(chat, me),
        h("button", {class: "plain about", "aria-label": t("Details"), "aria-expanded": detailed, onClick: () => setDetailed(!detailed)}, icon("about"))),
      h(History, {chat, draft: answers ? draft : undefined}),
      h("div", {class: "others", role: "status"}, others.map(({name, typing}) =>
        h("span", typing ? "typing" : "", typing ? t("{name} is typing an answer…", {name}) : t("{name} is also in this chat.", {name})))),
      answers && h(Composer, {chat, number, me, draft, noteTyping})),
    h("aside", detailed ? "details shown" : "details",
      h("button", {class: "plain about", onClick: () => setDetailed(false)}, icon("back"), t("Back to the chat")),
      h(Details, {chat, team: summary.team[chat.instance] ?? [], answers, draft})),
  ]
}

/** @param {Inbox.Chat} chat @param {string} me */
function actions(chat, me) {
  const name = titleOf(chat), withTeam = chat.status === "open" || chat.status === "waiting"
  const others = withTeam && chat.assignee && chat.assignee !== me
  async function take() {
    await handOver(chat, {assignee: me})
    return t("{name} is yours. The bot keeps quiet until you close the chat.", {name})
  }
  async function close() {
    await handOver(chat, {status: "closed"})
    return t("The chat with {name} is closed. The bot answers it again.", {name})
  }
  /** @param {string} verb @param {() => Promise<string>} action */
  const askFirst = (verb, action) => (others ? () => ask({title: name, verb, content: h("p", "", t("This chat is with {name}, who will lose it.", {name: chat.assignee}))}, action) : action)
  const mine = chat.status === "open" && chat.assignee === me
  return h("div", "actions",
    !mine && button(t("Take"), askFirst(t("Take"), take), others ? "" : "primary"),
    withTeam && button(t("Close##chat"), askFirst(t("Close##chat"), close), mine ? "primary" : ""))
}

/**
 * Says that the reader is in a chat and has read it, for as long as it is on their screen.
 * @param {Inbox.Chat} chat @param {boolean} member @returns {[Inbox.Viewer[], () => void]} the others who are, and what to call at a keystroke
 */
function usePresence(chat, member) {
  const [others, setOthers] = useState(/** @type {Inbox.Viewer[]} */ ([]))
  const typedAt = useRef(0), unread = useRef(false)
  unread.current = Boolean(chat.unread)
  useSignal(async signal => {
    if (!member) return
    const path = withQuery(at`chats/${chat.id}/presence`, {instance: chat.instance})
    for (; !signal.aborted; await pause(presencePause)) {
      if (document.hidden) continue
      const read = unread.current
      const answer = await send("POST", path, {read, typing: Date.now() - typedAt.current < typingLife}).catch(() => ({others: []}))
      setOthers(answer.others)
      if (read) nudge()
    }
    send("POST", path, {left: true}).catch(() => {}) // it lapses by itself
  }, [member])
  return [others, () => void (typedAt.current = Date.now())]
}
