// The form of a new campaign. It starts only what has been previewed.

import {getAll, send} from "../lib/api.js"
import {explain} from "../lib/errors.js"
import {address, base64, count} from "../lib/format.js"
import {plural, t} from "../lib/i18n.js"
import {linkTo} from "../lib/links.js"
import {h, useState} from "../lib/preact.js"
import {button, openDialog} from "./actions.js"
import {facts, field, notice, select, when} from "./basics.js"

const largestFile = 100 << 20

/** @param {string} instance the one to offer first */
export async function newCampaign(instance) {
  const numbers = (await getAll("instances", {instance})).map(each => each.name)
  openDialog(t("New campaign"), close => h(CampaignForm, {numbers, close}))
}

/** @param {HTMLFormElement} form */
async function bodyOf(form) {
  const {file, attachment, template, params, ...texts} = Object.fromEntries(new FormData(form))
  if (!(file instanceof File) || file.size > largestFile) throw new Error(t("That is too large."))
  return {
    ...Object.fromEntries(Object.entries(texts).filter(([, value]) => value)),
    file: await base64(file),
    media: attachment instanceof File && attachment.size > 0
      ? {type: /^image\/(jpeg|png)$/.test(attachment.type) ? "image" : "document", file_name: attachment.name, base64: await base64(attachment)} : undefined,
    template: template ? {name: template, params: String(params).split(/\r?\n/).filter(Boolean)} : undefined,
  }
}

/** @param {{numbers: string[], close: () => void}} props */
function CampaignForm({numbers, close}) {
  const [{body, preview, busy, problem}, setState] = useState(/** @type {{body?: object, preview?: Api.CampaignPreview, busy?: boolean, problem?: string}} */ ({}))
  const [kind, setKind] = useState("text")
  /** @param {string} name @param {string} [placeholder] */
  const input = (name, placeholder, required = false) => h("input", {name, placeholder, required, autocomplete: "off"})
  return h("form", {async onSubmit(event) {
    event.preventDefault()
    if (busy) return
    setState({body, preview, busy: true})
    try {
      if (preview) {
        /** @type {Api.Campaign} */
        const started = await send("POST", "campaigns", body)
        location.hash = linkTo("campaigns", started.name, "")
      } else {
        const filled = await bodyOf(event.currentTarget)
        setState({body: filled, preview: await send("POST", "campaigns/preview", filled)})
      }
    } catch (error) {
      setState({body, preview, problem: explain(error)})
    }
  }},
  h("div", {class: preview ? undefined : "stack", hidden: Boolean(preview)},
    field(t("Spreadsheet"), h("input", {name: "file", type: "file", required: true, accept: ".csv,.tsv,.txt,.xlsx"})),
    field(t("Name"), input("name", "january", true)),
    field(t("Number"), select({name: "instance"}, numbers.map(name => [name, name]))),
    field(t("Each row becomes"), select({value: kind, onChange: change => setKind(change.currentTarget.value)},
      [["text", t("A message")], ["template", t("A template of the Cloud API")], ["flow", t("A run of a flow")]])),
    kind === "text" && [
      field(t("Message"), h("textarea", {name: "text", rows: 4, placeholder: "Olá ${{ row.nome }}"})),
      field(t("A file for everyone (optional)"), h("input", {name: "attachment", type: "file"})),
    ],
    kind === "template" && [
      field(t("The template's name"), input("template", "", true)),
      field(t("Its values, one to a line"), h("textarea", {name: "params", rows: 3, placeholder: "${{ row.nome }}"})),
    ],
    kind === "flow" && field(t("Flow"), input("flow", "", true)),
    field(t("When to send (optional)"), input("send_at", "2027-01-31 09:00, ${{ row.data }}")),
    field(t("Sending hours (optional)"), input("hours", "mon-fri 09:00-18:00")),
    field(t("The column of phones (optional)"), input("phone")),
    field(t("The tab (optional)"), input("sheet"))),
  preview && shown(preview),
  problem && notice("bad", problem),
  h("div", "actions", preview ? button(t("Change it"), () => setState({})) : button(t("Cancel"), close),
    preview?.count !== 0 && h("button", {class: "primary", "aria-disabled": busy || undefined},
      preview ? plural(preview.count, "Send to {n} row", "Send to {n} rows") : t("Preview##campaign"))))
}

/** @param {string} reason */
const whyLeftOut = reason => ({
  bad_phone: t("Bad phone"), repeat: t("Repeated row"), opted_out: t("Opted out##row"), empty_cell: t("Empty cell"), bad_date: t("Bad date"),
  hidden: t("Hidden row"), flow_if: t("Skipped by the flow"), window_closed: t("Needs a template"),
})[reason] ?? t("Bad message")

/** @param {Api.CampaignPreview} preview */
const shown = preview => h("div", "stack",
  preview.exists && notice("warn", t("This campaign was started before, so nothing is sent twice.")),
  preview.overdue && notice("warn", plural(preview.overdue, "{n} row has a time that has passed, and goes at once.", "{n} rows have a time that has passed, and go at once.")),
  facts([t("To send##rows"), count(preview.count)], [t("Left out##rows"), count(preview.total - preview.count)],
    [t("The last leaves"), preview.ends_at && when(preview.ends_at, {seconds: false})], [t("Tab##of a workbook"), preview.sheet],
    [t("Phones in"), preview.phone], [t("Columns"), preview.columns.map(({key}) => (/^[a-z_]\w*$/.test(key) ? `row.${key}` : `row["${key}"]`)).join(", ")]),
  preview.messages.map(({line, to, row, text, spelled, media, template}) => h("div", "card padded",
    h("p", "muted", [t("Line {line}", {line}), address(to), spelled].filter(Boolean).join(" · ")),
    media && h("p", "code", media.file_name),
    (text || !media) && h("p", "sample", text ?? JSON.stringify(template ?? row)))),
  preview.left_out.length > 0 && h("pre", {class: "json sample", tabIndex: 0},
    preview.left_out.map(({line, reason, error}) => `${t("Line {line}", {line})}: ${whyLeftOut(reason)} (${error})`).join("\n")))
