// Where an answer or a private note is written.

import {ApiError, send} from "../lib/api.js"
import {explain} from "../lib/errors.js"
import {base64} from "../lib/format.js"
import {useNow, useStatus} from "../lib/hooks.js"
import {t} from "../lib/i18n.js"
import {nudge} from "../lib/live.js"
import {h, useLayoutEffect, useMemo, useRef, useState} from "../lib/preact.js"
import {Button, button} from "../parts/actions.js"
import {notice} from "../parts/basics.js"
import {icon} from "../parts/icons.js"
import {matching, openAnswers, useAnswers} from "./answers.js"
import {newKey} from "./draft.js"
import {size} from "./media.js"
import {Recorder} from "./recorder.js"
import {openTemplates} from "./templates.js"
import {changeChat, handOver} from "./thread.js"

/** A request holds 64 MB, and base64 adds a third. */
const largestFile = 48e6
const touch = matchMedia("(pointer: coarse)")

/** How WhatsApp is to show a file. What phones might not play goes as a document. @param {File} file */
function typeOf(file) {
  if (/^image\/(jpeg|png|webp)$/.test(file.type)) return "image"
  if (/^audio\/(mpeg|mp4|x-m4a|aac)$/.test(file.type)) return "audio"
  return file.type === "video/mp4" ? "video" : "document"
}

/** @param {{chat: Inbox.Chat, number: Api.Instance, me: string, draft: import("./draft.js").DraftOf, noteTyping: () => void}} props */
export function Composer({chat, number, me, draft, noteTyping}) {
  const {can} = useStatus(), now = useNow(30_000)
  const {text = "", note, quote} = draft.read(), files = note ? [] : draft.files()
  const [problem, setProblem] = useState(""), [busy, setBusy] = useState(false), [chosen, setChosen] = useState(0)
  const input = useRef(/** @type {HTMLTextAreaElement | null} */ (null)), picker = useRef(/** @type {HTMLInputElement | null} */ (null))
  const answers = useAnswers(chat.instance, text.startsWith("/")), offered = matching(answers ?? [], text)
  const cloud = number.provider === "cloud", left = Date.parse(chat.window_until ?? "") - now, shut = cloud && !(left > 0) && !note
  useLayoutEffect(() => {
    if (!touch.matches && !document.activeElement?.matches("input")) input.current?.focus()
  }, [])
  useLayoutEffect(() => {
    const area = input.current
    if (!area) return
    area.style.height = "auto"
    area.style.height = `${area.scrollHeight + 2}px`
  }, [text])

  /** @param {object} content @param {string} key */
  async function post(content, key) {
    // A member's message takes the chat by itself. That of a token which programs may use too does not.
    if (can.includes("send") && !(chat.status === "open" && chat.assignee)) chat = await handOver(chat, {assignee: me})
    await send("POST", "messages", {instance: chat.instance, to: chat.id, handoff: true, ...content}, {"Idempotency-Key": key})
  }
  async function submit() {
    if (busy || shut || !text.trim() && !files.length) return
    setBusy(true)
    setProblem("")
    await (note ? addNote(chat, draft) : sendDraft(draft, post)).catch(error =>
      setProblem(error instanceof ApiError && error.unanswered && !note
        ? t("zapflow did not answer. Your draft is kept, and sending it again as it is will not send it twice.") : `${explain(error)} ${t("Your draft is kept.")}`))
    setBusy(false)
    document.querySelector(".history")?.scrollTo(0, 0) // its end, where the answer will show
    nudge()
  }
  /** @param {File[]} picked @param {string} [type] */
  function attach(picked, type) {
    const refused = picked.filter(file => !file.size || file.size > largestFile)
    setProblem(refused.length ? t("{name} is empty, or larger than {size}.", {name: refused.map(file => file.name).join(", "), size: size(largestFile)}) : "")
    draft.changeFiles(had => [...had, ...picked.filter(file => !refused.includes(file)).map(file => ({file, name: file.name, type: type ?? typeOf(file), key: newKey()}))])
    if (note) draft.change({note: false})
    input.current?.focus()
  }
  /** @param {Event} event @param {DataTransfer | null} data */
  function attachFrom(event, data) {
    if (!data?.files.length || event.type === "paste" && data.getData("text/plain").trim() && data.types.includes("text/html")) return // a copy from a document brings a picture of itself
    event.preventDefault()
    attach([...data.files])
  }
  /** @param {string} words */
  function write(words) {
    draft.change({text: words})
    setChosen(0)
    setProblem("")
    input.current?.focus()
  }
  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    const step = {ArrowDown: 1, ArrowUp: offered.length - 1}[event.key], enter = event.key === "Enter" && !event.shiftKey && !event.isComposing
    if (offered.length && step !== undefined) setChosen((chosen + step) % offered.length)
    else if (offered.length && enter) write(offered[chosen % offered.length].text)
    else if (enter && !note && /^\/\S*\s*$/.test(text)) setProblem(answers ? t("No saved answer matches {text}. Press Send to send it as it is.", {text: text.trim()}) : "")
    else if (enter && !touch.matches) submit()
    else return
    event.preventDefault()
  }

  const label = note ? t("A note that only the team sees") : t("Write an answer, or / for a saved one")
  /** @param {import("../parts/icons.js").Icon} name @param {string} title @param {() => unknown} action */
  const tool = (name, title, action) => h(Button, {class: "plain", title, "aria-label": title, action}, icon(name))
  return h("div", {class: note ? "reply noting" : "reply", onDragOver: event => event.preventDefault(), onDrop: event => attachFrom(event, event.dataTransfer)},
    problem && notice("bad", problem),
    !note && (number.status !== "connected" || number.paused) && notice("warn", t("{name} cannot send now. Your answer will wait in its queue until it can.", {name: number.name})),
    shut && notice("warn", t("The contact last wrote over 24 hours ago, so only a template can be sent.")),
    offered.length > 0 && h("div", "offered", offered.map((answer, i) =>
      h("button", {class: i === chosen ? "chosen" : "", onClick: () => write(answer.text)}, h("strong", "", answer.name), h("span", "gist", answer.text)))),
    quote && !note && h("div", "attached", icon("quote"), h("bdi", "gist", quote.text), tool("failed", t("Remove the quote"), () => draft.change({quote: undefined}))),
    files.map(each => h("div", {key: each.key, class: "attached"}, each.file ? h(Preview, {file: each.file, type: each.type}) : h("span", "gist error", lost(each)),
      tool("failed", t("Remove the file"), () => draft.changeFiles(had => had.filter(other => other.key !== each.key))))),
    h("textarea", {ref: input, name: "text", rows: 1, dir: "auto", value: text, placeholder: label, "aria-label": label, onKeyDown,
      onPaste: event => attachFrom(event, event.clipboardData),
      onInput({currentTarget}) {
        write(currentTarget.value)
        if (!note) noteTyping()
      }}),
    h("div", "tools",
      h("input", {ref: picker, type: "file", multiple: true, hidden: true, onChange({currentTarget}) {
        attach([...currentTarget.files ?? []])
        currentTarget.value = ""
      }}),
      tool("file", t("Attach files"), () => picker.current?.click()),
      h(Recorder, {done: file => attach([file], "voice")}),
      tool("saved", t("Saved answers"), () => openAnswers(chat.instance, can.includes("inbox"), text, saved => write([draft.read().text, saved].filter(Boolean).join("\n")))),
      h("button", {class: "plain", "aria-pressed": Boolean(note), onClick() {
        draft.change({note: !note})
        input.current?.focus()
      }}, t("Note")),
      cloud && button(t("Template"), () => openTemplates(chat, post), shut ? "primary" : "plain"),
      h("small", "muted window", cloud && left > 0 && t("{hours} h {minutes} min left to answer", {hours: Math.floor(left / 36e5), minutes: Math.floor(left / 6e4) % 60})),
      h("button", {class: "primary", "aria-disabled": busy || shut || undefined, onClick: submit}, note ? t("Add the note") : t("Send##message"))))
}

/** A browser tells a file's type by its name, so an iPhone's HEIC may come as a JPEG. @param {File} [file] */
const opensAsPicture = async file => file && createImageBitmap(file).then(picture => {
  picture.close()
  return true
}, () => false)

/** @param {Inbox.Attached} attached */
const lost = ({name}) => t("The browser did not keep {name}. Remove it, and attach it again.", {name})

/** Takes from a draft what has been sent, and leaves what was typed meanwhile. @param {import("./draft.js").DraftOf} draft @param {string} sent */
function consume(draft, sent) {
  const {text = ""} = draft.read()
  return text.startsWith(sent) ? text.slice(sent.length).trimStart() : text
}

/** @param {Inbox.Chat} chat @param {import("./draft.js").DraftOf} draft */
async function addNote(chat, draft) {
  const {text = ""} = draft.read()
  await changeChat(chat, {note: text})
  const rest = consume(draft, text)
  draft.change({text: rest, note: Boolean(rest)})
}

/**
 * Sends each file, and the text as the caption of the first that can have one. Each part leaves the draft once zapflow has it.
 * @param {import("./draft.js").DraftOf} draft @param {(content: object, key: string) => Promise<void>} post
 */
async function sendDraft(draft, post) {
  const {text = "", quote, key = newKey()} = draft.read(), files = draft.files()
  const captioned = files.find(({type}) => type !== "voice" && type !== "audio")
  const words = {text: text.trim() || undefined, quoted_id: quote?.id}
  const carrier = captioned ?? (words.text ? undefined : files[0])
  const wordsSent = () => draft.change({text: consume(draft, text), quote: undefined})
  for (const each of files) {
    const bytes = each.file && await base64(each.file).catch(() => "") // it may have been moved or changed since it was attached
    if (!bytes) throw new Error(lost(each))
    const type = each.type === "image" && !await opensAsPicture(each.file) ? "document" : each.type
    const media = {type, base64: bytes, file_name: type === "document" ? each.name : undefined}
    await post({media, ...(each === carrier && words)}, each === carrier && (words.text || quote) ? key + each.key : each.key)
    draft.changeFiles(had => had.filter(other => other.key !== each.key))
    if (each === carrier) wordsSent()
  }
  if (carrier) return
  await post(words, key)
  wordsSent()
}

/** @param {{file: File, type: string}} props */
function Preview({file, type}) {
  const src = useMemo(() => URL.createObjectURL(file), [file])
  useLayoutEffect(() => () => URL.revokeObjectURL(src), [src])
  if (type === "voice") return h("audio", {src, controls: true, class: "gist", "aria-label": t("Voice note")})
  return [type === "image" ? h("img", {src, alt: ""}) : icon("file"), h("bdi", "gist", file.name), h("small", "muted", size(file.size))]
}
