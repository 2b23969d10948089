import {at, get, getAll, parse, send} from "../lib/api.js"
import {plainly} from "../lib/errors.js"
import {count, duration} from "../lib/format.js"
import {useLive} from "../lib/hooks.js"
import {plural, t} from "../lib/i18n.js"
import {hereWith, linkTo, linkToChat} from "../lib/links.js"
import {h, useLayoutEffect, useState} from "../lib/preact.js"
import {ask, button} from "../parts/actions.js"
import {empty, facts, heading, json, link, notice, section, when} from "../parts/basics.js"
import {choice, Filters, loaded, paged, search, useList} from "../parts/lists.js"
import {cause, statusBadge, statusOptions, statusWord, whyDead} from "../parts/status.js"
import {answer, chatOf, deliveryTable} from "../parts/tables.js"

/** Asks, replays, and says how many that were. @param {Content} covers @param {object} which @param {() => void} [then] */
const replay = (covers, which, then) => ask({title: t("Replay?"), verb: t("Replay"), content: covers}, async () => {
  const {retried} = await send("POST", "deliveries/retry", which)
  then?.()
  return plural(retried, "{n} delivery is being tried again.", "{n} deliveries are being tried again.")
})

/** @param {Api.Delivery[]} deliveries @param {string} instance @param {() => void} [then] */
function replayThese(deliveries, instance, then) {
  const repeats = deliveries.filter(each => each.status === "delivered").length
  replay([
    h("p", "", plural(deliveries.length, "{n} delivery is sent again, under the same id.", "{n} deliveries are sent again, under the same ids.")),
    repeats > 0 && notice("warn", plural(repeats, "{n} was already delivered, and will arrive twice.", "{n} were already delivered, and will arrive twice.")),
  ], {ids: deliveries.map(each => each.id), instance}, then)
}

/** @param {PageProps} props */
export function Deliveries({query, status}) {
  const mayReplay = status.can.includes("webhooks")
  const instance = query.get("instance") ?? ""
  const list = useList("deliveries")
  const endpoints = useLive(async () => (mayReplay ? getAll("webhooks", {instance}) : []), [mayReplay, instance])
  // The list goes on moving, so a ticked row may leave the page and still be chosen.
  const [chosen, setChosen] = useState(/** @type {Api.Delivery[]} */ ([]))
  const clear = () => setChosen([])
  useLayoutEffect(clear, [String(query)])

  /** @param {Api.Delivery} delivery */
  function checkbox(delivery) {
    const others = chosen.filter(each => each.id !== delivery.id), checked = others.length < chosen.length
    return h("input", {type: "checkbox", checked, "aria-label": t("Select {type}", {type: delivery.type}), onChange: () => setChosen(checked ? others : [...others, delivery])})
  }
  const asTheyStand = () => chosen.map(each => list.data?.items.find(shown => shown.id === each.id) ?? each)
  return [
    heading(t("Deliveries"), t("Webhooks on their way to your endpoints, and past it."), mayReplay && chosen.length > 0 && [
      button(t("Clear the selection"), clear),
      button(t("Replay {n} selected", {n: chosen.length}), () => replayThese(asTheyStand(), instance, clear), "primary"),
    ]),
    h(Filters, {}, search("endpoint", t("Endpoint")), choice("status", t("Any status"), statusOptions("pending", "dead", "delivered"))),
    loaded(endpoints, webhooks => webhooks.length > 0 && h("div", "grid", webhooks.map(each => endpointCard(each, instance)))),
    paged(list, empty(t("No deliveries yet"), t("Endpoints go under webhooks in flows.yaml.")),
      items => (mayReplay ? deliveryTable(items, {name: "", cell: checkbox}) : deliveryTable(items))),
  ]
}

/** @param {Api.Webhook} webhook @param {string} instance the number that the page is filtered by */
function endpointCard({name, url, format, queue}, instance) {
  /** @param {"pending" | "dead"} status */
  const replayAll = status => replay([
    h("p", "", plural(queue[status], "{n} delivery is sent again, under the same id.", "{n} deliveries are sent again, under the same ids.")),
    facts([t("Endpoint"), name], [t("Status"), statusBadge(status)], [t("Number"), instance || t("All numbers")]),
  ], {endpoint: name, status, instance})
  const troubled = queue.paused || queue.down
  const origin = URL.canParse(url) ? `${new URL(url).protocol}//${new URL(url).host}` : "" // the rest may be a secret
  return h("article", {key: name, class: "card padded stack", "data-key": name},
    h("div", "spread", h("h3", "", link(hereWith({endpoint: name}), name)), troubled && statusBadge(queue.paused ? "paused" : "down")),
    h("p", "muted code", `${origin} · ${format ?? "native"}`),
    h("div", "tallies", Object.entries({pending: queue.pending, dead: queue.dead, delivered: queue.delivered_total}).map(([status, value]) =>
      link(hereWith({endpoint: name, status}), h("strong", status === "dead" && value ? "error" : "", count(value)), statusWord(status)))),
    (troubled || queue.pending + queue.dead > 0) && [
      queue.last_error && h("p", {class: "error", title: queue.last_error}, cause(queue.last_error)),
      h("div", "actions foot", (troubled || queue.pending > 0) && button(t("Try now"), () => replayAll("pending")),
        queue.dead > 0 && button(t("Replay the dead"), () => replayAll("dead"))),
    ])
}

/** @param {PageProps} props */
export function DeliveryPage({id, query, status}) {
  const instance = query.get("instance")
  return loaded(useLive(() => get(at`deliveries/${id}`, {instance}), [instance]), (/** @type {Api.Delivery} */ delivery) => [
    heading([delivery.type, statusBadge(delivery.status)], t("A delivery to {endpoint}", {endpoint: delivery.endpoint}),
      status.can.includes("webhooks") && button(delivery.status === "pending" ? t("Try now") : t("Replay"), () => replayThese([delivery], delivery.instance), "primary")),
    delivery.reason && notice("bad", whyDead(delivery.reason)),
    h("div", "split",
      section(t("Request"), h("div", "card padded stack", facts(
        ["webhook-id", h("span", "code", delivery.webhook_id)], [t("Queued##at"), when(delivery.queued_at)], [t("Number"), delivery.instance],
        [t("Next attempt"), delivery.next_attempt && when(delivery.next_attempt)],
        [t("Event"), delivery.event_id && link(linkTo("events", delivery.event_id, delivery.instance), delivery.event_id)],
        [t("Chat"), delivery.chat && link(linkToChat(delivery.chat, delivery.instance), chatOf(delivery))],
      ), delivery.body && body(delivery.body))),
      section(plural(delivery.attempt_count, "{n} attempt", "{n} attempts"),
        delivery.attempts?.toReversed().map(attemptCard) ?? empty(t("Not tried yet"), t("It waits its turn.")))),
  ])
}

/** @param {string} text */
function body(text) {
  try {
    return json(parse(text))
  } catch {
    return h("pre", "json", text)
  }
}

/** @param {Api.Attempt} attempt */
const attemptCard = attempt => h("div", "card padded stack",
  h("div", "spread", h("strong", attempt.status && attempt.status < 300 ? "fine" : "error", answer(attempt)), h("span", "muted", when(attempt.time))),
  h("p", "muted", `${attempt.host} · ${attempt.duration_ms ? duration(attempt.duration_ms * 1000) : "< 1 ms"}`),
  attempt.error && plainly(attempt.error) !== attempt.error && h("p", "muted code", attempt.error),
  attempt.response && body(attempt.response))
