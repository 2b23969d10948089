// Shows the sign-in page or the frame, again whenever the address, the token or the language changes.

import {Frame} from "./frame.js"
import {hasToken, keepToken} from "./lib/api.js"
import {loadLanguage} from "./lib/i18n.js"
import {here, hereWith} from "./lib/links.js"
import {h, render} from "./lib/preact.js"
import {SignIn} from "./pages/signin.js"
import {restoreTheme} from "./parts/preferences.js"

const root = document.body.appendChild(document.createElement("div"))
let signIns = 0
let problem = ""

function enter() {
  signIns++
  problem = ""
  show()
}

function show() {
  render(hasToken() ? h(Frame, {key: signIns}) : h(SignIn, {enter, problem}), root)
}

/** A sign-in link has the token after its #, which no server sees. It leaves the address at once. */
function route() {
  const {page, query} = here()
  const token = query.get("token")
  if (!token) return show()
  keepToken(token)
  history.replaceState(null, "", page === "signin" ? "#/" : hereWith({token: ""}))
  enter()
}

restoreTheme()
await loadLanguage().catch(() => {}) // English needs no catalog
addEventListener("language", show)
addEventListener("hashchange", route)
addEventListener("signout", event => {
  problem = /** @type {CustomEvent} */ (event).detail ?? ""
  show()
})
route()
