import shout from "shout"
import {refuse} from "./helper"

const cases = {
  imports: () => shout("hi"),
  throws: () => refuse("too far"),
  unhandled(zap) {
    zap.send({to: "5511977776666", text: "hi"})
    return "unnoticed"
  },
  forever: () => new Promise(() => {}),
  cycle() {
    const a = {a: {}}
    return a.a = a
  },
  huge: zap => zap.reply("x".repeat(17 << 20)),
  async all(zap) {
    const [a, b] = await Promise.all(["first", "second"].map(async text => (await zap.ask(text)).text))
    return a + b
  },
  async stops(zap) {
    try {
      await zap.stop()
    } finally {
      await zap.reply("after the stop")
    }
  },
  async timers() {
    const began = Date.now(), order: string[] = []
    clearTimeout(setTimeout(() => order.push("cleared"), 10))
    setTimeout(() => order.push("soon"), 1000)
    setTimeout(() => order.push("dropped"), 1e9)
    await new Promise(resolve => setTimeout(resolve, 60_000))
    return `${order} ${Date.now() - began}`
  },
  async fetch() {
    const response = await fetch(new URL("/find?q=a b", "https://api.example"), {method: "POST", body: new URLSearchParams({a: "é"})})
    return [response.ok, response.status, response.headers.get("X-Why"), (await response.json()).found].join()
  },
  async web() {
    async function* count() { yield* [1, 2] }
    let sum = 0
    for await (const n of count()) sum += n
    const original = {list: [new Map([[1, 2]])]}, copy = structuredClone(original)
    copy.list[0].clear()
    console.warn("seen", {sum})
    return [
      btoa("é"), atob("6Q"), new TextEncoder().encode("ã"), new TextDecoder().decode(new Uint8Array([0, 195, 163]).subarray(1)),
      /^[\da-f-]{14}4[\da-f-]{21}$/.test(crypto.randomUUID()), crypto.getRandomValues(new Uint32Array(4)).some(Boolean),
      original.list[0].size, sum, /\p{L}/u.test("ç"),
    ].join(" ")
  },
}

export default (event, zap) => cases[event.message.text](zap)
