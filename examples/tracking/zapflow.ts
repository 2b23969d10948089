// The zapflow ABI for AssemblyScript. docs/plugins-abi.md describes it.

import {JSON} from "assemblyscript-json/assembly"

@external("zapflow_v1", "next") declare function hostNext(): i32
@external("zapflow_v1", "read") declare function hostRead(into: ArrayBuffer): void
@external("zapflow_v1", "call") declare function hostCall(message: ArrayBuffer, size: i32): i32
@external("zapflow_v1", "finish") declare function hostFinish(message: ArrayBuffer, size: i32): void

function incoming(size: i32): JSON.Obj {
  const message = new ArrayBuffer(size)
  hostRead(message)
  return <JSON.Obj>JSON.parse(Uint8Array.wrap(message))
}

export function next(): JSON.Obj {
  return incoming(hostNext())
}

/** Sends a request, and gives its reply. An error ends the run. */
export function request(json: string): JSON.Obj {
  const message = String.UTF8.encode(json)
  const reply = incoming(hostCall(message, message.byteLength))
  if (reply.has("error")) throw new Error(reply.getString("error")!.valueOf())
  return reply
}

export function call(step: string, args: string): JSON.Obj {
  return request(`{"call": "${step}", "args": ${args}}`)
}

export function finish(result: string): void {
  end(`{"done": true, "result": ${result}}`)
}

function end(json: string): void {
  const message = String.UTF8.encode(json)
  hostFinish(message, message.byteLength)
}

export function quote(text: string): string {
  return new JSON.Str(text).stringify()
}

/** The compiler calls this for a throw. */
export function abort(message: string | null, file: string | null, line: u32, column: u32): void {
  end(`{"done": true, "error": ${quote(`${file ? file : "?"}:${line}: ${message ? message : "abort"}`)}}`)
}
