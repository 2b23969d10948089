import {ApiError, at, get, send, withQuery} from "../lib/api.js"
import {plainly} from "../lib/errors.js"
import {duration} from "../lib/format.js"
import {useLive} from "../lib/hooks.js"
import {t} from "../lib/i18n.js"
import {linkTo, linkToChat} from "../lib/links.js"
import {h} from "../lib/preact.js"
import {ask, button} from "../parts/actions.js"
import {empty, facts, heading, link, notice, section, when} from "../parts/basics.js"
import {ChatFilter} from "../parts/chat-filter.js"
import {gist} from "../parts/gist.js"
import {choice, Filters, loaded, paged, search, useList} from "../parts/lists.js"
import {picture} from "../parts/picture.js"
import {statusBadge, statusOptions} from "../parts/status.js"
import {chatOf, runTable, skipList} from "../parts/tables.js"

export const Runs = () => [
  heading(t("Runs"), t("Each time that a flow took an event.")),
  h(Filters, {}, h(ChatFilter, {}), search("flow", t("Flow")), choice("status", t("Any status"), statusOptions("running", "waiting", "done", "stopped", "failed"))),
  paged(useList("runs"), empty(t("No runs yet"), t("Open an event to see why no flow took it.")), runTable),
]

/** For what a run can outlive. @param {unknown} error */
function unlessExpired(error) {
  if (error instanceof ApiError && (error.status === 404 || error.status === 410)) return null
  throw error
}

/** A run with its flow and its event's trace. @param {string} id @param {string | null} instance */
export async function loadRun(id, instance) {
  /** @type {Api.Run} */
  const run = await get(at`runs/${id}`, {instance})
  /** @type {[Api.Outline | null, Api.EventTrace | null]} */
  const [outline, trace] = await Promise.all([
    get(at`runs/${id}/flow`, {instance: run.instance}).catch(unlessExpired), get(at`events/${run.event_id}`, {instance: run.instance}).catch(unlessExpired),
  ])
  return {run, outline, trace}
}

/** @param {PageProps} props */
export function RunPage({id, query, status}) {
  const instance = query.get("instance")
  return loaded(useLive(() => loadRun(id, instance), [instance]), ({run, outline, trace}) => [
    heading([run.flow, statusBadge(run.status)], t("A run. Open a step for its input and result."),
      run.status === "failed" && status.can.includes("events") && button(t("Retry"), () => retry(run), "primary"),
      run.status === "waiting" && status.can.includes("events") && button(t("Cancel the run"), () => cancel(run), "danger")),
    run.error && notice("bad", plainly(run.error)),
    run.stopped_by && notice("", t("It ended early: {why}", {why: run.stopped_by})),
    !outline && notice("", t("The flow has changed since, and that version is no longer kept. Only the steps that ran are shown.")),
    h("div", "split",
      section(t("The path taken"), h("div", "card padded", picture(outline ?? {name: run.flow, on: [run.event_type]}, run, run.event && gist(run.event)))),
      h("div", "stack", about(run), trace && siblings(run, trace))),
  ])
}

/** @param {Api.Run} run */
const retry = ({id, instance}) => ask({
  title: t("Retry this run?"), verb: t("Retry"), content: h("p", "", t("It goes on from the step that failed. The steps before that are not done again.")),
}, () => send("POST", withQuery(at`runs/${id}/retry`, {instance})).then(() => t("The run goes on from the step that failed.")))

/** @param {Api.Run} run */
const cancel = ({id, instance}) => ask({
  title: t("Cancel the run"), verb: t("Cancel the run"), danger: true, content: h("p", "", t("It stops waiting, and its remaining steps are never done.")),
}, () => send("DELETE", withQuery(at`runs/${id}`, {instance})))

/** @param {Api.Run} run */
const about = run => section(t("About"), h("div", "card padded", facts(
  [t("Started"), when(run.started_at)], [t("Took"), run.duration_us && duration(run.duration_us)], [t("Number"), run.instance],
  [t("Event"), link(linkTo("events", run.event_id, run.instance), run.event_type)],
  [t("Chat"), run.chat && link(linkToChat(run.chat, run.instance), chatOf(run))], ["Id", h("span", "code", run.id)])))

/** @param {Api.Run} run @param {Api.EventTrace} trace */
function siblings(run, {runs, skipped}) {
  const rest = runs.filter(other => other.id !== run.id)
  return [
    rest.length > 0 && section(t("Other flows that ran"), h("div", "card padded stack", rest.map(other =>
      h("div", "spread", link(linkTo("runs", other.id, other.instance), other.flow), statusBadge(other.status))))),
    skipped.length > 0 && section(t("Flows that did not, and why"), skipList(skipped)),
  ]
}
