// Data as it loads, and lists that the page's own parameters filter and page.

import {ApiError, getAll, getPage} from "../lib/api.js"
import {explain} from "../lib/errors.js"
import {useLive} from "../lib/hooks.js"
import {t} from "../lib/i18n.js"
import {here, hereWith} from "../lib/links.js"
import {nudge} from "../lib/live.js"
import {h} from "../lib/preact.js"
import {button} from "./actions.js"
import {empty, notice, select} from "./basics.js"

/**
 * Draws what useLive gave: a placeholder at first, and an error above the last data.
 * @template T @param {import("../lib/hooks.js").Loaded<T>} state @param {(data: T) => Content} draw @returns {Content}
 */
export function loaded({data, error}, draw) {
  if (data === undefined && !error) return h("div", {class: "loading", role: "status", "aria-label": t("Loading")}, h("i", ""), h("i", ""), h("i", ""))
  if (error instanceof ApiError && error.status === 404) return h("div", "problem", empty(t("Not found"), t("It may have expired, or the link may be wrong.")))
  return [
    Boolean(error) && h("div", "problem", notice("bad", h("span", "", explain(error)), button(t("Try again"), nudge))),
    data !== undefined && draw(data),
  ]
}

/** The page of a list that the address asks for. @param {string} path @param {{paused?: boolean}} [options] */
export function useList(path, options) {
  const {query} = here()
  return useLive(() => getPage(path, {...Object.fromEntries(query), limit: 50}), [path, String(query)], options)
}

/**
 * @template T @param {import("../lib/hooks.js").Loaded<Api.Page<T>>} list from useList
 * @param {Content} none what an empty list says when nothing is filtered @param {(items: T[]) => Content} draw
 */
export function paged(list, none, draw) {
  const {query} = here()
  return loaded(list, page => [
    page.items.length ? draw(page.items)
      : page.next ? empty(t("Nothing among the latest"), t("There may be older ones."))
      : query.size ? empty(t("Nothing matches"), t("Change or clear the filters.")) : none,
    h("nav", {class: "actions", "aria-label": t("Pages")},
      query.has("cursor") && h("a", {class: "button", href: hereWith({})}, t("Newest")),
      page.next && h("a", {class: "button", href: hereWith({cursor: page.next})}, t("Older"))),
  ])
}

/** @param {string} name @returns {(value: string) => unknown} */
const setFilter = name => value => location.assign(hereWith({[name]: value}))

/** A filter by one of some values. @param {string} name @param {string} all the label for no filter @param {[string, string][]} options values and labels */
export function choice(name, all, options) {
  const value = here().query.get(name) ?? ""
  const known = new Map([["", all], ...options])
  if (!known.has(value)) known.set(value, value)
  return select({name, value, "aria-label": all, onChange: change => setFilter(name)(change.currentTarget.value)}, [...known])
}

/** A filter by a text. @param {string} name @param {string} placeholder */
export function search(name, placeholder, apply = setFilter(name)) {
  const defaultValue = here().query.get(name) ?? ""
  // Going back changes the address under a field that was typed in.
  const ref = (/** @type {HTMLInputElement | null} */ input) => {
    if (input && input !== document.activeElement) input.value = defaultValue
  }
  return h("input", {type: "search", name, placeholder, "aria-label": placeholder, defaultValue, ref, onChange: change => apply(change.currentTarget.value.trim())})
}

/** The bar of a list's filters. It adds one by number when there are several. @param {{children?: Content}} props */
export function Filters({children}) {
  const {data = []} = useLive(() => getAll("instances"), []) // the list below shows any error
  const byNumber = data.length > 1 || here().query.has("instance")
  return h("div", {class: "filters", role: "search"}, children, byNumber && choice("instance", t("All numbers"), data.map(({name}) => [name, name])))
}
