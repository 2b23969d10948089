// What each kind of message holds.

import {moment} from "../lib/format.js"
import {locale, plural, t} from "../lib/i18n.js"
import {h} from "../lib/preact.js"
import {facts} from "../parts/basics.js"
import {icon} from "../parts/icons.js"
import {Attachment, fileKinds} from "./media.js"
import {labelOf} from "./words.js"

/** @param {Inbox.Item} item @returns {Content} */
export function contentOf({message, text, transcript, votes = [], instance}) {
  const {type, media, ad, location, contact, poll, button_reply, interactive, order, product, payment, event} = message
  const parts = [
    ad && card(t("From an ad"), ad.title, ad.text, outside(ad.url)),
    message.view_once && h("em", "muted", media ? t("To be viewed once") : t("To be viewed once, and only on the phone.")),
    (media || fileKinds.includes(type)) && h(Attachment, {media: media ?? {}, type, instance}),
    interactive?.title && h("strong", "", interactive.title),
    (text || button_reply?.text) && !poll && words(text || button_reply?.text),
    transcript && h("p", {class: "transcript", dir: "auto"}, transcript),
    location && place(location),
    contact && cards(contact),
    poll && card(t("Poll"), poll.question, h("ul", "options", poll.options.map(option =>
      h("li", "spread", option, h("span", "muted", votes.filter(vote => vote.options.includes(option)).length))))),
    button_reply?.form && facts(...Object.entries(button_reply.form).map(([name, value]) => fact(name, typeof value === "string" ? value : JSON.stringify(value)))),
    product && goods(product),
    order && card(t("Order"), order.title, order.items?.map(goods), order.note !== text && order.note, facts(
      [t("Items"), order.item_count && plural(order.item_count, "{n} item", "{n} items")], [t("Total"), money(order.total, order.currency)], [t("Reference"), order.id])),
    payment && card(t("Payment"), money(payment.amount, payment.currency), facts(
      [t("To##payment"), payment.name], [t("Key"), payment.key], [t("Code"), payment.code], ["Boleto", payment.boleto]), outside(payment.url)),
    event && card(event.cancelled ? t("Cancelled invitation") : t("Invitation"), event.name, event.description,
      [event.start, event.end].flatMap(time => (time ? moment(time, {seconds: false}) : [])).join(" – "), event.location && place(event.location), outside(event.url)),
    interactive?.footer && h("small", "muted", interactive.footer),
    choices(interactive?.buttons),
    interactive?.cards?.map(panel => card("", panel.title, panel.media && h(Attachment, {media: panel.media, type: "", instance}), panel.text && words(panel.text),
      panel.product && goods(panel.product), panel.footer, choices(panel.buttons))),
  ]
  if (parts.some(Boolean)) return parts
  return h("em", "muted", message.kind === "undecryptable" ? t("This message could not be read yet. It has been asked for again.")
    : type === "unsupported" ? t("Only the phone can show this message ({kind}).", {kind: message.kind}) : labelOf(type))
}

/** @param {string} name @param {Content} value @returns {[string, Content]} */
const fact = (name, value) => [name, value]

const marked = /((?:https?:\/\/|(?<![\w.@])www\.)[^\s<>]*[^\s<>.,;:!?)*_~]|```[^]+?```|(?<![\p{L}\p{N}])(?:\*[^\s*][^*\n]*\*|_[^\s_][^_\n]*_|~[^\s~][^~\n]*~)(?![\p{L}\p{N}]))/u

/** A text with its links, and with WhatsApp's marks applied. */
export const words = (text = "") => h("p", {dir: "auto"}, text.split(marked).map((part, i) => {
  if (i % 2 === 0) return part
  if (part[0] === "h") return outside(part)
  if (part[0] === "w") return outside(`https://${part}`, part)
  if (part[0] === "`") return h("code", "", part.slice(3, -3))
  return h(part[0] === "*" ? "strong" : part[0] === "_" ? "em" : "s", "", part.slice(1, -1))
}))

/** Only an address of the web becomes a link. @param {string} [url] @param {Content} [label] */
const outside = (url, label = url) => (url && /^https?:\/\//i.test(url) ? h("a", {href: url, target: "_blank", rel: "noopener noreferrer"}, label) : label)

/** @param {string} kind @param {Content} title @param {Content[]} lines */
const card = (kind, title, ...lines) =>
  h("div", "inset", kind && h("small", "muted", kind), title && h("strong", "", title), lines.map(line => line && h("div", "", line)))

/** @param {number} [amount] @param {string} [currency] as the sender gave it, so perhaps none that a browser knows */
function money(amount, currency = "") {
  if (!amount) return ""
  return /^[A-Z]{3}$/i.test(currency) ? amount.toLocaleString(locale(), {style: "currency", currency}) : `${currency} ${amount.toLocaleString(locale(), {minimumFractionDigits: 2})}`
}

/** @param {Inbox.Product} product */
const goods = ({name, id, quantity, price, currency, description, url}) =>
  card("", [quantity && `${quantity} × `, name ?? id], description, money(price, currency), outside(url))

/** @param {Inbox.Place} location */
const place = ({latitude, longitude, name, address}) => card(t("Location"), name, address, Boolean(latitude || longitude) &&
  outside(`https://www.openstreetmap.org/?mlat=${latitude}&mlon=${longitude}`, [icon("place"), ` ${latitude.toFixed(5)}, ${longitude.toFixed(5)}`]))

/** Each card's name, phones, mail addresses and firm. @param {{name?: string, vcard?: string}} contact */
function cards({name, vcard = ""}) {
  const all = vcard.replace(/\r?\n[ \t]/g, "").split(/^END:VCARD/im).filter(text => text.trim())
  /** @param {string} text @param {string} fields */
  const values = (text, fields) => [...text.matchAll(new RegExp(`^(?:\\w+\\.)?(?:${fields})(?:;[^:\\n]*)?:(.+)`, "gim"))].map(match => match[1].replace(/\\(.)|;+/g, (_, own) => own ?? " ").trim())
  return (all.length ? all : [""]).map(text => card(t("Contact"), values(text, "FN")[0] ?? name, ...values(text, "TEL|EMAIL|ORG|ADR")))
}

/** @param {Inbox.Choice[]} [buttons] */
const choices = buttons => buttons && h("ul", "options", buttons.map(({text, description, section, url, phone, code}, i) => [
  section && section !== buttons[i - 1]?.section && h("small", "muted", section),
  h("li", "", text, h("small", "muted", description ?? phone ?? code ?? outside(url))),
]))
