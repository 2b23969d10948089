// The API's description, as a reference with a curl line for each route.

import {get} from "../lib/api.js"
import {useLive} from "../lib/hooks.js"
import {t} from "../lib/i18n.js"
import {h, useState} from "../lib/preact.js"
import {facts, heading, section} from "../parts/basics.js"
import {loaded} from "../parts/lists.js"

/**
 * @typedef {{$ref?: string, type?: string | string[], description?: string, enum?: string[], format?: string, items?: Schema,
 *   anyOf?: Schema[], required?: string[], properties?: Record<string, Schema>}} Schema
 * @typedef {{content?: Record<string, {schema?: Schema, example?: unknown}>}} Payload
 * @typedef {{name: string, in: string, required?: boolean, description?: string, schema: Schema}} Parameter
 * @typedef {{summary: string, "x-permission": string, "x-or-permission"?: string[], "x-tool"?: string, parameters?: Parameter[],
 *   requestBody?: Payload, responses: Record<string, Payload>}} Operation
 * @typedef {{paths: Record<string, Record<string, Operation>>, components: {schemas: Record<string, Schema>}}} Description
 * @typedef {(schema?: Schema) => Schema} Resolve
 */

export const Reference = () => [
  heading("API", t("Every route, from /openapi.json. The curl lines take your token from $TOKEN.")),
  loaded(useLive(() => get("../openapi.json"), [], {paused: true}), groups),
]

/** @param {Description} description */
function groups({paths, components}) {
  /** @type {Resolve} */
  const resolve = (schema = {}) => ({...components.schemas[schema.$ref?.split("/").pop() ?? ""], ...schema})
  /** @type {Record<string, Content[]>} */
  const bySubject = {}
  for (const [path, methods] of Object.entries(paths).sort(([a], [b]) => a.localeCompare(b))) {
    const subject = path.startsWith("/v1/") ? path.split("/")[2] : "service"
    bySubject[subject] ??= []
    bySubject[subject].push(Object.entries(methods).map(([method, operation]) => route(method.toUpperCase(), path, operation, resolve)))
  }
  return Object.entries(bySubject).map(([subject, routes]) => section(subject[0].toUpperCase() + subject.slice(1), h("div", "card", routes)))
}

/** @param {string} method @param {string} path @param {Operation} operation @param {Resolve} resolve */
function route(method, path, operation, resolve) {
  const body = operation.requestBody?.content?.["application/json"]
  const [status, answer] = Object.entries(operation.responses)[0]
  const parameters = operation.parameters ?? []
  return expandable("route", [h("code", "", h("strong", "", method), " ", path), h("span", "muted", operation.summary)], () => [
    facts([t("Permission"), h("code", "", [operation["x-permission"], ...operation["x-or-permission"] ?? []].join(" | "))],
      [t("MCP tool"), operation["x-tool"] && h("code", "", operation["x-tool"])]),
    h("pre", "json curl", curl(method, path, operation, body && (body.example ?? sample(resolve(body.schema), "", resolve)))),
    parameters.length > 0 && [h("h3", "", t("Parameters")), parameters.map(each => field(`${each.name} (${each.in})`, {...each.schema, description: each.description}, each.required, resolve))],
    body && [h("h3", "", t("Body")), fields(resolve(body.schema), resolve)],
    h("h3", "", t("Answer: {status}", {status})), fields(resolve(answer.content?.["application/json"]?.schema), resolve),
  ])
}

/** @param {string} kind @param {Content} summary @param {() => Content} content */
const expandable = (kind, summary, content) => h(Expandable, {kind, summary, content})

/** Its content is drawn when it opens, since a type may hold itself. @param {{kind: string, summary: Content, content: () => Content}} props */
function Expandable({kind, summary, content}) {
  const [open, setOpen] = useState(false)
  return h("details", {class: kind, onToggle: toggle => setOpen(toggle.currentTarget.open)}, h("summary", "", summary), open && h("div", "stack", content()))
}

/** @param {Schema} schema @param {Resolve} resolve @returns {Content} */
function fields(schema, resolve) {
  const {properties = {}, required = []} = schema.items ? resolve(schema.items) : schema
  return h("div", "", Object.entries(properties).map(([name, each]) => field(name, resolve(each), required.includes(name), resolve)))
}

/** @param {string} name @param {Schema} schema @param {boolean | undefined} required @param {Resolve} resolve */
function field(name, schema, required, resolve) {
  const kind = schema.enum?.filter(Boolean) ?? schema.anyOf?.map(each => each.type) ?? [schema.type ?? "any"].flat().filter(type => type !== "null")
  const line = [h("code", "", name), " ", h("small", "muted", kind.join(" | "), required && `, ${t("required")}`), " ", schema.description]
  return (schema.properties ?? resolve(schema.items).properties) ? expandable("member", line, () => fields(schema, resolve)) : h("p", "member", line)
}

/** The least that a schema asks for, with each text's name in capitals. @param {Schema} schema @param {string} name @param {Resolve} resolve @returns {unknown} */
function sample(schema, name, resolve) {
  switch ([schema.type].flat()[0]) {
    case "object": return Object.fromEntries((schema.required ?? []).map(key => [key, sample(resolve(schema.properties?.[key]), key, resolve)]))
    case "array": return [sample(resolve(schema.items), name, resolve)]
    case "boolean": return true
    case "integer": case "number": return 1
    default: return schema.enum?.[0] ?? name.toUpperCase()
  }
}

/** @param {string} method @param {string} path @param {Operation} operation @param {unknown} body */
function curl(method, path, operation, body) {
  /** @param {string} text */
  const quoted = text => `'${text.replaceAll("'", String.raw`'\''`)}'`
  const address = new URL(path.slice(1).replaceAll(/\{(\w+)\}/g, (_, name) => name.toUpperCase()), document.baseURI)
  for (const {name, required, in: place} of operation.parameters ?? []) {
    if (required && place === "query") address.searchParams.set(name, name.toUpperCase())
  }
  return [
    "curl", method !== "GET" && `-X ${method}`, operation["x-permission"] !== "none" && '-H "Authorization: Bearer $TOKEN"',
    quoted(address.href), body && `-d ${quoted(JSON.stringify(body))}`,
  ].filter(Boolean).join(" ")
}
