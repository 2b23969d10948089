import {type Line, money, prices, summary, total} from "./menu"

export const spec: Spec = {
  doc: "Takes an order and hands it to the kitchen.",
  args: [{name: "kitchen", type: "url", required: true, doc: "Where orders are posted."}],
  result: [{name: "placed", type: "boolean"}, {name: "cents", type: "integer"}],
}

export default async function (event: Event, zap: Zap, args: {kitchen: string}) {
  const usual = zap.state.get<Line[]>("usual")
  const lines = usual && await confirm(zap, `The usual, ${summary(usual)}?`) ? usual : await choose(zap)
  if (lines.length === 0 || !await confirm(zap, `${summary(lines)} comes to ${money(total(lines))}. Shall we bake it?`)) {
    await zap.reply("Nothing was ordered.")
    return {placed: false}
  }
  // A request may be repeated after a crash. The id is the same then, so the kitchen can tell.
  const {body} = await zap.http({url: args.kitchen, json: {id: crypto.randomUUID(), phone: event.chat?.phone, lines}})
  zap.state.set("usual", lines)
  await zap.reply(`It will be ready in ${body.minutes} minutes.`)
  return {placed: true, cents: total(lines)}
}

async function choose(zap: Zap): Promise<Line[]> {
  const lines: Line[] = []
  do {
    const {option: item} = await zap.ask({text: "What would you like?", options: Object.keys(prices), timeout: "15m"})
    const count = item && await howMany(zap)
    if (!count) return []
    lines.push({item, count})
  } while (await confirm(zap, "Anything else?"))
  return lines
}

async function howMany(zap: Zap): Promise<number> {
  for (const text of ["How many?", "Please send a number from 1 to 50."]) {
    const answer = await zap.ask({text, timeout: "15m"})
    const count = Number(answer.text)
    if (answer.timed_out) break
    if (Number.isInteger(count) && count >= 1 && count <= 50) return count
  }
  return 0
}

async function confirm(zap: Zap, text: string): Promise<boolean> {
  return (await zap.ask({text, options: ["Yes", "No"], timeout: "15m"})).option === "Yes"
}
