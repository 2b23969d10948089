// @ts-nocheck
import {ApiError, at, get, send, withQuery} from "../lib/api.js"
import {h} from "../lib/dom.js"
import {address, duration, gist} from "../lib/format.js"
import {linkTo} from "../lib/links.js"
import {button} from "../parts/actions.js"
import {badge, empty, facts, heading, link, notice, section, when} from "../parts/basics.js"
import {picture} from "../parts/picture.js"
import {runTable} from "../parts/tables.js"
import {choice, filters, pagedList, search, view} from "../parts/view.js"
import {skipList} from "./events.js"

/** @param {PageContext} context */
export const runsPage = context => [
  heading("Runs", "Each time that a flow took an event."),
  filters(context, search(context, "chat", "Phone or chat id"), search(context, "flow", "Flow"),
    choice(context, "status", "Any status", ["running", "waiting", "done", "stopped", "failed"])),
  pagedList(context, {path: "runs", none: ["No runs yet", "Open an event to see why no flow took it."], draw: runTable}),
]

/** @param {PageContext} context */
export const flowsPage = ({signal}) => [
  heading("Flows", "What runs now, in the order of the files."),
  view(signal, () => get("flows"), (/** @type {Api.Page<Api.Outline>} */ {items}) =>
    (!items.length ? empty("No flows yet", "Add one to flows.yaml, and it shows here when you save.") : h("div", "grid roomy", items.map(flow =>
      h("article", "card padded stack", h("div", "spread", h("h3", "", flow.name), link(withQuery("#/runs", {flow: flow.name}), "Its runs")), picture(flow)))))),
]

/** For what a run can outlive. @param {unknown} error */
function unlessExpired(error) {
  if (error instanceof ApiError && (error.status === 404 || error.status === 410)) return null
  throw error
}

/** @param {PageContext} context */
export function runPage({id, query, signal, status}) {
  const within = {instance: query.get("instance")}
  /** @type {Api.Outline | null | undefined} */
  let outline
  async function load() {
    /** @type {Api.Run} */
    const run = await get(at`runs/${id}`, within)
    if (outline === undefined) outline = await get(at`runs/${id}/flow`, within).catch(unlessExpired)
    /** @type {Api.EventTrace | null} */
    const others = await get(at`events/${run.event_id}`, {instance: run.instance}).catch(unlessExpired)
    return {run, others}
  }
  const retry = () => send("POST", withQuery(at`runs/${id}/retry`, within)).then(() => "Going on from the step that failed")
  return view(signal, load, ({run, others}) => [
    heading([run.flow, badge(run.status)], "A run. Open a step for its input and result.",
      run.status === "failed" && status.can.includes("events") && button("Retry", retry, "primary")),
    run.error && notice("bad", run.error),
    run.stopped_by && notice("", `It ended early: ${run.stopped_by}`),
    !outline && notice("", "The flow has changed since, and that version is no longer kept. Only the steps that ran are shown."),
    h("div", "split",
      section("The path taken", h("div", "card padded", picture(outline ?? {name: run.flow, on: [run.event_type]}, run, run.event && gist(run.event)))),
      h("div", "stack", about(run), others && siblings(run, others))),
  ])
}

/** @param {Api.Run} run */
const about = run => section("About", h("div", "card padded", facts({
  Started: when(run.started_at), Took: run.duration_us && duration(run.duration_us), Number: run.instance,
  Event: link(linkTo("events", run.event_id, run.instance), run.event_type),
  Chat: run.chat && link(linkTo("chats", run.chat, run.instance), address(run.chat)), Id: h("span", "code", run.id),
})))

/** @param {Api.Run} run @param {Api.EventTrace} trace */
function siblings(run, {runs, skipped}) {
  const rest = runs.filter(other => other.id !== run.id)
  return [
    rest.length > 0 && section("Other flows that ran", h("div", "card padded stack", rest.map(other =>
      h("div", "spread", link(linkTo("runs", other.id, other.instance), other.flow), badge(other.status))))),
    skipped.length > 0 && section("Flows that did not, and why", skipList(skipped)),
  ]
}
