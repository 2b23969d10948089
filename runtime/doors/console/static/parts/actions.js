// Buttons, dialogs and the messages that say what came of them.

import {explain} from "../lib/errors.js"
import {t} from "../lib/i18n.js"
import {nudge} from "../lib/live.js"
import {h, render, useState} from "../lib/preact.js"
import {notice} from "./basics.js"

const toasts = document.body.appendChild(Object.assign(document.createElement("div"), {className: "toasts"}))

/** Makes a place for one message at a time, and returns what shows a message there. */
function toastPlace() {
  const place = toasts.appendChild(document.createElement("div"))
  const dismiss = () => render(null, place)
  let timer = 0
  addEventListener("signout", dismiss)
  return (/** @type {string} */ text, /** @type {"bad" | ""} */ tone = "") => {
    render(h("div", {class: `toast ${tone}`, role: tone ? "alert" : "status", onClick: dismiss}, text), place)
    clearTimeout(timer)
    timer = setTimeout(dismiss, tone ? 12_000 : 7000)
  }
}

// News has a place of its own, or it would hide what came of an action before that was read.
export const toastNews = toastPlace()
const toast = toastPlace()

/** Does something, and shows its error, or the text that it returns. @param {() => unknown} action */
export async function attempt(action) {
  try {
    const outcome = await action()
    if (typeof outcome === "string") toast(outcome)
  } catch (error) {
    toast(explain(error), "bad")
  }
  nudge()
}

/** A button that takes no second click while its action is under way. @param {Props<"button"> & {action: () => unknown}} props */
export function Button({action, ...props}) {
  const [busy, setBusy] = useState(false)
  // Not disabled, which would drop the focus.
  return h("button", {type: "button", ...props, "aria-disabled": busy || undefined, async onClick() {
    if (busy) return
    setBusy(true)
    await attempt(action)
    setBusy(false)
  }})
}

/** @param {Content} label @param {() => unknown} action as for attempt */
export const button = (label, action, kind = "") => h(Button, {action, class: kind}, label)

/** Opens a dialog, which closes with its page and at a sign-out. @param {string} title @param {(close: () => void) => Content} draw */
export function openDialog(title, draw, kind = "") {
  const dialog = Object.assign(document.createElement("dialog"), {ariaLabel: title, className: kind})
  const open = new AbortController()
  function close() {
    open.abort()
    dialog.close()
    render(null, dialog)
    dialog.remove()
  }
  for (const type of ["hashchange", "signout"]) addEventListener(type, close, {signal: open.signal})
  dialog.addEventListener("close", close, {signal: open.signal})
  render([h("h2", "", title), draw(close)], dialog)
  document.body.appendChild(dialog).showModal()
}

/** @typedef {{title: string, content: Content, verb: string, danger?: boolean}} Question */
/** @typedef {(values: Record<string, string>) => unknown} Submit */

/**
 * Opens a form, which stays open and shows the error if submit fails. A text that submit returns is shown afterwards.
 * Its inputs take defaultValue, since a value would be put back at each draw.
 * @param {Question} question @param {Submit} submit
 */
export const ask = (question, submit) => openDialog(question.title, close => h(Form, {...question, submit, close}))

/** @param {Question & {submit: Submit, close: () => void}} props */
function Form({content, verb, danger, submit, close}) {
  const [{busy, problem}, setState] = useState({busy: false, problem: ""})
  return h("form", {async onSubmit(event) {
    event.preventDefault()
    if (busy) return
    const values = Object.fromEntries([...new FormData(event.currentTarget)].map(([name, value]) => [name, String(value)]))
    setState({busy: true, problem: ""})
    try {
      const outcome = await submit(values)
      close()
      attempt(() => outcome)
    } catch (error) {
      setState({busy: false, problem: explain(error)})
    }
  }}, content, problem && notice("bad", problem),
  h("div", "actions", button(t("Cancel"), close), h("button", {class: danger ? "primary danger" : "primary", "aria-disabled": busy || undefined}, verb)))
}
