// @ts-nocheck
import {at, get, getAll, parse, send} from "../lib/api.js"
import {h} from "../lib/dom.js"
import {address, count, counted, duration} from "../lib/format.js"
import {hereWith, linkTo} from "../lib/links.js"
import {ask, button} from "../parts/actions.js"
import {badge, empty, facts, heading, json, link, notice, section, when} from "../parts/basics.js"
import {answer, deliveryTable} from "../parts/tables.js"
import {choice, filters, pagedList, search, view} from "../parts/view.js"

/** @param {object} which */
async function replay(which) {
  const {retried} = await send("POST", "deliveries/retry", which)
  return `Trying ${counted(retried, "delivery", "deliveries")} again`
}

/** @param {PageContext} context */
export function deliveriesPage(context) {
  const mayReplay = context.status.can.includes("webhooks")
  /** @type {Set<string>} */
  const chosen = new Set()
  const replayChosen = button("Replay selected", async () => {
    const outcome = await replay({ids: [...chosen]})
    chosen.clear()
    for (const box of list.querySelectorAll("input")) box.checked = false
    replayChosen.disabled = true
    return outcome
  }, "primary")
  replayChosen.disabled = true

  /** @param {Api.Delivery} delivery */
  const checkbox = ({id, type}) => h("input", {type: "checkbox", checked: chosen.has(id), "aria-label": `Select ${type}`, onchange() {
    if (!chosen.delete(id)) chosen.add(id)
    replayChosen.disabled = !chosen.size
  }})
  const list = pagedList(context, {
    path: "deliveries", none: ["No deliveries yet", "Endpoints go under webhooks in flows.yaml."], paused: () => chosen.size > 0,
    draw: (/** @type {Api.Delivery[]} */ items) => (mayReplay ? deliveryTable(items, {name: "", cell: checkbox}) : deliveryTable(items)),
  })
  return [
    heading("Deliveries", "Webhooks on their way to your endpoints, and past it.", mayReplay && replayChosen),
    mayReplay && view(context.signal, async () => (await getAll("webhooks")).map(outward), webhooks => webhooks.length > 0 && h("div", "grid", webhooks.map(endpointCard))),
    filters(context, search(context, "endpoint", "Endpoint"), choice(context, "status", "Any status", ["pending", "dead", "delivered"])),
    list,
  ]
}

/** An endpoint less its secrets, of which the path of its URL may be one. @param {Api.Webhook} webhook @returns {Api.Webhook} */
const outward = ({name, url, format, queue}) => ({name, url: URL.canParse(url) ? new URL(url).origin : "", format, queue})

/** @param {Api.Webhook} webhook */
function endpointCard({name, url, format, queue}) {
  const replayDead = () => ask(
    {title: `Replay to ${name}?`, content: h("p", "", `${counted(queue.dead, "dead delivery", "dead deliveries")} will be sent again, under the same ids.`), verb: "Replay"},
    () => replay({endpoint: name, status: "dead"}))
  const troubled = queue.paused || queue.down
  return h("article", {class: "card padded stack", "data-key": name},
    h("div", "spread", h("h3", "", link(hereWith({endpoint: name}), name)), troubled && badge(queue.paused ? "paused" : "down")),
    h("p", "muted code", `${url} · ${format ?? "native"}`),
    h("div", "tallies", Object.entries({pending: queue.pending, dead: queue.dead, delivered: queue.delivered}).map(([status, value]) =>
      link(hereWith({endpoint: name, status}), h("strong", status === "dead" && value ? "error" : "", count(value)), status))),
    (troubled || queue.pending + queue.dead > 0) && [
      queue.last_error && h("p", "error", queue.last_error),
      h("div", "actions foot", (troubled || queue.pending > 0) && button("Try now", () => replay({endpoint: name, status: "pending"})),
        queue.dead > 0 && button("Replay the dead", replayDead)),
    ])
}

/** @param {PageContext} context */
export const deliveryPage = ({id, query, signal, status}) =>
  view(signal, () => get(at`deliveries/${id}`, {instance: query.get("instance")}), (/** @type {Api.Delivery} */ delivery) => [
    heading([delivery.type, badge(delivery.status)], `A delivery to ${delivery.endpoint}`,
      status.can.includes("webhooks") && button(delivery.status === "pending" ? "Try now" : "Replay", () => replay({id, instance: delivery.instance}), "primary")),
    delivery.reason && notice("bad", `It was given up: ${delivery.reason}`),
    h("div", "split",
      section("Request", h("div", "card padded stack", facts({
        "webhook-id": h("span", "code", delivery.webhook_id), Queued: when(delivery.queued_at), Number: delivery.instance,
        "Next attempt": delivery.next_attempt && when(delivery.next_attempt),
        Event: delivery.event_id && link(linkTo("events", delivery.event_id, delivery.instance), delivery.event_id),
        Chat: delivery.chat && link(linkTo("chats", delivery.chat, delivery.instance), address(delivery.chat)),
      }), delivery.body && body(delivery.body))),
      section(counted(delivery.attempt_count, "attempt"), delivery.attempts?.toReversed().map(attemptCard) ?? empty("Not tried yet", "It waits its turn."))),
  ])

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
  h("p", "muted", `${attempt.host} · ${attempt.duration_ms ? duration(attempt.duration_ms * 1000) : "under 1 ms"}`),
  attempt.response && body(attempt.response))
