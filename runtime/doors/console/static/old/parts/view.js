// @ts-nocheck
// Parts of a page that load their data and keep it current.

import {ApiError, getAll, getPage} from "../lib/api.js"
import {h, redraw} from "../lib/dom.js"
import {hereWith} from "../lib/links.js"
import {onChange} from "../lib/live.js"
import {button, explain} from "./actions.js"
import {empty, notice, select} from "./basics.js"

/**
 * Shows what load gives, and again whenever that changes. When loading fails, what was shown stays, under the error.
 * @template T
 * @param {AbortSignal} signal @param {() => Promise<T>} load @param {(data: T) => Content} draw
 * @param {() => boolean} [paused]
 */
export function view(signal, load, draw, paused = () => false) {
  const problem = h("div", "problem")
  const body = h("div", "stack", h("div", {class: "loading", role: "status", "aria-label": "Loading"}, h("i"), h("i"), h("i")))
  let shown = "", failure = "", loading = false, stale = false

  async function refresh() {
    stale = loading
    if (loading || signal.aborted || shown && paused()) return
    loading = true
    try {
      const data = await load()
      const version = JSON.stringify(data)
      // Not from under a pointer that is down, or the click would be lost.
      if (version !== shown && !body.matches(":active")) {
        redraw(body, draw(data))
        shown = version
      }
      failure = ""
      redraw(problem)
    } catch (error) {
      if (!shown) redraw(body)
      if (failure !== explain(error)) redraw(problem, describe(error))
      failure = explain(error)
    }
    loading = false
    if (stale) refresh()
  }

  /** @param {unknown} error */
  function describe(error) {
    const status = error instanceof ApiError ? error.status : -1
    if (status === 404) return empty("Not found", `${explain(error)}. It may have expired.`)
    return !(status === 0 && shown) && notice("bad", h("span", "", explain(error)), button("Try again", refresh))
  }

  refresh()
  onChange(refresh, signal)
  return h("div", "view", problem, body)
}

/**
 * A list that the page's own parameters filter and page.
 * @template T
 * @param {PageContext} context
 * @param {{path: string, none: [string, Content], draw: (items: T[]) => Content, paused?: () => boolean}} list
 */
export function pagedList({query, signal}, {path, none, draw, paused}) {
  return view(signal, () => getPage(path, {...Object.fromEntries(query), limit: 50}), page => [
    page.items.length ? draw(page.items)
      : page.next ? empty("Nothing among the latest", "There may be older ones.")
      : query.size ? empty("Nothing matches", "Change or clear the filters.") : empty(...none),
    h("nav", {class: "actions", "aria-label": "Pages"},
      query.has("cursor") && h("a", {class: "button", href: hereWith({})}, "Newest"),
      page.next && h("a", {class: "button", href: hereWith({cursor: page.next})}, "Older")),
  ], paused)
}

/** @param {Event & {target: HTMLInputElement}} change */
function applyFilter({target}) {
  location.hash = hereWith({[target.name]: target.value.trim()})
}

/** @param {PageContext} context @param {string} name @param {string} all @param {string[]} values */
export function choice({query}, name, all, values) {
  const options = [...new Set(["", ...values, query.get(name) ?? ""])]
  return select({name, "aria-label": name, onchange: applyFilter}, options.map(value => [value, value || all]), query.get(name))
}

/** @param {PageContext} context @param {string} name @param {string} placeholder */
export const search = ({query}, name, placeholder) =>
  h("input", {type: "search", name, placeholder, "aria-label": placeholder, value: query.get(name) ?? "", onchange: applyFilter})

/** The bar of a list's filters. It adds one by number when there are several. @param {PageContext} context @param {Content[]} controls */
export function filters(context, ...controls) {
  const bar = h("div", {class: "filters", role: "search"}, controls)
  getAll("instances").then(instances => {
    if (instances.length > 1) bar.append(choice(context, "instance", "All numbers", instances.map(each => each.name)))
  }, () => {}) // the list below shows the error
  return bar
}
