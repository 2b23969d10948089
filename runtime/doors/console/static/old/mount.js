// @ts-nocheck
// Mounts a page that draws its own elements.

import {useSignal} from "../lib/hooks.js"
import {onChange} from "../lib/live.js"
import {h, useRef} from "../lib/preact.js"
import {redraw} from "./lib/dom.js"
import {nudge} from "./lib/live.js"

/** @param {(context: any) => any} page */
export const mount = page => (/** @type {PageProps} */ props) => {
  const ref = useRef(/** @type {HTMLDivElement | null} */ (null))
  useSignal(signal => {
    onChange(nudge, signal)
    if (ref.current) redraw(ref.current, page({...props, signal}))
  }, [String(props.query)])
  return h("div", {ref, class: "stack"})
}
