// What someone has written in a chat and not sent. It outlasts a reload.

import {useKept} from "../lib/hooks.js"
import {useState} from "../lib/preact.js"
import {filesOf, setFiles} from "./draft-files.js"

/** @param {string} me @param {Inbox.Chat} chat */
const nameOf = (me, chat) => `draft.${me}.${chat.instance}.${chat.id}`

/** @param {string} name @returns {Inbox.Draft} */
const stored = name => JSON.parse(sessionStorage.getItem(`zapflow.kept.${name}`) ?? "{}")

export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-")

/** @param {string} me @param {Inbox.Chat} chat */
export const hasDraft = (me, chat) => Boolean(stored(nameOf(me, chat)).text || filesOf(nameOf(me, chat)).length)

/** Its functions read what is current, so they may be called after a wait. @param {string} me @param {Inbox.Chat} chat */
export function useDraft(me, chat) {
  const name = nameOf(me, chat)
  const [, keep] = useKept(name)
  const [, redraw] = useState({})
  return {
    read: () => stored(name),
    /** @param {Inbox.Draft} changes */
    change(changes) {
      const draft = {...stored(name), ...changes, key: newKey()}
      keep(draft.text || draft.quote || draft.note ? JSON.stringify(draft) : "")
    },
    files: () => filesOf(name),
    /** @param {(files: Inbox.Attached[]) => Inbox.Attached[]} change */
    changeFiles(change) {
      setFiles(name, change(filesOf(name)))
      redraw({})
    },
  }
}

/** @typedef {ReturnType<typeof useDraft>} DraftOf */
