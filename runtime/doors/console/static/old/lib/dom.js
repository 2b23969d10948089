// @ts-nocheck
// Builds elements. Nothing here parses markup, so whatever people wrote stays text.

/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} [attributes] or just the class
 * @param {Content[]} children
 */
export function h(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children)
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Content[]} children
 */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children)
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes | string | undefined} attributes
 * @param {Content} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(typeof attributes === "string" ? {class: attributes || undefined} : attributes ?? {})) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value)
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value))
  }
  element.append(...nodes(children))
  return element
}

/**
 * @param {Content} content
 * @returns {(Node | string)[]}
 */
function nodes(content) {
  if (Array.isArray(content)) return content.flatMap(nodes)
  if (content === false || content === null || content === undefined || content === "") return []
  return [typeof content === "number" ? String(content) : content]
}

/** What makes a control the same one after a redraw. @param {Element} control */
const identity = control => control.closest("[data-key]")?.getAttribute("data-key") + control.tagName + (control.getAttribute("href") ?? control.getAttribute("name") ?? control.ariaLabel ?? control.textContent)

/**
 * Replaces what an element holds, and keeps the focus and what was unfolded.
 * @param {Element} element
 * @param {Content[]} content
 */
export function redraw(element, ...content) {
  const active = document.activeElement
  const focused = active && element.contains(active) && identity(active)
  const unfolded = new Map([...element.querySelectorAll("details")].map(details => [details.dataset.key, details.open]))
  element.replaceChildren(...nodes(content))
  for (const details of element.querySelectorAll("details")) details.open = unfolded.get(details.dataset.key) ?? details.open
  if (!focused) return
  const same = [...element.querySelectorAll("a, button, input, summary")].find(control => identity(control) === focused)
  if (same instanceof HTMLElement) same.focus({preventScroll: true})
}
