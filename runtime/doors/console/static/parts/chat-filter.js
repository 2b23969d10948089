// The filter of a list by chat, which takes a name as well as a phone.

import {getPage} from "../lib/api.js"
import {address} from "../lib/format.js"
import {t} from "../lib/i18n.js"
import {here, hereWith} from "../lib/links.js"
import {h} from "../lib/preact.js"
import {attempt, button, openDialog} from "./actions.js"
import {link} from "./basics.js"
import {search} from "./lists.js"

/** Fewer digits than this are the end of a phone, not a whole one. */
const wholePhone = /^[^\p{L}]*(\d[^\p{L}\d]*){8}$/u

export const ChatFilter = () => search("chat", t("Name, phone or chat id"), typed => attempt(() => filterBy(typed)))

/** @param {string} typed */
async function filterBy(typed) {
  if (!typed || typed.includes("@") || wholePhone.test(typed)) return location.assign(hereWith({chat: typed}))
  /** @type {Api.Page<{type: string, instance: string, chat: Api.Chat}>} */
  const {items} = await getPage("search", {q: typed, instance: here().query.get("instance")})
  const found = [...new Map(items.filter(hit => hit.type === "chat").map(({chat}) => [chat.id, chat])).values()]
  if (!found.length) throw new Error(t("No chat has the name or the phone {typed}.", {typed}))
  if (found.length === 1) return location.assign(hereWith({chat: found[0].id}))
  openDialog(t("Which chat?"), close => [
    h("div", {class: "stack", onClick: close}, found.map(chat => link(hereWith({chat: chat.id}), h("bdi", "", chat.name), " ", h("span", "muted", address(chat.id))))),
    h("div", "actions", button(t("Cancel"), close)),
  ])
}
