// Hooks for data that stays current, and for what the browser keeps.

import {request} from "./api.js"
import {onChange, pause} from "./live.js"
import {createContext, useContext, useEffect, useLayoutEffect, useRef, useState} from "./preact.js"

const longestRest = 2000

/** An effect whose signal ends with it. @param {(signal: AbortSignal) => unknown} effect @param {unknown[]} inputs */
export function useSignal(effect, inputs) {
  useLayoutEffect(() => {
    const life = new AbortController()
    effect(life.signal)
    return () => life.abort()
  }, inputs)
}

/** @template T @typedef {{data?: T, error?: unknown}} Loaded */

/**
 * Loads now, at each nudge unless paused, and afresh when an input changes. When loading fails, the last data stays beside the error.
 * @template T @param {() => Promise<T>} load @param {unknown[]} inputs @param {{paused?: boolean}} [options] @returns {Loaded<T>}
 */
export function useLive(load, inputs, {paused = false} = {}) {
  const key = JSON.stringify(inputs)
  const [state, setState] = useState(/** @type {Loaded<T> & {key?: string}} */ ({}))
  const latest = useRef({load, paused})
  latest.current = {load, paused}
  useSignal(signal => {
    let loading = false, stale = false, loaded = false
    async function refresh() {
      stale = loading
      if (loading || signal.aborted || loaded && latest.current.paused) return
      loading = true
      const start = performance.now()
      const outcome = await latest.current.load().then(data => ({data, error: undefined}), error => ({error}))
      loaded ||= !outcome.error
      if (!signal.aborted) setState(last => ({...(last.key === key && last), ...outcome, key}))
      // What is slow to load is asked for less often.
      await pause(Math.min(performance.now() - start, longestRest))
      loading = false
      if (stale) refresh()
    }
    refresh()
    onChange(refresh, signal)
  }, [key])
  return state.key === key ? state : {}
}

export const StatusContext = createContext(/** @type {Api.Status | undefined} */ (undefined))

/** Who is signed in and what they may do, as of the last few seconds. Dialogs are outside it. */
export const useStatus = () => /** @type {Api.Status} */ (useContext(StatusContext))

/** A text, such as a draft, that outlasts the page and a reload. @param {string} key @returns {[string, (text: string) => void]} */
export function useKept(key) {
  const name = `zapflow.kept.${key}`
  const [, setLast] = useState({})
  return [sessionStorage.getItem(name) ?? "", text => {
    if (text) sessionStorage.setItem(name, text)
    else sessionStorage.removeItem(name)
    setLast({})
  }]
}

/** A file of the API as an address that an img or an audio can take. Raise tries to load it again. @param {string} path under /v1/ @returns {Loaded<string>} */
export function useFile(path, tries = 0) {
  const [state, setState] = useState(/** @type {Loaded<string>} */ ({}))
  useSignal(async signal => {
    setState({})
    try {
      const url = URL.createObjectURL(await (await request(path, {signal})).blob())
      signal.addEventListener("abort", () => URL.revokeObjectURL(url))
      setState({data: url})
    } catch (error) {
      if (!signal.aborted) setState({error})
    }
  }, [path, tries])
  return state
}

/** The time, again after each interval. @param {number} milliseconds */
export function useNow(milliseconds) {
  const [now, setNow] = useState(Date.now)
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), milliseconds)
    return () => clearInterval(timer)
  }, [milliseconds])
  return now
}
