// @ts-nocheck
// The keys of a number on Meta's Cloud API.

import {h} from "../lib/dom.js"
import {field} from "./basics.js"

const keys = ["phone_number_id", "account_id", "token", "app_secret", "verify_token", "base_url", "rate"]

/** @param {string} name @param {string} label */
export const secretField = (name, label) => field(label, h("input", {name, type: "password", required: true, autocomplete: "new-password"}))

/** @param {string} name @param {string} label */
const idField = (name, label) => field(label, h("input", {name, required: true, inputmode: "numeric", autocomplete: "off"}))

export const cloudFields = () => [
  idField("phone_number_id", "Phone number id"), idField("account_id", "WhatsApp Business account id"),
  secretField("token", "Access token"), secretField("app_secret", "App secret"),
  secretField("verify_token", "Verify token: any text, which Meta's webhook settings need too"),
  field("Rate", h("input", {name: "rate", placeholder: "80/s"})),
  field("Graph API, if it is not Meta's own", h("input", {name: "base_url", type: "url"})),
  h("p", "muted", "The secrets are never shown again. Meta must be able to reach /cloud over HTTPS."),
]

/** @param {Record<string, string>} values */
export const cloudSettings = values => Object.fromEntries(keys.filter(key => values[key]).map(key => [key, values[key]]))
