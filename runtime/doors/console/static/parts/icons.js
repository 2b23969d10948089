import {h} from "../lib/preact.js"

const paths = {
  overview: "M4 20V11M10 20V4M16 20v-6M21 20H3",
  phone: "M8 2h8a2 2 0 0 1 2 2v16a2 2 0 0 1-2 2H8a2 2 0 0 1-2-2V4a2 2 0 0 1 2-2zM11 18h2",
  numbers: "M10 3L8 21M16 3l-2 18M4 9h17M3 15h17",
  chats: "M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3H8l-5 4V7a3 3 0 0 1 3-3z",
  team: "M9 4a3.5 3.5 0 1 1 0 7 3.5 3.5 0 0 1 0-7zM2 20c0-7 14-7 14 0M16 4.5a3.5 3.5 0 0 1 0 6M19 15c2 1 3 2.5 3 5",
  bell: "M6 17V10a6 6 0 0 1 12 0v7l2 1H4zM10 21h4",
  back: "M15 5l-7 7 7 7",
  about: "M12 3a9 9 0 1 1 0 18 9 9 0 0 1 0-18zM12 11v6M12 7.5h.01",
  quote: "M9 5L3 11l6 6M3 11h11c5 0 7 3 7 8",
  file: "M20 11l-8 8a5 5 0 0 1-7-7l8-8a3.3 3.3 0 0 1 5 5l-8 8a1.6 1.6 0 0 1-2.5-2.5L15 7",
  knowledge: "M12 6C9 4 6 4 3 5v14c3-1 6-1 9 1 3-2 6-2 9-1V5c-3-1-6-1-9 1zM12 6v14",
  saved: "M6 3h12v18l-6-5-6 5z",
  stop: "M6 6h12v12H6z",
  events: "M2 12h4l3-8 6 16 3-8h4",
  flows: "M9 3h6v5H9zM3 16h6v5H3zM15 16h6v5h-6zM12 8v4M6 16v-4h12v4",
  runs: "M7 4l13 8-13 8z",
  deliveries: "M14 4h6v6M20 4l-9 9M18 14v6H4V6h6",
  campaigns: "M3 10v4h4l11 5V5L7 10zM7 14l1 6h3l-1-4.5M21 10v4",
  queue: "M4 6h16M4 12h16M4 18h9",
  usage: "M6 3h12v18l-3-2-3 2-3-2-3 2zM9 8h6M9 12h6",
  api: "M8 7l-5 5 5 5M16 7l5 5-5 5M13.5 5l-3 14",
  send: "M4 12L3 4l18 8-18 8zM4 12h8",
  photo: "M3 5h18v14H3zM3 16l5-5 5 5 3-3 5 5M16 9h.01",
  voice: "M12 3a3 3 0 0 1 3 3v5a3 3 0 0 1-6 0V6a3 3 0 0 1 3-3zM5 11a7 7 0 0 0 14 0M12 18v3",
  place: "M12 21c-4-4-7-7-7-11a7 7 0 0 1 14 0c0 4-3 7-7 11zM12 10h.01",
  theme: "M20 14A8 8 0 1 1 10 4a7 7 0 0 0 10 10z",
  leave: "M10 4H4v16h6M15 8l4 4-4 4M19 12H9",
  menu: "M4 6h16M4 12h16M4 18h16",
  alert: "M12 4l9 16H3zM12 10v4M12 17h.01",
  done: "M5 13l5 5 9-11",
  failed: "M6 6l12 12M18 6L6 18",
  waiting: "M9 6v12M15 6v12",
  skipped: "M6 12h12",
  trigger: "M13 3L5 14h6l-1 7 9-11h-6z",
}

/** @typedef {keyof typeof paths} Icon */

/** @param {Icon} name */
export const icon = name => h("svg", {class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true"}, h("path", {d: paths[name]}))
