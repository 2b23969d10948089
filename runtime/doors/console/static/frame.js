// The menu, what is wrong with the service as a whole, and the page that the address names.

import {get, signOut} from "./lib/api.js"
import {explain, sentence} from "./lib/errors.js"
import {StatusContext, useLive, useSignal} from "./lib/hooks.js"
import {rich, t} from "./lib/i18n.js"
import {here} from "./lib/links.js"
import {follow, nudge, poll} from "./lib/live.js"
import {h, useErrorBoundary, useLayoutEffect, useRef, useState} from "./lib/preact.js"
import {pages} from "./pages.js"
import {button} from "./parts/actions.js"
import {badge, empty, link, notice, when} from "./parts/basics.js"
import {icon} from "./parts/icons.js"
import {languageSwitch, themeSwitch} from "./parts/preferences.js"

/** A service that takes longer than this to tell its status counts as not answering. */
const statusTimeout = 5000

export function Frame() {
  const {data, error} = useLive(async () => ({status: /** @type {Api.Status} */ (await get("status", {}, statusTimeout)), at: new Date().toISOString()}), [])
  const reads = data?.status.can.some(permission => permission === "read" || permission === "inbox")
  useSignal(poll, [])
  useSignal(signal => (reads ? follow("events/stream", signal) : undefined), [reads])
  if (!data) {
    return Boolean(error) && h("main", "signin", h("div", "card padded stack",
      notice("warn", explain(error), " ", t("The console keeps trying.")),
      h("div", "actions", button(t("Try again"), nudge, "primary"), button(t("Sign out"), () => signOut()))))
  }
  const {status, at} = data
  const open = pages.filter(page => page.shown(status))
  const {page: name, id, query} = here()
  const page = name ? open.find(each => each.path === name) : open[0]
  return h(StatusContext.Provider, {value: status},
    button(t("Skip to the page"), () => document.querySelector("main")?.focus(), "skip"),
    h(Sidebar, {status, open, current: page}),
    h("div", `content ${page?.full ? "full" : ""} ${error ? "stale" : ""}`,
      alerts(status, error ? at : ""),
      h(Main, {key: page?.full ? page.path : `${page?.path}/${id}`, page, id, query, status})))
}

/** @param {{status: Api.Status, open: Page[], current?: Page}} props */
function Sidebar({status, open, current}) {
  const [unfolded, setUnfolded] = useState(false)
  return h("aside", unfolded ? "sidebar unfolded" : "sidebar",
    h("div", "brand", h("img", {src: "console/icon.svg", alt: ""}), "zapflow", status.dev && badge("dev", "warn"),
      h("button", {class: "plain menu", "aria-label": t("Menu"), "aria-expanded": unfolded, onClick: () => setUnfolded(!unfolded)}, icon("menu"))),
    h("nav", {"aria-label": t("Menu"), onClick: () => setUnfolded(false)}, open.map(page =>
      h("a", {key: page.path, href: `#/${page.path}`, "aria-current": page === current ? "page" : undefined}, icon(page.icon), page.title(), page.mark && h(page.mark, {})))),
    h("footer", "",
      languageSwitch(), themeSwitch(), button([icon("leave"), t("Sign out")], () => signOut(), "plain"),
      h("small", {class: "muted", title: status.version}, `${status.app ?? "admin"} · ${status.version}`)))
}

/** @param {Api.Status} status @param {string} lostSince when zapflow last answered, if it no longer does */
const alerts = ({refused, not_ready}, lostSince) => h("div", "alerts stack",
  lostSince && notice("warn", h("span", "", rich("zapflow does not answer. What you see is from {time}, and the console keeps trying.", {time: when(lostSince)}))),
  not_ready && notice("bad", t("zapflow takes no work."), " ", sentence(not_ready)),
  refused && notice("bad", h("div", "",
    h("strong", "", rich("The change at {time} was refused, so the last good version of the flows runs.", {time: when(refused.at)})),
    h("pre", "", refused.problems.join("\n")))))

/** @param {PageProps & {page?: Page}} props */
function Main({page, ...props}) {
  const main = useRef(/** @type {HTMLElement | null} */ (null))
  const [fault, reset] = useErrorBoundary(error => console.error(error))
  const title = page?.title() ?? t("Not found")
  useLayoutEffect(() => {
    document.title = `${title} · zapflow`
  }, [title])
  useLayoutEffect(() => {
    if (!main.current?.contains(document.activeElement)) main.current?.focus({preventScroll: true})
    scrollTo(0, 0)
  }, [])
  const view = props.id ? page?.one : page?.view
  return h("main", {ref: main, class: "stack", tabIndex: -1},
    fault ? notice("bad", t("This page could not be drawn."), button(t("Try again"), reset))
      : view ? h(view, props)
      : empty(t("There is no such page, or it is not yours to see"), link("#/", t("Go to the start"))))
}
