// Where things are in the console.

import {at, withQuery} from "./api.js"

/** @param {string} page @param {string} id @param {string} instance */
export const linkTo = (page, id, instance) => withQuery(at`#/${page}/${id}`, {instance})

/** @param {string} chat its id, or a phone @param {string} instance */
export const linkToChat = (chat, instance) => linkTo("inbox", chat, instance)

/** The address, as #/page/id?query. */
export function here() {
  const [path, search] = location.hash.slice("#/".length).split(/\?(.*)/)
  const [page, id = ""] = path.split(/\/(.*)/)
  return {path, page, id: decoded(id), query: new URLSearchParams(search)}
}

/** Unlike decodeURIComponent, this takes a stray % as itself. @param {string} text */
const decoded = text => new URLSearchParams(`id=${text.replace(/[+&]/g, encodeURIComponent)}`).get("id") ?? ""

/** This page with other parameters, from the start of its list unless a cursor is among them. @param {import("./api.js").Query} changes */
export function hereWith(changes) {
  const {path, query} = here()
  return withQuery(`#/${path}`, {...Object.fromEntries(query), cursor: "", ...changes})
}
