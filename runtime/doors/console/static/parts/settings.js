// The form that changes an instance which the API made. Its labels are the keys of the flows file.

import {at, get, parse, send} from "../lib/api.js"
import {plural, t} from "../lib/i18n.js"
import {h} from "../lib/preact.js"
import {ask, button, openDialog} from "./actions.js"
import {field, json, notice} from "./basics.js"

const server = ["model", "api_key", "base_url", "api"]
const modelKeys = [...server, "daily_tokens", "transcribe_model", "speech_model", "embedding_model", "cents_per_minute", ...server.map(key => `fallback.${key}`)]
const numberKeys = ["phone", "pace", "loop_guard", "reply_within", "qr_loop_after", "silent_after", "device_name", "proxy", "id"]
const cloudKeys = ["phone_number_id", "account_id", "token", "app_secret", "verify_token", "base_url", "rate"]

/** @typedef {Record<string, any>} Settings */

/** @param {Settings} settings @param {string} path */
const valueAt = (settings, path) => path.split(".").reduce((value, key) => value?.[key], settings)

/** @param {unknown} value */
const asText = value => (value === undefined || value === null ? "" : typeof value === "string" ? value : JSON.stringify(value))

/** @param {Settings} settings @param {string} path */
function shownAt(settings, path) {
  const value = valueAt(settings, path)
  return path === "pace" ? value?.join(", ") ?? "" : asText(value)
}

/** @param {string} path */
const isSecret = path => /^secrets\.|(api_key|token|app_secret|proxy)$/.test(path)

/** A secret is never shown, so its field is empty and a box removes it. @param {Settings} settings @param {string} path */
function input(settings, path, placeholder = "") {
  const label = path.replace(/^(secrets|openai|cloud)\./, ""), shown = shownAt(settings, path)
  if (!isSecret(path)) return field(label, h("input", {name: path, defaultValue: shown, placeholder, autocomplete: "off"}))
  return [
    field(label, h("input", {name: path, type: "password", autocomplete: "new-password", placeholder: shown ? t("Set. Type to replace it.") : ""})),
    shown && !path.startsWith("cloud.") && h("label", "muted", h("input", {type: "checkbox", name: `remove ${path}`}), " ", t("Remove {name}", {name: label})),
  ]
}

/** @param {string} title @param {Content[]} content */
const part = (title, ...content) => h("details", "", h("summary", "", title), h("div", "stack", ...content))

/** @param {Settings} settings @param {Settings} defaults */
const form = (settings, defaults) => [
  Object.entries(defaults).map(([name, usual]) =>
    field(name, h("textarea", {name: `vars.${name}`, rows: 2, defaultValue: shownAt(settings, `vars.${name}`), placeholder: asText(usual)}))),
  Object.keys(defaults).length > 0 && h("p", "muted", t("An empty var has the file's default.")),
  part(t("Time and place"), input(settings, "timezone", "America/Sao_Paulo"), input(settings, "country", "BR"), input(settings, "locale", "pt-BR")),
  part(t("Secrets"), Object.keys(settings.secrets ?? {}).map(name => input(settings, `secrets.${name}`)),
    field(t("A new secret's name"), h("input", {name: "new name", autocomplete: "off"})),
    field(t("Its value, which is never shown again"), h("input", {name: "new secret", type: "password", autocomplete: "new-password"}))),
  part("OpenAI", modelKeys.map(key => input(settings, `openai.${key}`))),
  part(t("The number"), numberKeys.map(key => input(settings, key))),
  settings.cloud && part("Cloud API", cloudKeys.map(key => input(settings, `cloud.${key}`))),
]

/** A var keeps the type of its default, so that a list is not turned into text. @param {string} path @param {string} text @param {Settings} known */
function typed(path, text, known) {
  if (path === "pace") return text.split(",").map(rate => rate.trim())
  const usual = path.startsWith("vars.") ? valueAt(known, path) : undefined
  if (usual === undefined || usual === null || typeof usual === "string") return text
  try {
    return parse(text)
  } catch {
    throw new Error(t("{name} is not text. Write it as JSON, like {example}.", {name: path, example: asText(usual)}))
  }
}

/** The keys that were changed, each with its new value or null. @param {Record<string, string>} values @param {Settings} settings @param {Settings} defaults */
function changes({"new name": name, "new secret": secret, ...values}, settings, defaults) {
  if (!name.trim() !== !secret) throw new Error(t("A new secret needs both a name and a value."))
  /** @type {Map<string, unknown>} */
  const changed = new Map(secret ? [[`secrets.${name.trim()}`, secret]] : [])
  for (const [path, value] of Object.entries(values)) {
    const text = value.replaceAll("\r\n", "\n")
    if (path.startsWith("remove ")) changed.set(path.slice("remove ".length), null)
    else if (text !== (isSecret(path) ? "" : shownAt(settings, path))) changed.set(path, text.trim() ? typed(path, text, {vars: {...settings.vars, ...defaults}}) : null)
  }
  return changed
}

/** @param {Map<string, unknown>} changed */
function patchOf(changed) {
  /** @type {Settings} */
  const patch = {}
  for (const [path, value] of changed) {
    const keys = path.split("."), last = keys.pop() ?? ""
    keys.reduce((object, key) => object[key] ??= {}, patch)[last] = value
  }
  return patch
}

/** @param {string} name */
export async function openSettings(name) {
  const {settings, default_vars: defaults = {}, in_file: inFile} = await get(at`instances/${name}`), title = t("Settings of {name}", {name})
  if (inFile) return openDialog(title, close => [
    notice("", t("Declared in the flows file, and changed only there.")), json(settings), h("div", "actions", button(t("Close##dialog"), close, "primary")),
  ])
  ask({title, content: form(settings, defaults), verb: t("Save##answer")}, async values => {
    const changed = changes(values, settings, defaults)
    if (!changed.size) return t("Nothing was changed.")
    await send("PATCH", at`instances/${name}`, patchOf(changed))
    return plural(changed.size, "{n} setting of {name} was changed: {keys}.", "{n} settings of {name} were changed: {keys}.", {name, keys: [...changed.keys()].join(", ")})
  })
}
