import {mount} from "./mount.js"
import {deliveriesPage, deliveryPage} from "./pages/deliveries.js"
import {eventPage, eventsPage} from "./pages/events.js"
import {numbersPage} from "./pages/numbers.js"
import {overviewPage} from "./pages/overview.js"
import {phonePage} from "./pages/phone.js"
import {queuePage} from "./pages/queue.js"
import {referencePage} from "./pages/reference.js"
import {flowsPage, runPage, runsPage} from "./pages/runs.js"

export const [Overview, Phone, Numbers, Events, EventPage, Flows, Runs, RunPage, Deliveries, DeliveryPage, Queue, Reference] =
  [overviewPage, phonePage, numbersPage, eventsPage, eventPage, flowsPage, runsPage, runPage, deliveriesPage, deliveryPage, queuePage, referencePage].map(mount)
