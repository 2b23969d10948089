// Draws a flow, and on it the path that a run took.

import {duration} from "../lib/format.js"
import {t} from "../lib/i18n.js"
import {h} from "../lib/preact.js"
import {facts, json} from "./basics.js"
import {icon} from "./icons.js"
import {statusWord} from "./status.js"

/** @typedef {Api.Step & {inside: Done[]}} Done a line of a trace, with those inside it */

/** How many of the things inside one step are drawn: the first, and the last, where a failure would be. */
const mostInside = 40

/** @param {Api.Outline} outline @param {Api.Run} [run] @param {Content} [cause] what started the run */
export function picture(outline, run, cause) {
  const done = nest(run?.steps ?? [])
  const recovery = done.filter(step => step.on_error)
  const trigger = h("li", "node trigger", h("span", "dot", icon("trigger")), h("div", "box",
    h("div", "line", h("strong", "code", outline.schedule ?? outline.on?.join(", ")), h("span", "hint", cause),
      outline.debounce && h("span", "badge", `debounce ${brief(outline.debounce)}`), outline.handoff && h("span", "badge", `handoff ${brief(outline.handoff)}`),
      outline.handoff_off && h("span", "badge", "handoff off")),
    condition(outline.if)))
  return h("div", run ? "picture traced" : "picture",
    h("ol", "path", trigger, block(outline.steps ?? [], done.filter(step => !step.on_error))),
    (outline.on_error || recovery.length > 0) && branch(t("on error"), recovery.length > 0, block(outline.on_error ?? [], recovery)))
}

/** 2h0m0s as 2h. @param {string} span */
const brief = span => span.replace(/(?<=[hm])0[ms]/g, "")

/** @param {Api.Step[]} steps */
function nest(steps) {
  /** @type {Done[]} */ const top = []
  /** @type {Done[]} */ const open = []
  for (const step of steps) {
    while (open.length && (open.at(-1)?.level ?? 0) >= (step.level ?? 0)) open.pop()
    const done = {...step, inside: []}
    const siblings = open.at(-1)?.inside ?? top
    siblings.push(done)
    open.push(done)
  }
  return top
}

/** Every step that a run reaches is in its trace, so the two lists go side by side. @param {Api.OutlineStep[]} planned @param {Done[]} done @returns {Content} */
const block = (planned, done) => Array.from({length: Math.max(planned.length, done.length)}, (_, i) => node(planned[i], done[i]))

/** @param {string} [source] */
const condition = source => source && h("div", "condition code", h("b", "", "if "), source)

/** @param {Content} label @param {boolean} taken @param {Content} nodes */
const branch = (label, taken, nodes) => h("div", taken ? "branch taken" : "branch", h("div", "label code", label), h("ol", "path", nodes))

/** @type {Record<string, import("./icons.js").Icon>} */
const marks = {done: "done", failed: "failed", waiting: "waiting", running: "runs", skipped: "skipped"}

/** @param {Api.OutlineStep | undefined} planned @param {Done | undefined} done @returns {Content} */
function node(planned, done) {
  const {name, id} = done ?? planned ?? {}
  const hint = done && hintOf(done) || planned?.hint
  const line = h("div", "line", h("strong", "", name), id !== name && id && h("span", "badge", id), h("span", {class: "hint", title: hint}, hint),
    done && h("span", "took", done.status === "done" || done.status === "failed" ? duration(done.duration_us) : statusWord(done.status)))
  const box = !done || done.status === "skipped" ? h("div", "box", line, condition(planned?.if))
    : h("details", {class: "box", open: done.status === "failed" && !done.inside.some(step => step.error)},
      h("summary", "", line, condition(planned?.if)),
      facts(
        [t("Error"), done.error && h("span", "error", done.error)], [t("Not sent"), done.reason && h("span", "error", done.reason)],
        [t("Input"), done.args !== undefined && json(done.args)], [t("Result"), done.result !== undefined && json(done.result)],
        [t("Attempts"), done.attempts], [t("Line"), done.line]))
  return h("li", `node ${done?.status ?? "untaken"}`,
    h("span", {class: "dot", role: "img", "aria-label": done ? statusWord(done.status) : t("not reached")}, done && icon(marks[done.status])), box,
    planned?.branches ? branches(planned, done?.inside ?? []) : done?.inside.length ? h("ol", "path inside", abridged(done.inside, step => node(undefined, step))) : null)
}

/** The argument that says most about a step. @param {Done} done */
function hintOf({name, args, result}) {
  if (name === "if") return `${args} → ${result ?? "…"}`
  const given = /** @type {Record<string, unknown>} */ (args ?? {})
  const telling = given.text ?? given.url ?? given.prompt ?? given.duration ?? given.to ?? given.emoji
  return name.startsWith("set") ? Object.keys(given).join(", ") : typeof telling === "string" ? telling : ""
}

/** @template T @param {T[]} items @param {(item: T, index: number) => Content} draw @returns {Content} */
function abridged(items, draw) {
  if (items.length <= mostInside + 1) return items.map(draw)
  const last = items.length - 1
  return [items.slice(0, mostInside).map(draw), h("div", "more muted", t("{n} more", {n: last - mostInside})), draw(items[last], last)]
}

/** A branch is drawn once for each time that it was entered, or else once as not taken. @param {Api.OutlineStep} planned @param {Done[]} inside */
function branches({name, branches = []}, inside) {
  /** @type {{taken: Api.OutlineBranch, steps: Done[]}[]} */
  const passes = []
  for (const step of inside.filter(step => step.id)) {
    const pass = passes.at(-1)
    if (pass && pass.steps.length < (pass.taken.steps?.length ?? 0)) {
      pass.steps.push(step)
      continue
    }
    const candidates = branches.filter(({steps}) => steps?.[0]?.line === step.line && steps?.[0]?.id === step.id)
    const tests = inside.filter(test => !test.id)
    const chosen = name === "choose" ? branches[tests.length - (tests.at(-1)?.result ? 1 : 0)] : candidates[0]
    passes.push({taken: chosen ?? {}, steps: [step]})
  }
  return h("div", "branches", branches.map(each => {
    const label = each.if ? `if ${each.if}` : each.name ? t("tool {name}", {name: each.name}) : name === "choose" ? t("otherwise") : t("each item")
    const own = passes.filter(pass => pass.taken === each)
    if (!own.length) return branch(label, false, block(each.steps ?? [], []))
    return abridged(own, (pass, i) => branch(own.length > 1 ? `${label} · ${t("{i} of {n}", {i: i + 1, n: own.length})}` : label, true, block(each.steps ?? [], pass.steps)))
  }))
}
