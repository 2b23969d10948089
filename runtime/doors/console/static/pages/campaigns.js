import {download} from "../inbox/media.js"
import {at, get, send, withQuery} from "../lib/api.js"
import {count} from "../lib/format.js"
import {useLive} from "../lib/hooks.js"
import {locale, plural, t} from "../lib/i18n.js"
import {linkTo} from "../lib/links.js"
import {h} from "../lib/preact.js"
import {ask, button} from "../parts/actions.js"
import {badge, empty, facts, heading, link, notice, section, table, when} from "../parts/basics.js"
import {loaded} from "../parts/lists.js"
import {newCampaign} from "../parts/new-campaign.js"

/** @param {PageProps} props */
export function Campaigns({query, status}) {
  const instance = query.get("instance") ?? ""
  return [
    heading(t("Campaigns"), t("A message for each row of a spreadsheet."), status.can.includes("send") && button(t("New campaign"), () => newCampaign(instance), "primary")),
    loaded(useLive(() => get("campaigns", {instance}), [instance]), (/** @type {Api.Page<Api.Campaign>} */ {items}) => (items.length ? table([
      {name: t("Name"), class: "name", cell: campaign => link(linkTo("campaigns", campaign.name, instance), campaign.name)},
      {name: t("Status"), cell: standing},
      {name: t("Started##campaign"), class: "muted minor", cell: campaign => when(campaign.created_at)},
      {name: t("Waiting##rows"), class: "figure", cell: campaign => count(campaign.queued)},
      {name: t("Sent##rows"), class: "figure", cell: campaign => count(campaign.sent)},
      {name: t("Replied##rows"), class: "figure minor", cell: campaign => count(campaign.replied)},
      {name: t("Failed##rows"), class: "figure minor", cell: campaign => count(campaign.failed)},
    ], items.map(campaign => ({...campaign, id: campaign.name}))) : empty(t("No campaigns yet")))),
  ]
}

/** @param {Api.Campaign} campaign */
function standing({status}) {
  if (status === "running") return badge(t("running##campaign"), "good")
  if (status === "paused") return badge(t("paused##campaign"), "warn")
  return badge(status === "done" ? t("done##campaign") : t("cancelled##campaign"))
}

/** @param {string} reason */
const whyPaused = reason => ({
  restricted: t("It paused itself, since WhatsApp has restricted the number."),
  banned: t("It paused itself, since WhatsApp has banned the number."),
  logged_out: t("It paused itself, since the number was logged out."),
  failures: t("It paused itself, since most of its last messages failed. The report says why."),
  flow_missing: t("It paused itself, since its flow no longer exists."),
})[reason]

/** @param {PageProps} props */
export function CampaignPage({id, query, status}) {
  const instance = query.get("instance")
  /** @param {string} verb */
  const tell = verb => send("POST", withQuery(at`campaigns/${id}/${verb}`, {instance}))
  return loaded(useLive(() => get(at`campaigns/${id}`, {instance}), [id, instance]), (/** @type {Api.Campaign} */ campaign) => [
    heading([campaign.name, " ", standing(campaign)], link("#/campaigns", t("Campaigns")), status.can.includes("send") && ["running", "paused"].includes(campaign.status) && [
      campaign.status === "paused" ? button(t("Resume##campaign"), () => tell("resume"), "primary") : button(t("Pause##campaign"), () => tell("pause")),
      button(t("Cancel the campaign"), () => ask({
        title: t("Cancel the campaign"), verb: t("Cancel the campaign"), danger: true,
        content: h("p", "", plural(campaign.queued, "{n} row waits, and will never be sent. What has left stays.", "{n} rows wait, and will never be sent. What has left stays.")),
      }, () => tell("cancel")), "danger"),
    ]),
    campaign.reason && notice("bad", whyPaused(campaign.reason)),
    funnel(campaign),
    h("div", "card padded", facts(
      [t("Waiting##rows"), count(campaign.queued)], [t("Failed##rows"), count(campaign.failed)], [t("Opted out##rows"), count(campaign.opted_out)],
      [t("Left out##rows"), count(campaign.left_out)], [t("Cancelled##rows"), campaign.cancelled > 0 && count(campaign.cancelled)],
      [t("Skipped by the flow"), campaign.skipped > 0 && count(campaign.skipped)],
      [t("Message"), campaign.text && h("span", "sample", campaign.text)], [t("Flow"), campaign.flow && link(withQuery("#/runs", {flow: campaign.flow}), campaign.flow)],
      [t("Sending hours"), campaign.hours], [t("Started##campaign"), when(campaign.created_at)])),
    section(t("Report"), facts(...campaign.instances.map(name => /** @type {[string, Content]} */ ([name, h("div", "actions", ["xlsx", "csv"].map(ending =>
      button(t("Download: {name}", {name: `${id}.${ending}`}), () => download(withQuery(at`campaigns/${id}/report.${ending}`, {instance: name}), `${id}.${ending}`))))])))),
  ])
}

/** @param {Api.Campaign} campaign */
function funnel({total, left_out, sent, delivered, read, replied}) {
  const all = total - left_out
  /** @type {[string, number][]} */
  const stages = [[t("To send##rows"), all], [t("Sent##rows"), sent], [t("Delivered##rows"), delivered], [t("Read##rows"), read], [t("Replied##rows"), replied]]
  return h("div", "card padded funnel", stages.map(([name, figure]) => [
    h("span", "", name), h("progress", {max: all, value: figure, "aria-label": name}), h("strong", "", count(figure)),
    h("span", "muted", (figure / all).toLocaleString(locale(), {style: "percent"})),
  ]))
}
