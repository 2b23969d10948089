import {count, moment} from "../lib/format.js"
import {t} from "../lib/i18n.js"
import {h} from "../lib/preact.js"

const height = 56
const step = 5

/**
 * An hour of one figure, a bar a minute.
 * @param {string} title @param {number} headline @param {Api.Minute[]} minutes @param {"events" | "failures" | "backlog"} figure
 */
export function chart(title, headline, minutes, figure) {
  const peak = Math.max(0, ...minutes.map(minute => minute[figure]))
  const bars = minutes.map((minute, i) => {
    const size = minute[figure] ? Math.max(3, minute[figure] / peak * height) : 1.5
    return h("rect", {x: i * step, y: height - size, width: step - 1.2, height: size, class: minute[figure] ? "some" : undefined},
      h("title", {}, `${moment(minute.time, {seconds: false})}: ${count(minute[figure])}`))
  })
  const most = t("peak {n}", {n: count(peak)})
  return h("figure", `card chart ${figure}`,
    h("figcaption", "", h("span", "muted", title), h("strong", "", count(headline))),
    h("svg", {viewBox: `0 0 ${minutes.length * step} ${height}`, preserveAspectRatio: "none", role: "img", "aria-label": most}, bars),
    h("div", "axis", h("span", "", t("1 h ago")), h("span", "", most), h("span", "", t("now"))))
}
