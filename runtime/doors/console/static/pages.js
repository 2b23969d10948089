// The pages, in the order of the menu. The first that a token may see is where it starts.

import {InboxMark} from "./inbox/notify.js"
import {t} from "./lib/i18n.js"
import {CampaignPage, Campaigns} from "./pages/campaigns.js"
import {Deliveries, DeliveryPage} from "./pages/deliveries.js"
import {EventPage, Events} from "./pages/events.js"
import {Flows} from "./pages/flows.js"
import {InboxPage} from "./pages/inbox.js"
import {Knowledge} from "./pages/knowledge.js"
import {Numbers} from "./pages/numbers.js"
import {Overview} from "./pages/overview.js"
import {Phone} from "./pages/phone.js"
import {Queue} from "./pages/queue.js"
import {Reference} from "./pages/reference.js"
import {RunPage, Runs} from "./pages/runs.js"
import {TeamPage} from "./pages/team.js"
import {Usage} from "./pages/usage.js"

/** @param {string} permission @returns {Page["shown"]} */
const needs = permission => status => status.can.includes(permission)

/** @type {Page[]} */
export const pages = [
  {path: "overview", title: () => t("Overview"), icon: "overview", shown: needs("read"), view: Overview},

  {path: "inbox", title: () => t("Inbox"), icon: "chats", shown: status => needs("read")(status) || needs("inbox")(status), view: InboxPage, one: InboxPage, full: true, mark: InboxMark},
  {path: "team", title: () => t("Team"), icon: "team", shown: needs("admin"), view: TeamPage},

  {path: "phone", title: () => t("Phone"), icon: "phone", shown: status => status.dev && !status.app, view: Phone},
  {path: "numbers", title: () => t("Numbers"), icon: "numbers", shown: needs("read"), view: Numbers},
  {path: "events", title: () => t("Events"), icon: "events", shown: needs("read"), view: Events, one: EventPage},
  {path: "flows", title: () => t("Flows"), icon: "flows", shown: needs("admin"), view: Flows},
  {path: "knowledge", title: () => t("Knowledge"), icon: "knowledge", shown: needs("read"), view: Knowledge},
  {path: "runs", title: () => t("Runs"), icon: "runs", shown: needs("read"), view: Runs, one: RunPage},
  {path: "deliveries", title: () => t("Deliveries"), icon: "deliveries", shown: needs("read"), view: Deliveries, one: DeliveryPage},
  {path: "campaigns", title: () => t("Campaigns"), icon: "campaigns", shown: needs("read"), view: Campaigns, one: CampaignPage},
  {path: "queue", title: () => t("Send queue"), icon: "queue", shown: needs("read"), view: Queue},
  {path: "usage", title: () => t("Usage"), icon: "usage", shown: needs("read"), view: Usage},
  {path: "api", title: () => "API", icon: "api", shown: needs("read"), view: Reference},
]
