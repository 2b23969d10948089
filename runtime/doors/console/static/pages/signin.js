import {keepToken} from "../lib/api.js"
import {rich, t} from "../lib/i18n.js"
import {h, useLayoutEffect, useRef} from "../lib/preact.js"
import {field, notice} from "../parts/basics.js"
import {languageSwitch} from "../parts/preferences.js"

/** @param {{enter: () => void, problem?: string}} props */
export function SignIn({enter, problem}) {
  const token = useRef(/** @type {HTMLInputElement | null} */ (null))
  useLayoutEffect(() => {
    document.title = `${t("Sign in")} · zapflow`
    token.current?.focus()
  }, [])
  return h("main", "signin", h("form", {class: "card stack", onSubmit(event) {
    event.preventDefault()
    keepToken(token.current?.value ?? "")
    enter()
  }},
  h("div", "spread", h("h1", "brand", h("img", {src: "console/icon.svg", alt: ""}), "zapflow"), languageSwitch()),
  field(t("Token"), h("input", {ref: token, type: "password", name: "token", required: true, autocomplete: "current-password"})),
  problem && notice("bad", problem), h("button", "primary", t("Sign in")),
  h("p", "muted", rich("The admin's is {variable}, or else in the file {file}. An app's token shows that app's numbers.",
    {variable: h("code", "", "ZAPFLOW_TOKEN"), file: h("code", "", "data/token")}))))
}
