import {ApiError, get, getAll, getPage} from "../lib/api.js"
import {explain} from "../lib/errors.js"
import {address, count, sum} from "../lib/format.js"
import {useLive} from "../lib/hooks.js"
import {plural, rich, t} from "../lib/i18n.js"
import {h} from "../lib/preact.js"
import {empty, heading, link, notice, section, table, when} from "../parts/basics.js"
import {chart} from "../parts/chart.js"
import {icon} from "../parts/icons.js"
import {loaded} from "../parts/lists.js"
import {standing, statusBadge, statusWord, trouble} from "../parts/status.js"
import {eventTable, runTable} from "../parts/tables.js"
import {failedLately, useFailedLately} from "./queue.js"

const mostNumbers = 8

/** @param {PageProps} props */
export function Overview({status}) {
  const seesWebhooks = status.can.includes("webhooks")
  const figures = useLive(() => Promise.all([get("activity"), getAll("instances"), seesWebhooks ? getAll("webhooks") : []]), [seesWebhooks])
  // These fail while a node is away, and the figures above do not.
  const dead = useLive(() => getPage("deliveries", {status: "dead", limit: 100}), [])
  const failedSends = useFailedLately("")
  const failedRuns = useLive(() => get("runs", {status: "failed", limit: 5}), [])
  const events = useLive(() => get("events", {limit: 8}), [])
  const unknown = dead.error ?? failedSends.error ?? failedRuns.error
  return [
    heading(t("Overview"), rich("Running since {time}", {time: when(status.started_at, {seconds: false})})),
    loaded(figures, ([activity, instances, webhooks]) => [
      attention([...troubledNumbers(instances), ...troubledWork(webhooks, failedSends.data?.total ?? 0, dead.data)]),
      Boolean(unknown) && !(unknown instanceof ApiError && unknown.unanswered) && notice("warn", t("Some failures may be missing here."), " ", explain(unknown)),
      charts(activity.items, instances, webhooks),
      numbers(instances),
    ]),
    failedRuns.data?.items.length > 0 && section(t("Failed runs"), runTable(failedRuns.data.items)),
    section(t("Latest events"), loaded(events, ({items}) => (items.length ? eventTable(items) : empty(t("No events yet"), t("They come once a number is linked."))))),
  ]
}

/** @typedef {[href: string, what: Content]} Concern */

/** @param {Concern[]} concerns */
const attention = concerns => concerns.length > 0 && section(t("Needs attention"),
  h("ul", "card attention", concerns.map(([href, what]) => h("li", "", link(href, icon("alert"), h("span", "", what))))))

/** @param {Api.Instance[]} instances @returns {Concern[]} */
function troubledNumbers(instances) {
  const troubled = instances.filter(each => each.paused || !["connected", "connecting", "pairing", "unpaired"].includes(standing(each)))
  /** @type {Concern[]} */
  const concerns = troubled.slice(0, mostNumbers).map(each => ["#/numbers", [h("strong", "", `${each.name}: ${statusWord(standing(each))}. `), trouble(each)]])
  if (troubled.length > mostNumbers) concerns.push(["#/numbers", t("{n} more", {n: troubled.length - mostNumbers})])
  return concerns
}

/** @param {Api.Webhook[]} webhooks @param {number} failedSends @param {Api.Page<Api.Delivery>} [deadPage] @returns {Concern[]} */
function troubledWork(webhooks, failedSends, deadPage) {
  // Not every token may list endpoints, and one that was deleted leaves its dead behind.
  const listed = deadPage?.items.length ?? 0
  const dead = Math.max(sum(webhooks, each => each.queue.dead), listed)
  /** @type {Concern[]} */
  const concerns = []
  if (failedSends) concerns.push(["#/queue?status=failed", failedLately(failedSends)])
  if (dead) {
    concerns.push(["#/deliveries?status=dead", dead === listed && deadPage?.next ? t("At least {n} deliveries are dead, and wait for a replay.", {n: dead})
      : plural(dead, "{n} delivery is dead, and waits for a replay.", "{n} deliveries are dead, and wait for a replay.")])
  }
  for (const {name, queue} of webhooks.filter(each => each.queue.down || each.queue.paused)) {
    concerns.push(["#/deliveries", [h("strong", "", `${name}: ${statusWord(queue.paused ? "paused" : "down")}. `), plural(queue.pending, "{n} delivery waits.", "{n} deliveries wait.")]])
  }
  return concerns
}

/** @param {Api.Minute[]} minutes @param {Api.Instance[]} instances @param {Api.Webhook[]} webhooks */
const charts = (minutes, instances, webhooks) => h("div", "grid",
  chart(t("Events in the last hour"), sum(minutes, minute => minute.events), minutes, "events"),
  chart(t("Failed runs and webhook attempts"), sum(minutes, minute => minute.failures), minutes, "failures"),
  chart(t("Waiting now"), sum(instances, each => each.backlog + each.queued) + sum(webhooks, each => each.queue.pending), minutes, "backlog"))

/** @param {Api.Instance[]} instances */
function numbers(instances) {
  const troubledFirst = instances.toSorted((a, b) => Number(standing(a) === "connected") - Number(standing(b) === "connected"))
  return section(instances.length > mostNumbers ? `${t("Numbers")} (${t("{i} of {n}", {i: mostNumbers, n: count(instances.length)})})` : t("Numbers"),
    !instances.length ? empty(t("No numbers yet"), link("#/numbers", t("Add the first"))) : table([
      {name: t("Name"), class: "name", cell: each => link("#/numbers", each.name)},
      {name: t("Status"), cell: each => statusBadge(standing(each))},
      {name: t("Phone"), cell: each => address(each.phone)},
      {name: "", class: "wide muted", cell: each => each.profile_name},
      {name: t("Events waiting"), class: "minor figure", cell: each => count(each.backlog)},
      {name: t("Sends queued"), class: "minor figure", cell: each => count(each.queued)},
    ], troubledFirst.slice(0, mostNumbers)))
}
