// Records a voice note. zapflow repacks the WebM of Chromium and Safari as the Ogg that phones play.

import {useNow} from "../lib/hooks.js"
import {t} from "../lib/i18n.js"
import {h, useLayoutEffect, useRef, useState} from "../lib/preact.js"
import {Button} from "../parts/actions.js"
import {icon} from "../parts/icons.js"

const formats = ["audio/ogg;codecs=opus", "audio/webm;codecs=opus"]

/** @param {{done: (file: File) => void}} props */
export function Recorder({done}) {
  const [since, setSince] = useState(0)
  const recorder = useRef(/** @type {MediaRecorder | undefined} */ (undefined)), gone = useRef(false)
  // Leaving the chat ends a recording, which stays in its draft.
  useLayoutEffect(() => () => {
    gone.current = true
    recorder.current?.stop()
  }, [])
  async function start() {
    if (!navigator.mediaDevices) throw new Error(t("A browser records only on an https address, or on localhost."))
    const stream = await navigator.mediaDevices.getUserMedia({audio: {channelCount: 1}}).catch(() => {
      throw new Error(t("There is no microphone, or the browser may not use it."))
    })
    const release = () => stream.getTracks().forEach(track => track.stop())
    if (gone.current) return release()
    recorder.current = new MediaRecorder(stream, {mimeType: formats.find(format => MediaRecorder.isTypeSupported(format)), audioBitsPerSecond: 32_000})
    recorder.current.ondataavailable = ({data}) => {
      release()
      setSince(0)
      done(new File([data], t("Voice note"), {type: data.type}))
    }
    recorder.current.start()
    setSince(Date.now())
  }
  const title = since ? t("Stop recording") : t("Record a voice note")
  return h(Button, {class: since ? "recording" : "plain", title, "aria-label": title, action: since ? () => recorder.current?.stop() : start},
    icon(since ? "stop" : "voice"), since > 0 && h(Elapsed, {since}))
}

/** @param {{since: number}} props */
function Elapsed({since}) {
  const seconds = Math.max(Math.floor((useNow(250) - since) / 1000), 0)
  return h("span", "figure", `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`)
}
