// The answers that a number's team has saved.

import {at, getAll, send, withQuery} from "../lib/api.js"
import {useLive} from "../lib/hooks.js"
import {t} from "../lib/i18n.js"
import {h, useState} from "../lib/preact.js"
import {ask, button, openDialog} from "../parts/actions.js"
import {empty, field} from "../parts/basics.js"
import {loaded} from "../parts/lists.js"

const mostOffered = 6

/** @param {string} instance @returns {Promise<Inbox.Answer[]>} */
const answersOf = instance => getAll("answers", {instance})

/** Undefined until they have come. @param {string} instance @param {boolean} wanted */
export const useAnswers = (instance, wanted) => useLive(async () => (wanted ? answersOf(instance) : []), [wanted], {paused: true}).data

/** @param {string} text */
const folded = text => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase()

/** Those that have what follows a slash, in their name before those that have it in their text. @param {Inbox.Answer[]} answers @param {string} typed */
export function matching(answers, typed, most = mostOffered) {
  if (!typed.startsWith("/")) return []
  const sought = folded(typed.slice(1))
  return [...new Set([...answers.filter(({name}) => folded(name).includes(sought)), ...answers.filter(({text}) => folded(text).includes(sought))])].slice(0, most)
}

/** @param {string} instance @param {boolean} editable @param {string} draft @param {(text: string) => void} use */
export const openAnswers = (instance, editable, draft, use) => openDialog(t("Saved answers"), close => h(Answers, {instance, editable, draft, close, use}), "roomy")

/** @param {{instance: string, editable: boolean, draft: string, use: (text: string) => void, close: () => void}} props */
function Answers({instance, editable, draft, use, close}) {
  const state = useLive(() => answersOf(instance), []), [sought, setSought] = useState("")
  /** @param {Inbox.Answer} answer */
  const edit = ({name, text}) => ask({title: t("Save an answer for the team of {name}", {name: instance}), verb: t("Save##answer"), content: [
    field(t("Short name"), h("input", {name: "name", required: true, maxLength: 64, defaultValue: name, readOnly: Boolean(name)})),
    field(t("Answer"), h("textarea", {name: "text", required: true, rows: 5, maxLength: 4096, defaultValue: text})),
  ]}, async values => {
    const answer = {name: values.name.trim().replace(/^\//, ""), text: values.text}
    if (!name && state.data?.some(other => other.name === answer.name)) throw new Error(t("There is already an answer named {name}.", answer))
    await send("POST", withQuery("answers", {instance}), answer)
    return t("Saved. Type /{name} to use it.", answer)
  })
  /** @param {string} name */
  const remove = name => ask({title: name, verb: t("Delete##answer"), danger: true, content: h("p", "", t("This deletes the answer for the whole team of {name}.", {name: instance}))}, async () => {
    await send("DELETE", withQuery(at`answers/${name}`, {instance}))
    return t("The answer {name} is deleted.", {name})
  })
  return [
    h("input", {type: "search", "aria-label": t("Find an answer"), placeholder: t("Find an answer"), onInput: ({currentTarget}) => setSought(currentTarget.value)}),
    loaded(state, answers => (answers.length ? h("div", "offered", matching(answers, `/${sought}`, Infinity).map(answer => h("div", {key: answer.name, class: "spread"},
      h("button", {onClick() {
        close()
        use(answer.text)
      }}, h("strong", "", answer.name), h("span", "gist", answer.text)),
      editable && [button(t("Edit##answer"), () => edit(answer), "plain small"), button(t("Delete##answer"), () => remove(answer.name), "plain small")],
    ))) : empty(t("No saved answers yet")))),
    h("div", "actions", button(t("Close##dialog"), close), editable && button(t("New answer"), () => edit({name: "", text: draft}), "primary")),
  ]
}
