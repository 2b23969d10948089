// @ts-nocheck
// The steps of a pairing for which WhatsApp demands the number's passkey.

import {at, send} from "../lib/api.js"
import {h, redraw} from "../lib/dom.js"
import {button, explain} from "./actions.js"
import {empty, field, notice} from "./basics.js"

/** Returns what draws each step. What was pasted outlasts a redraw. @param {string} name */
export function passkeySteps(name) {
  const pasted = h("textarea", {name: "response", rows: 4, class: "code", required: true})
  const problem = h("div")

  /** @param {string} path @param {() => object} [body] */
  async function submit(path, body) {
    try {
      await send("POST", path, body?.())
      redraw(problem)
    } catch (error) {
      redraw(problem, notice("bad", error instanceof SyntaxError ? "That is not the JSON that the browser printed." : explain(error)))
    }
  }
  // A browser's console copies the place of the call along with the line.
  const response = () => JSON.parse(pasted.value.slice(pasted.value.indexOf("{"), pasted.value.lastIndexOf("}") + 1))

  return (/** @type {Api.Passkey} */ {step, script, code}) => {
    if (code) return [
      h("p", "muted", "Confirm only if the phone shows the same code."),
      h("output", "pairing-code", code),
      problem, button("The phone shows this code", () => submit(at`instances/${name}/passkey/confirm`), "primary"),
    ]
    if (!script) return empty("Waiting for the phone…")
    return [
      h("p", "muted", "WhatsApp asks for this number's passkey, which a browser gives only to WhatsApp's own site. Open ",
        h("a", {href: "https://web.whatsapp.com", target: "_blank", rel: "noreferrer"}, "web.whatsapp.com"),
        " and its developer console (F12), run this there, and approve the passkey."),
      h("pre", "", script),
      field("Then paste the line that it prints", pasted),
      step === "waiting" && notice("warn", "Waiting for the phone. If it does not go on, send the response again."),
      problem, button("Send the response", () => submit(at`instances/${name}/passkey`, response), "primary"),
    ]
  }
}
