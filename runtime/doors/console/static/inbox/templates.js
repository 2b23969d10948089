// Fills in and sends a template of a number on the Cloud API.

import {getAll} from "../lib/api.js"
import {base64} from "../lib/format.js"
import {t} from "../lib/i18n.js"
import {h, useState} from "../lib/preact.js"
import {ask} from "../parts/actions.js"
import {field, select} from "../parts/basics.js"
import {words} from "./content.js"
import {newKey} from "./draft.js"
import {labelOf, titleOf} from "./words.js"

const parameter = /\{\{\s*(\w+)\s*\}\}/g

/** @typedef {{template: Inbox.Template, values: Record<string, string>, file?: File, key: string}} Filled */

/** @param {Inbox.Chat} chat @param {(content: object, key: string) => Promise<void>} post */
export async function openTemplates(chat, post) {
  /** @type {Inbox.Template[]} */
  const approved = (await getAll("templates", {instance: chat.instance})).filter(each => each.status === "approved")
  if (!approved.length) throw new Error(t("Meta has approved no template for {name}.", {name: chat.instance}))
  /** @type {Filled} */
  const filled = {template: approved[0], values: {}, key: newKey()}
  ask({title: t("Send a template to {name}", {name: titleOf(chat)}), verb: t("Send##message"), content: h(Fields, {approved, filled})}, async () => {
    await post({template: await requestOf(filled)}, filled.key)
    return t("The template {name} is on its way.", {name: filled.template.name})
  })
}

/** @param {Filled} filled */
async function requestOf({template: {name, language, params, buttons}, template, values, file}) {
  const header = file ? {media: {type: template.header, base64: await base64(file), file_name: file.name}}
    : values.latitude ? {location: {latitude: Number(values.latitude), longitude: Number(values.longitude), name: values.place, address: values.place}}
    : values.title ? {text: values.title} : undefined
  return {
    name, language, header, params: params?.length ? Object.fromEntries(params.map(each => [each, values[`{{${each}}}`]])) : undefined,
    buttons: buttons?.map((_, i) => values[`button ${i}`] ?? ""),
  }
}

/** @param {{approved: Inbox.Template[], filled: Filled}} props */
function Fields({approved, filled}) {
  const [, redraw] = useState({}), {template, values} = filled, {header, title = "", footer, buttons = []} = template
  /** @param {Partial<Filled>} changes */
  const change = changes => redraw({...Object.assign(filled, changes, {key: newKey()})})
  /** @param {string} name @param {string} label */
  const input = (name, label, required = true) =>
    field(label, h("input", {name, required, value: values[name] ?? "", onInput: ({currentTarget}) => change({values: {...values, [name]: currentTarget.value}})}))
  const chosen = approved.indexOf(template)
  return [
    field(t("Template"), select({name: "template", value: chosen, onChange: ({currentTarget}) => change({template: approved[Number(currentTarget.value)], values: {}, file: undefined})},
      approved.map(({name, language}, i) => [String(i), `${name} (${language})`]))),
    title.includes("{{") && input("title", t("Heading")),
    header === "location" && [input("latitude", t("Latitude")), input("longitude", t("Longitude")), input("place", t("Location"))],
    ["image", "video", "document"].includes(header ?? "") &&
      field(labelOf(header), h("input", {key: chosen, type: "file", required: true, onChange: ({currentTarget}) => change({file: currentTarget.files?.[0]})})),
    template.params?.map(name => input(`{{${name}}}`, `{{${name}}}`)),
    buttons.map(({text, url, phone}, i) => (url ? url.includes("{{") : !phone) && input(`button ${i}`, t("Value for the button {name}", {name: text}), Boolean(url))),
    h("div", "said own", title && h("strong", "", title.replace(parameter, blank => values.title || blank)),
      words(template.text.replace(parameter, (blank, name) => values[`{{${name}}}`] || blank)), footer && h("small", "muted", footer)),
  ]
}
