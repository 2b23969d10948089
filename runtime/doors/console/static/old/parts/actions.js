// @ts-nocheck
// Buttons, dialogs and the messages that say what came of them.

import {h, redraw} from "../lib/dom.js"
import {nudge} from "../lib/live.js"
import {notice} from "./basics.js"

/** @param {unknown} error */
export const explain = error => (error instanceof Error ? error.message : String(error))

/** @param {string} text @param {"bad" | ""} [tone] */
function toast(text, tone = "") {
  document.querySelector(".toast")?.remove()
  const shown = document.body.appendChild(h("div", {class: `toast ${tone}`, role: tone ? "alert" : "status"}, text))
  addEventListener("hashchange", () => shown.remove(), {once: true})
  setTimeout(() => shown.remove(), tone ? 8000 : 3500)
}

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

/** A button that takes no second click while its action is under way. @param {Content} label @param {() => unknown} action */
export function button(label, action, kind = "") {
  const control = h("button", {type: "button", class: kind, async onclick() {
    if (control.ariaDisabled) return
    control.ariaDisabled = "true" // not disabled, which would drop the focus
    await attempt(action)
    control.ariaDisabled = null
  }}, label)
  return control
}

/** @param {string} title @param {Content[]} content */
export function openDialog(title, ...content) {
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", {"aria-label": title, onclose: () => dialog.remove()}, h("h2", "", title), content)
  addEventListener("hashchange", () => dialog.close(), {once: true})
  document.body.appendChild(dialog).showModal()
  return dialog
}

/**
 * Opens a form, which stays open and shows the error if submit fails.
 * @param {{title: string, content: Content, verb: string, danger?: boolean}} form
 * @param {(values: Record<string, string>) => Promise<unknown>} submit
 */
export function ask({title, content, verb, danger}, submit) {
  const problem = h("div")
  const confirm = h("button", danger ? "primary danger" : "primary", verb)
  const form = h("form", {async onsubmit(/** @type {SubmitEvent} */ event) {
    event.preventDefault()
    confirm.disabled = true
    try {
      const outcome = await submit(Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value)])))
      dialog.close()
      attempt(() => outcome)
    } catch (error) {
      redraw(problem, notice("bad", explain(error)))
    }
    confirm.disabled = false
  }}, content, problem, h("div", "actions", button("Cancel", () => dialog.close()), confirm))
  const dialog = openDialog(title, form)
}
