// The script that the contract is tested with. guest/main.go does the same in Go.
import {version} from "./version"

export const spec = {
  args: [{name: "do", type: "string", required: true}, {name: "step"}, {name: "with"}, {name: "count", type: "integer", default: 3}],
}

let remembered: unknown

const recurse = (depth: number): number => recurse(depth + 1) + 1

export default async function (event, zap, args) {
  switch (args.do) {
    case "echo":
      return {event, with: args.with, count: args.count}
    case "call":
      return zap[args.step](args.with)
    case "catch":
      return zap[args.step](args.with).catch(error => ({caught: error.message}))
    case "count":
      for (let i = 0; i < args.count; i++) zap.state.set("n", (zap.state.get("n") ?? 0) + 1)
      await zap.set({other: true})
      return zap.state.all()
    case "global":
      return zap.global.get("key")
    case "fail":
      throw new Error("on purpose") // MARK fail
    case "panic":
      return args.with.field.inside // MARK panic
    case "dialog": {
      zap.state.set("n", (zap.state.get("n") ?? 0) + 1)
      const began = Date.now(), mark = `${began} ${Math.random()} ${crypto.randomUUID()}`
      try {
        const answer = await zap.ask(`${version} ${mark}`)
        await zap.wait("50ms")
        return {version, mark, answer: answer.text, n: zap.state.get("n"), waited: Date.now() - began >= 50}
      } catch {
        await zap.reply("a halt was caught")
      }
      return
    }
    case "fetch": {
      const mark = `${Date.now()} ${Math.random()}`
      zap.state.set("n", (zap.state.get("n") ?? 0) + 1)
      const {body} = await zap.http({url: args.with, body: mark})
      return {same: body === mark, n: zap.state.get("n")}
    }
    case "remember": {
      const before = remembered ?? globalThis.remembered ?? ([] as any).remembered
      remembered = globalThis.remembered = (Object.prototype as any).remembered = event.chat.id
      return {before, drawn: String(Math.random())}
    }
    case "secrets":
      return {found: ["process", "require", "Deno"].filter(name => name in globalThis).join()}
    case "loop":
      for (;;) args.count++
    case "hog":
      for (const kept = []; ;) kept.push("x".repeat(1 << 20) + kept.length)
    case "recurse":
      return recurse(0)
    case "regexp":
      return /^(a+)+\1$/.test("a".repeat(64) + "!")
    case "big":
      return "x".repeat(args.count)
    case "deep":
      return Array(args.count).fill(0).reduce(inner => [inner], 0)
    case "bench":
      return {words: event.data.text.split(" ").length}
    case "chatter":
      for (;;) try { zap.state.get("n") } catch {}
  }
}
