// The files in messages.

import {ApiError, at, request, withQuery} from "../lib/api.js"
import {explain} from "../lib/errors.js"
import {useFile} from "../lib/hooks.js"
import {locale, t} from "../lib/i18n.js"
import {h, useLayoutEffect, useRef, useState} from "../lib/preact.js"
import {button, openDialog} from "../parts/actions.js"
import {icon} from "../parts/icons.js"
import {labelOf} from "./words.js"

/** A larger file waits for a click, since it may be on a phone's data plan. */
const loadsUnasked = 5e6

export const fileKinds = ["image", "sticker", "audio", "video", "document"]

/** @param {number} [bytes] */
export const size = bytes => (bytes ? (bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toLocaleString(locale(), {maximumFractionDigits: 1})} MB`) : "")

/** Saves a file of the API. It is never opened here, where a page in it would be ours. @param {string} path @param {string} name */
export async function download(path, name) {
  const href = URL.createObjectURL(new Blob([await (await request(path)).blob()], {type: "application/octet-stream"}))
  Object.assign(document.createElement("a"), {href, download: name}).click()
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
}

/** @param {{media: Inbox.Media, type: string, instance: string}} props */
export function Attachment({media, type, instance}) {
  const kind = fileKinds.includes(type) ? type : media.mime_type?.split("/")[0] ?? ""
  const label = media.file_name || labelOf(kind, media.voice)
  const [wanted, setWanted] = useState(false), box = useRef(/** @type {HTMLDivElement | null} */ (null))
  useLayoutEffect(() => {
    if (!box.current || (media.size ?? 0) > loadsUnasked) return
    const watcher = new IntersectionObserver(seen => seen.some(each => each.isIntersecting) && setWanted(true))
    watcher.observe(box.current)
    return () => watcher.disconnect()
  }, [media.id])
  if (!media.id) return h("em", "muted", label)
  const path = withQuery(at`media/${media.id}`, {instance})
  const save = () => download(path, media.file_name || `${media.id}.${media.mime_type?.match(/\/(\w+)/)?.[1] ?? "bin"}`).catch(error => {
    throw new Error(whyNoFile(error))
  })
  const labelled = [icon("file"), h("bdi", "", label), h("small", "muted", size(media.size))]
  if (!["image", "sticker", "audio", "video"].includes(kind)) return button(labelled, save, "file")
  return h("div", {ref: box, class: `media ${kind}`}, wanted ? h(Player, {path, kind, label, save}) : button(labelled, () => setWanted(true), "file"))
}

/** @param {unknown} error */
const whyNoFile = error => (error instanceof ApiError && [404, 410].includes(error.status) ? t("The file is no longer available. Ask for it again.") : explain(error))

/** @param {{path: string, kind: string, label: string, save: () => unknown}} props */
function Player({path, kind, label, save}) {
  const [tries, setTries] = useState(0), {data: src, error} = useFile(path, tries)
  const [unplayable, setUnplayable] = useState(false), onError = () => setUnplayable(true)
  if (error) return h("div", "why", h("em", "muted", `${label}. ${whyNoFile(error)}`), button(t("Try again"), () => setTries(tries + 1), "small"))
  if (!src) return h("em", "muted", `${label}…`)
  if (unplayable) return button([icon("file"), t("Download: {name}", {name: label})], save, "file")
  if (kind === "audio" || kind === "video") return h(kind, {src, controls: true, onError, "aria-label": label})
  const enlarge = () => openDialog(label, close =>
    [h("img", {src, alt: label}), h("div", "actions", button(t("Download"), save), button(t("Close##dialog"), close, "primary"))], "photo")
  return h("button", {class: "enlarge", onClick: enlarge}, h("img", {src, alt: label, onError}))
}
