// Preact, as every view imports it. It parses no markup, so whatever people wrote stays text.

import {createElement} from "../third_party/preact/preact.mjs"

export {createContext, Fragment, render} from "../third_party/preact/preact.mjs"
export {useCallback, useContext, useEffect, useErrorBoundary, useLayoutEffect, useMemo, useReducer, useRef, useState} from "../third_party/preact/hooks.mjs"

/** Preact's h, where a text in place of the props is the class. @type {CreateElement} */
export const h = (/** @type {any} */ type, /** @type {any} */ props, /** @type {Content[]} */ ...children) =>
  createElement(type, typeof props === "string" ? {class: props || undefined} : props, ...children)
