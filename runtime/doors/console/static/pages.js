// The pages, in the order of the menu. The first that a token may see is where it starts.

import {t} from "./lib/i18n.js"
import {mount} from "./old/mount.js"
import {chatPage, chatsPage} from "./old/pages/chats.js"
import * as old from "./old/pages.js"

/** @param {string} permission @returns {Page["shown"]} */
const needs = permission => status => status.can.includes(permission)

/** @type {Page[]} */
export const pages = [
  {path: "overview", title: () => t("Overview"), icon: "overview", shown: needs("read"), view: old.Overview},

  {path: "chats", title: () => t("Chats"), icon: "chats", shown: needs("read"), view: mount(chatsPage), one: mount(chatPage)},

  {path: "phone", title: () => t("Phone"), icon: "phone", shown: status => status.dev && !status.app, view: old.Phone},
  {path: "numbers", title: () => t("Numbers"), icon: "numbers", shown: needs("read"), view: old.Numbers},
  {path: "events", title: () => t("Events"), icon: "events", shown: needs("read"), view: old.Events, one: old.EventPage},
  {path: "flows", title: () => t("Flows"), icon: "flows", shown: needs("admin"), view: old.Flows},
  {path: "runs", title: () => t("Runs"), icon: "runs", shown: needs("read"), view: old.Runs, one: old.RunPage},
  {path: "deliveries", title: () => t("Deliveries"), icon: "deliveries", shown: needs("read"), view: old.Deliveries, one: old.DeliveryPage},
  {path: "queue", title: () => t("Send queue"), icon: "queue", shown: needs("read"), view: old.Queue},
  {path: "api", title: () => "API", icon: "api", shown: needs("read"), view: old.Reference},
]
