// @ts-nocheck
// Tells the page when to look again: at each event, and now and then for what raises none.

import {request} from "./api.js"

const changes = new EventTarget()
const settleTime = 250
const pollTime = 3000

export const nudge = () => changes.dispatchEvent(new Event("change"))

/** @param {() => void} listener @param {AbortSignal} signal */
export const onChange = (listener, signal) => changes.addEventListener("change", listener, {signal})

/** @param {number} milliseconds */
export const pause = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds))

/** @param {AbortSignal} signal */
export async function follow(signal) {
  const nudgeIfSeen = () => document.hidden || nudge()
  const poll = setInterval(nudgeIfSeen, pollTime)
  signal.addEventListener("abort", () => clearInterval(poll))
  document.addEventListener("visibilitychange", nudgeIfSeen, {signal})
  while (!signal.aborted) {
    if (!document.hidden) await nextEvent(signal).catch(() => document.hidden || pause(pollTime))
    await pause(settleTime)
  }
}

/**
 * The stream is left at its first event, so that thousands a second cost the browser and the service no more than four.
 * A hidden tab leaves it too, since a browser has only six connections to a host.
 * @param {AbortSignal} signal
 */
async function nextEvent(signal) {
  const done = new AbortController()
  document.addEventListener("visibilitychange", () => done.abort(), {signal: done.signal})
  try {
    const response = await request("events/stream", {signal: AbortSignal.any([signal, done.signal])})
    nudge() // for all that came since the last stream
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader()
    for (let chunk = await reader?.read(); chunk?.value && !chunk.value.includes("data:"); ) chunk = await reader?.read()
    nudge()
  } finally {
    done.abort()
  }
}
