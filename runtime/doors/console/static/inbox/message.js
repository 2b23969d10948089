// A message, with who wrote it and what has become of it.

import {address} from "../lib/format.js"
import {locale, t} from "../lib/i18n.js"
import {h} from "../lib/preact.js"
import {attempt, button} from "../parts/actions.js"
import {icon} from "../parts/icons.js"
import {whyFailed} from "../parts/status.js"
import {contentOf} from "./content.js"
import {authorOf, gist, labelOf, titleOf} from "./words.js"

/** @param {{item: Inbox.Item, chat: Inbox.Chat, draft?: import("./draft.js").DraftOf, seek: (id: string) => Promise<unknown>, sought: boolean}} props */
export function Message({item, chat, draft, seek, sought}) {
  const {message, reactions = [], status} = item, own = item.author.type !== "contact"
  /** @param {Inbox.Draft} changes */
  function write(changes) {
    draft?.change({note: false, ...changes})
    document.querySelector(/** @type {"textarea"} */ (".reply textarea"))?.focus()
  }
  const quotable = draft && !item.deleted && status !== "failed" && status !== "queued"
  return h("div", {class: `said ${own ? "own" : ""} ${sought ? "sought" : ""} ${status === "failed" ? "unsent" : ""}`, "data-key": message.id},
    (own || chat.type !== "direct") && h("bdi", "author", authorOf(item)),
    message.forwarded && h("em", "muted", t("Forwarded")),
    (message.quoted || message.quoted_id) && quote(message, chat, seek),
    item.deleted ? h("em", "muted", t("This message was deleted.")) : contentOf(item),
    status === "failed" && h("div", "error why", h("span", {title: item.error}, h("strong", "", t("Not sent"), ". "), failure(item)),
      draft && item.text && button(t("Write it again"), () => write({text: [draft.read().text, item.text].filter(Boolean).join("\n")}), "small")),
    h("footer", "",
      reactions.map(({emoji, name, by, from_me}) => h("span", {class: "reaction", title: from_me ? t("Us") : name || address(by)}, emoji)),
      quotable && h("button", {class: "plain", "aria-label": t("Quote"), title: t("Quote"), onClick: () => write({quote: {id: message.id, text: gist(item).slice(0, 200)}})}, icon("quote")),
      item.edited && h("span", "", t("edited")),
      h("time", {dateTime: item.time}, new Date(item.time).toLocaleTimeString(locale(), {timeStyle: "short"})),
      ticks(status)))
}

/** @param {Inbox.Message} message @param {Inbox.Chat} chat @param {(id: string) => Promise<unknown>} seek */
function quote({quoted = {}, quoted_id}, chat, seek) {
  const author = quoted.from_me ? t("Us") : chat.type === "direct" && quoted.type ? titleOf(chat) : address(quoted.author)
  return h("button", {class: "quoted", onClick: () => quoted_id && attempt(() => seek(quoted_id))},
    h("bdi", "author", author), h("bdi", "", quoted.text || labelOf(quoted.type)))
}

/** @param {string} [status] */
function ticks(status) {
  const [mark, title] = {queued: ["…", t("Not sent yet")], sent: ["✓", t("Sent##message")], delivered: ["✓✓", t("Delivered##message")], read: ["✓✓", t("Read##message")]}[status ?? ""] ?? []
  return mark && h("span", {class: `ticks ${status}`, title, role: "img", "aria-label": title}, mark)
}

/** @param {Inbox.Item} item */
const failure = item => (item.reason === "cancelled" ? t("It was withdrawn, or a person took the chat first.") : whyFailed(item))
