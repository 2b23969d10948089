// @ts-nocheck
import {at, send, withQuery} from "../lib/api.js"
import {h} from "../lib/dom.js"
import {address} from "../lib/format.js"
import {linkTo} from "../lib/links.js"
import {ask, button} from "../parts/actions.js"
import {heading, link, table, when} from "../parts/basics.js"
import {filters, pagedList} from "../parts/view.js"

/** @param {PageContext} context */
export const queuePage = context => [
  heading("Send queue", "Messages that wait for a connection, for the pace, or for their turn."),
  filters(context),
  pagedList(context, {path: "messages", none: ["Nothing is waiting", "Every message has left."], draw: (/** @type {Api.Queued[]} */ messages) => table([
    {name: "Queued", class: "muted", cell: message => when(message.created_at)},
    {name: "To", class: "name", cell: message => link(linkTo("chats", message.chat.id, message.instance), address(message.chat.id))},
    {name: "Number", class: "minor", cell: message => message.instance},
    {name: "From", class: "minor", cell: message => [message.origin, message.batch && ` · ${message.batch}`]},
    {name: "Message", class: "wide", cell: message => message.text ?? message.type},
    {name: "", cell: message => context.status.can.includes("send") && button("Withdraw", () => withdraw(message), "small")},
  ], messages)}),
]

/** @param {Api.Queued} message */
function withdraw({id, instance, chat, batch}) {
  const content = [
    h("p", "", `The message to ${address(chat.id)} is cancelled, or deleted for everyone if it has just left.`),
    batch && h("label", "", h("input", {type: "checkbox", name: "all"}), ` Cancel all that is left of the batch ${batch} instead`),
  ]
  ask({title: "Withdraw this message?", content, verb: "Withdraw", danger: true}, ({all}) =>
    send("DELETE", all ? withQuery("messages", {instance, batch}) : withQuery(at`messages/${id}`, {instance})))
}
