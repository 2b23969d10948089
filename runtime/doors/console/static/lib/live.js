// Tells the page when to look again: at each event, and now and then for what raises none.

import {request} from "./api.js"

const changes = new EventTarget()
const settleTime = 250
const pollTime = 3000

export const nudge = () => void changes.dispatchEvent(new Event("change"))

/** @param {() => void} listener @param {AbortSignal} signal */
export const onChange = (listener, signal) => changes.addEventListener("change", listener, {signal})

/** @param {number} milliseconds */
export const pause = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds))

/** Nudges every few seconds while the tab is seen. @param {AbortSignal} signal */
export function poll(signal) {
  const nudgeIfSeen = () => {
    if (!document.hidden) nudge()
  }
  const timer = setInterval(nudgeIfSeen, pollTime)
  signal.addEventListener("abort", () => clearInterval(timer))
  document.addEventListener("visibilitychange", nudgeIfSeen, {signal})
}

/** Nudges when a stream of server-sent events has news. @param {string} stream its path under /v1/ @param {AbortSignal} signal */
export async function follow(stream, signal) {
  while (!signal.aborted) {
    if (!document.hidden) await nextEvent(stream, signal).catch(() => (document.hidden ? undefined : pause(pollTime)))
    await pause(settleTime)
  }
}

/**
 * The stream is left at its first event, so that thousands a second cost the browser and the service no more than four.
 * A hidden tab leaves it too, since a browser has only six connections to a host.
 * @param {string} stream @param {AbortSignal} signal
 */
async function nextEvent(stream, signal) {
  const done = new AbortController()
  document.addEventListener("visibilitychange", () => done.abort(), {signal: done.signal})
  try {
    const response = await request(stream, {signal: AbortSignal.any([signal, done.signal])})
    nudge() // for all that came since the last stream
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader()
    for (let chunk = await reader?.read(); chunk?.value && !chunk.value.includes("data:"); ) chunk = await reader?.read()
    nudge()
  } finally {
    done.abort()
  }
}
