// The keys of a number on Meta's Cloud API.

import {t} from "../lib/i18n.js"
import {h} from "../lib/preact.js"
import {field} from "./basics.js"

const keys = ["phone_number_id", "account_id", "token", "app_secret", "verify_token", "base_url", "rate"]

/** @param {string} name @param {string} label */
export const secretField = (name, label) => field(label, h("input", {name, type: "password", required: true, autocomplete: "new-password"}))

/** @param {string} name @param {string} label */
const idField = (name, label) => field(label, h("input", {name, required: true, inputMode: "numeric", autocomplete: "off"}))

export const cloudFields = () => [
  idField("phone_number_id", t("Phone number id")), idField("account_id", t("WhatsApp Business account id")),
  secretField("token", t("Access token")), secretField("app_secret", t("App secret")),
  secretField("verify_token", t("Verify token: any text, which Meta's webhook settings need too")),
  field(t("Rate"), h("input", {name: "rate", placeholder: "80/s"})),
  field(t("Graph API, if it is not Meta's own"), h("input", {name: "base_url", type: "url"})),
  h("p", "muted", t("The secrets are never shown again. Meta must be able to reach /cloud over HTTPS.")),
]

/** @param {Record<string, string>} values */
export const cloudSettings = values => Object.fromEntries(keys.filter(key => values[key]).map(key => [key, values[key].trim()]))
