// @ts-nocheck
import {h, svg} from "../lib/dom.js"
import {count, moment} from "../lib/format.js"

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
    return svg("rect", {x: i * step, y: height - size, width: step - 1.2, height: size, class: minute[figure] ? "some" : undefined},
      svg("title", {}, `${moment(minute.time)}: ${count(minute[figure])}`))
  })
  return h("figure", `card chart ${figure}`,
    h("figcaption", "", h("span", "muted", title), h("strong", "", count(headline))),
    svg("svg", {viewBox: `0 0 ${minutes.length * step} ${height}`, preserveAspectRatio: "none", role: "img", "aria-label": `At most ${peak} in a minute`}, bars),
    h("div", "axis", h("span", "", "1 h ago"), h("span", "", `peak ${count(peak)}`), h("span", "", "now")))
}
