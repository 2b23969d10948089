import {get, withQuery} from "../lib/api.js"
import {useLive} from "../lib/hooks.js"
import {t} from "../lib/i18n.js"
import {h} from "../lib/preact.js"
import {empty, heading, link} from "../parts/basics.js"
import {loaded} from "../parts/lists.js"
import {picture} from "../parts/picture.js"

export const Flows = () => [
  heading(t("Flows"), t("What runs now, in the order of the files.")),
  loaded(useLive(() => get("flows"), []), (/** @type {Api.Page<Api.Outline>} */ {items}) =>
    (items.length ? h("div", "grid roomy", items.map(card)) : empty(t("No flows yet"), t("Add one to flows.yaml, and it shows here when you save.")))),
]

/** @param {Api.Outline} flow */
const card = flow => h("article", {key: flow.name, class: "card padded stack", "data-key": flow.name},
  h("div", "",
    h("div", "spread", h("h3", "", flow.name), link(withQuery("#/runs", {flow: flow.name}), t("Its runs"))),
    h("p", "muted", !flow.instances || flow.instances.includes("*") ? t("On every number") : t("Only on {numbers}", {numbers: flow.instances.join(", ")}))),
  picture(flow))
