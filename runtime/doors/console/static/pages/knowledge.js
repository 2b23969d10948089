import {at, get, getAll, request, send, withQuery} from "../lib/api.js"
import {explain, sentence} from "../lib/errors.js"
import {count} from "../lib/format.js"
import {useLive} from "../lib/hooks.js"
import {plural, t} from "../lib/i18n.js"
import {hereWith} from "../lib/links.js"
import {h, useRef, useState} from "../lib/preact.js"
import {ask, attempt, button} from "../parts/actions.js"
import {badge, empty, heading, notice, section, select, table, when} from "../parts/basics.js"
import {loaded, search} from "../parts/lists.js"

// The first look at a folder reads its files.
const readTimeout = 120_000
const kinds = ".md,.markdown,.txt,.pdf,.docx,.csv,.tsv,.xlsx"

/** @typedef {{name: string, size: number, changed_at: string, passages: number, problem?: string}} KnowledgeFile */
/** @typedef {{name: string, from: "uploads" | "folder" | "shared", files: KnowledgeFile[], problem?: string}} Contents */
/** @typedef {{source: string, page?: number, text: string}} Passage */

/** @param {PageProps} props */
export function Knowledge({query, status}) {
  const numbers = useLive(() => getAll("instances"), [])
  return [
    heading(t("Knowledge"), t("The files that each number answers from.")),
    loaded(numbers, (/** @type {Api.Instance[]} */ all) => {
      const instance = query.get("instance") ?? all[0]?.name
      if (!instance) return empty(t("Add a number first"))
      return [
        h("div", {class: "filters", role: "search"}, search("q", t("Try a question")),
          all.length > 1 && select({name: "instance", value: instance, "aria-label": t("Number"), onChange: change => location.assign(hereWith({instance: change.currentTarget.value}))},
            all.map(({name}) => [name, name]))),
        h(OfNumber, {key: instance, instance, question: query.get("q") ?? "", manages: status.can.includes("manage")}),
      ]
    }),
  ]
}

/** @typedef {{instance: string, question: string, manages: boolean}} View */

/** @param {View} view */
function OfNumber(view) {
  const list = useLive(() => get("knowledge", {instance: view.instance}, readTimeout), [view.instance])
  return loaded(list, (/** @type {{items: Contents[]}} */ {items}) => (items.length
    ? items.map(contents => h(OneKnowledge, {key: contents.name, contents, ...view}))
    : empty(t("There is no knowledge yet"), t("Name a folder in the flows file, as in {example}.", {example: "knowledge: {faq: ./docs}"}))))
}

/** @param {View & {contents: Contents}} props */
function OneKnowledge({contents: {name, from, files, problem}, instance, question, manages}) {
  const picker = useRef(/** @type {HTMLInputElement | null} */ (null))
  const [{busy, refusals}, setState] = useState({busy: false, refusals: /** @type {string[]} */ ([])})
  const pathOf = (/** @type {string} */ file) => withQuery(at`knowledge/${name}/files/${file}`, {instance})
  const origin = {uploads: t("Files uploaded for this number."), folder: t("From this number's own folder."), shared: t("From the folder that all numbers share.")}[from]

  /** @param {File[]} chosen */
  async function upload(chosen) {
    setState({busy: true, refusals: []})
    /** @type {string[]} */
    const failed = []
    for (const file of chosen) {
      await request(pathOf(file.name), {method: "PUT", body: file, headers: {"Content-Type": "application/octet-stream"}})
        .catch(error => failed.push(`${file.name}: ${explain(error)}`))
    }
    setState({busy: false, refusals: failed})
    return plural(chosen.length - failed.length, "{n} file was added.", "{n} files were added.")
  }

  const choose = () => picker.current?.click()
  const confirmFirst = () => ask({
    title: t("Give {instance} its own files?", {instance}), verb: t("Choose files"),
    content: h("p", "", t("While it has files of its own, it answers only from them, and not from the folder.")),
  }, choose)
  /** @param {string} file */
  const remove = file => ask({
    title: t("Delete {file}?", {file}), verb: t("Delete"), danger: true,
    content: h("p", "", files.length > 1 ? t("The number stops answering from it.") : t("It is the last, so the number goes back to its folder, if it has one.")),
  }, () => send("DELETE", pathOf(file)))

  return section(name,
    h("div", "heading", h("p", "muted", origin), manages && h("div", "actions",
      busy ? h("span", {role: "status"}, t("Reading the files…")) : button(t("Upload files"), from === "uploads" ? choose : confirmFirst),
      h("input", {type: "file", multiple: true, hidden: true, accept: kinds, ref: picker, onChange({currentTarget: input}) {
        const chosen = [...input.files ?? []]
        input.value = ""
        attempt(() => upload(chosen))
      }}))),
    problem && notice("bad", sentence(problem)),
    refusals.map(refusal => notice("bad", refusal)),
    question && !problem && h(Passages, {name, instance, question}),
    files.length === 0 ? empty(t("No files"), t("Markdown, text, PDF, Word, CSV and Excel can be read.")) : table([
      {name: t("Name"), class: "name", cell: file => h("bdi", "", file.name)},
      {name: t("Passages"), class: "wide", cell: file => (file.problem
        ? h("span", {title: file.problem}, badge(t("Could not be read"), "bad"), " ", sentence(file.problem)) : count(file.passages))},
      {name: t("Changed##file"), class: "muted minor", cell: file => file.size > 0 && when(file.changed_at, {seconds: false})},
      {name: "", cell: file => manages && from === "uploads" && h("div", "actions", button(t("Delete"), () => remove(file.name), "small"))},
    ], files.map(file => ({...file, id: file.name, instance}))))
}

/** @param {{name: string, instance: string, question: string}} props */
function Passages({name, instance, question}) {
  const found = useLive(() => get(at`knowledge/${name}/passages`, {instance, q: question}, readTimeout), [name, instance, question])
  return loaded(found, (/** @type {{passages: Passage[]}} */ {passages}) => (passages.length === 0 ? notice("", t("No passage has these words."))
    : passages.map(({source, page, text}) => h("div", "card padded passage",
      h("strong", "", page ? t("{source}, page {page}", {source, page}) : source), h("p", "", text)))))
}
