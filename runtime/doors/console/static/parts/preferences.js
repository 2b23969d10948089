// The switches for the language, and for light and dark.

import {chooseLanguage, language, languages, t} from "../lib/i18n.js"
import {h} from "../lib/preact.js"
import {attempt, button} from "./actions.js"
import {select} from "./basics.js"
import {icon} from "./icons.js"

const themeKey = "zapflow.theme"
const {dataset} = document.documentElement

export function restoreTheme() {
  const theme = localStorage.getItem(themeKey)
  if (theme) dataset.theme = theme
}

function switchTheme() {
  const theme = dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light")
  dataset.theme = theme === "dark" ? "light" : "dark"
  localStorage.setItem(themeKey, dataset.theme)
}

export const themeSwitch = () => button([icon("theme"), t("Light or dark")], switchTheme, "plain")

export const languageSwitch = () => select({
  name: "language", class: "language", "aria-label": t("Language"), value: language(),
  onChange: ({currentTarget: {value}}) => attempt(() => chooseLanguage(value)),
}, Object.entries(languages))
