// Asks for a postal tracking code, such as RB123456785BR, until its check digit is right.

import {JSON} from "assemblyscript-json/assembly"
import {call, finish, next, quote} from "./zapflow"

const spec = `{
  "doc": "Asks for a postal tracking code, and keeps it in state.parcel.",
  "args": [{"name": "tries", "type": "integer", "default": 2}],
  "result": [{"name": "code", "type": "string"}]
}`

const weights = [8, 6, 4, 2, 3, 5, 9, 7]

function isTrackingCode(code: string): bool {
  if (code.length != 13) return false
  let sum = 0
  for (let i = 0; i < code.length; i++) {
    const character = code.charCodeAt(i)
    const isDigit = character >= 48 && character <= 57
    const isLetter = character >= 65 && character <= 90
    if (i >= 2 && i <= 10 ? !isDigit : !isLetter) return false
    if (i >= 2 && i < 10) sum += (character - 48) * weights[i - 2]
  }
  const check = 11 - sum % 11
  return code.charCodeAt(10) - 48 == (check == 10 ? 0 : check == 11 ? 5 : check)
}

function run(args: JSON.Obj): string {
  let question = "What is the tracking code?"
  for (let tries = args.getInteger("tries")!.valueOf(); tries > 0; tries--) {
    const answer = call("ask", quote(question)).getObj("result")!
    if (answer.getBool("timed_out")!.valueOf()) break
    const code = answer.getString("text")!.valueOf().toUpperCase().replaceAll(" ", "")
    if (isTrackingCode(code)) {
      call("set", `{"parcel": ${quote(code)}}`)
      return `{"code": ${quote(code)}}`
    }
    question = "That code has a typo. Could you check it?"
  }
  return `{"code": ""}`
}

const invocation = next()
finish(invocation.has("describe") ? spec : run(invocation.getObj("args")!))
