// The console's languages. A text is written in English, and is its own key in the catalogs of texts/.

export const languages = {en: "English", pt: "Português", es: "Español"}

const languageKey = "zapflow.language"
const columns = ["pt", "es"]

/** @type {Record<string, string[]>} */
let catalog = {}
let current = "en"

export const language = () => current

/** The browser's own variety of the language, such as pt-BR, for dates and numbers. */
export const locale = () => navigator.languages.find(tag => tag.split("-")[0] === current) ?? current

/** Speaks the language that was chosen, or else the first of the browser's that the console has. */
export async function loadLanguage() {
  const wanted = [localStorage.getItem(languageKey), ...navigator.languages.map(tag => tag.split("-")[0])]
  const code = wanted.find(each => each && Object.hasOwn(languages, each)) ?? "en"
  if (code !== "en" && !Object.keys(catalog).length) catalog = await (await fetch("console/texts.json")).json()
  document.documentElement.lang = current = code
  dispatchEvent(new Event("language"))
}

/** @param {string} code */
export function chooseLanguage(code) {
  localStorage.setItem(languageKey, code)
  return loadLanguage()
}

/**
 * A text with elements in its {places}. What follows ## tells apart texts that are alike only in English, and is not shown.
 * @param {string} text a literal, so that a test can find it @param {Record<string, Content>} values
 */
export function rich(text, values) {
  const translated = catalog[text]?.[columns.indexOf(current)] ?? text.split("##")[0]
  return translated.split(/\{(\w+)\}/).map((part, i) => (i % 2 ? values[part] : part))
}

/** @param {string} text a literal @param {Record<string, string | number | undefined>} [values] */
export const t = (text, values = {}) => rich(text, values).join("")

/** A text about a count, which is its {n}. @param {number} n @param {string} one @param {string} many @param {Record<string, string | number | undefined>} [values] */
export const plural = (n, one, many, values) => rich(n === 1 ? one : many, {...values, n: n.toLocaleString(locale())}).join("")
