// @ts-nocheck
// Where things are in the console.

import {at, withQuery} from "./api.js"

/** @param {"events" | "runs" | "deliveries" | "chats"} kind @param {string} id @param {string} instance */
export const linkTo = (kind, id, instance) => withQuery(at`#/${kind}/${id}`, {instance})

export function here() {
  const [path, search] = location.hash.slice("#/".length).split(/\?(.*)/)
  return {path, query: new URLSearchParams(search)}
}

/** This page with other parameters, from the start of its list unless a cursor is among them. @param {import("./api.js").Query} changes */
export function hereWith(changes) {
  const {path, query} = here()
  return withQuery(`#/${path}`, {...Object.fromEntries(query), cursor: "", ...changes})
}
