// The dialog that links a number, by QR code or pairing code, and with its passkey if WhatsApp demands that.

import {at, get, send} from "../lib/api.js"
import {explain} from "../lib/errors.js"
import {useLive} from "../lib/hooks.js"
import {rich, t} from "../lib/i18n.js"
import {h, useRef, useState} from "../lib/preact.js"
import {button, openDialog} from "./actions.js"
import {empty, field, notice} from "./basics.js"
import {loaded} from "./lists.js"
import {inWords} from "./status.js"

/** @param {string} name */
export const pair = name => openDialog(t("Pair {name}", {name}), close => [h(Pairing, {name}), h("div", "actions", button(t("Close"), close))])

/** A code lasts only as long as the connection that it came from, which is its round. @param {string} name */
async function loadPairing(name) {
  /** @type {[Api.Instance, Api.Passkey, Api.Page<Api.Event>, Api.Status]} */
  const [instance, passkey, endings, service] = await Promise.all([
    get(at`instances/${name}`), get(at`instances/${name}/passkey`), get("events", {instance: name, type: "instance.qr_expired", limit: 1}), get("status"),
  ])
  return {instance, passkey, round: `${endings.items[0]?.id} ${instance.node ?? service.started_at}`}
}

/** @param {{name: string}} props */
function Pairing({name}) {
  const {data, error} = useLive(() => loadPairing(name), [])
  const [issued, setIssued] = useState({code: "", round: ""})
  if (error) return notice("bad", explain(error)) // and no code, which may be over
  return loaded({data}, ({instance: {status, detail}, passkey, round}) => {
    if (status === "connected") return empty(t("{name} is linked", {name}))
    if (["connecting", "disconnected", "banned"].includes(status)) return empty(t("Connecting…"), detail && inWords(detail))
    if (passkey.step !== "none") return h(Passkey, {name, ...passkey})
    const code = issued.round === round && issued.code
    return [
      status === "pairing" && detail && notice("warn", inWords(detail)),
      issued.code && !code && notice("warn", t("That code has expired. Get a new one, or scan this.")),
      code ? [
        h("p", "muted", t("On the phone, open WhatsApp, go to Linked devices, and choose to link with the phone number. Then type:")),
        h("output", "pairing-code", code), button(t("Start again"), () => setIssued({code: "", round: ""})),
      ] : [h(QRCode, {name, round}), h(CodeForm, {name, onCode: code => setIssued({code, round})})],
    ]
  })
}

/** @param {{name: string, round: string}} props */
function QRCode({name, round}) {
  const {data, error} = useLive(() => send("POST", at`instances/${name}/pair`), [round])
  return [
    h("p", "muted", t("On the phone, open WhatsApp, go to Linked devices, and scan this.")),
    error ? notice("bad", t("There is no code to scan."), " ", explain(error))
      : loaded({data}, (/** @type {Api.Pairing} */ {qrcode}) => qrcode && h("img", {class: "qr", src: qrcode, alt: t("The QR code")})),
  ]
}

/** A form that shows the error of what it submits. @param {{verb: string, kind?: string, submit: (form: FormData) => Promise<unknown>, children?: Content}} props */
function Step({verb, kind, submit, children}) {
  const [problem, setProblem] = useState("")
  const busy = useRef(false)
  return h("form", {async onSubmit(event) {
    event.preventDefault()
    if (busy.current) return
    busy.current = true
    setProblem(await submit(new FormData(event.currentTarget)).then(() => "", explain))
    busy.current = false
  }}, children, problem && notice("bad", problem), h("button", kind ?? "", verb))
}

/** @param {{name: string, onCode: (code: string) => void}} props */
const CodeForm = ({name, onCode}) => h(Step, {
  verb: t("Get a code"), submit: async form => onCode((await send("POST", at`instances/${name}/pair`, {phone: form.get("phone")})).pairing_code),
}, field(t("Or pair with a code instead. The phone's number:"), h("input", {type: "tel", name: "phone", required: true, placeholder: "+55 11 99999-8888"})))

/** @param {Api.Passkey & {name: string}} props */
function Passkey({name, step, script, code}) {
  if (code) {
    return h(Step, {key: "confirm", verb: t("The phone shows this code"), kind: "primary", submit: () => send("POST", at`instances/${name}/passkey/confirm`)},
      h("p", "muted", t("Confirm only if the phone shows the same code.")), h("output", "pairing-code", code))
  }
  if (!script) return empty(t("Waiting for the phone…"))
  const site = h("a", {href: "https://web.whatsapp.com", target: "_blank", rel: "noreferrer"}, "web.whatsapp.com")
  return h(Step, {verb: t("Send the response"), kind: "primary", submit: async form => send("POST", at`instances/${name}/passkey`, pastedResponse(String(form.get("response"))))},
    h("p", "muted", rich("WhatsApp asks for this number's passkey, which a browser gives only to WhatsApp's own site. Open {site} and its developer console (F12), run this there, and approve the passkey.", {site})),
    h("pre", "json", script),
    field(t("Then paste the line that it prints"), h("textarea", {name: "response", rows: 4, class: "code"})),
    step === "waiting" && notice("warn", t("Waiting for the phone. If it does not go on, send the response again.")))
}

/** A browser's console copies the place of the call along with the line. @param {string} text */
function pastedResponse(text) {
  try {
    return JSON.parse(text.slice(text.indexOf("{"), text.lastIndexOf("}") + 1))
  } catch {
    throw new Error(t("That is not the JSON that the browser printed."))
  }
}
