// What the console reads of the API's answers. /openapi.json has the whole of each.

declare namespace Api {
  interface Page<T> { items: T[]; next?: string }
  interface Status {
    version: string; dev: boolean; started_at: string; app?: string; can: string[]
    not_ready?: string; refused?: {at: string; problems: string[]}
  }
  interface Minute { time: string; events: number; failures: number; backlog: number }
  interface Instance {
    id: string; name: string; phone?: string; profile_name?: string; status: string; detail?: string; node?: string
    provider: string; in_file: boolean; backlog: number; queued: number; paused: boolean; restricted: boolean; restricted_until?: string
  }
  interface Pairing { qrcode?: string; pairing_code?: string; passkey?: Passkey }
  interface Passkey { step: string; script?: string; code?: string }
  interface Chat { id: string; type?: string; phone?: string; name?: string }
  interface Message {
    id: string; type: string; text?: string; from_me?: boolean; origin?: string
    media?: {id?: string; file_name?: string; voice?: boolean}
    location?: {latitude: number; longitude: number; name?: string}
    contact?: {name?: string}
    reaction?: {emoji?: string}
    poll?: {question: string; options: string[]}
    button_reply?: {text?: string}
    interactive?: {buttons?: {id?: string; text?: string}[]; cards?: {text?: string; buttons?: {id?: string; text?: string}[]}[]}
  }
  interface Event {
    id: string; type: string; instance: string; time: string
    chat?: Chat; sender?: {id?: string; name?: string}; message?: Message; data?: Record<string, unknown>
  }
  interface EventTrace { event: Event; runs: Run[]; skipped: {flow: string; reason: string}[] }
  interface Step {
    name: string; id?: string; line?: number; level?: number; status: string; on_error?: boolean
    args?: unknown; result?: unknown; error?: string; reason?: string; attempts?: number; duration_us?: number
  }
  interface Run {
    id: string; instance: string; flow: string; status: string; event_id: string; event_type: string; chat?: string; chat_name?: string
    started_at: string; duration_us?: number; error?: string; stopped_by?: string; steps?: Step[]; event?: Event
  }
  interface Outline {
    name: string; instances?: string[]; on?: string[]; schedule?: string; if?: string; debounce?: string; handoff?: string; handoff_off?: boolean
    steps?: OutlineStep[]; on_error?: OutlineStep[]
  }
  interface OutlineStep { name: string; id: string; hint?: string; line?: number; if?: string; branches?: OutlineBranch[] }
  interface OutlineBranch { name?: string; if?: string; steps?: OutlineStep[] }
  interface Attempt { time: string; host: string; duration_ms: number; status?: number; response?: string; error?: string }
  interface Delivery {
    id: string; instance: string; webhook_id: string; endpoint: string; type: string; event_id?: string; chat?: string; chat_name?: string
    status: string; reason?: string; queued_at: string; next_attempt?: string; attempt_count: number; attempts?: Attempt[]; body?: string
  }
  interface Webhook {
    name: string; url: string; format?: string
    queue: {pending: number; dead: number; delivered_total: number; paused: boolean; down: boolean; last_error?: string}
  }
  interface ChatState extends Chat {
    instance: string; state?: Record<string, unknown>; opted_out: boolean; handoff_until?: string; loop_guard_until?: string
    question?: {run: string; flow: string; text?: string; timeout_at?: string}
  }
  interface RecentChat extends ChatState { last: Event }
  interface Queued {
    id: string; instance: string; chat: Chat; type: string; text?: string; origin?: string; batch?: string
    status: string; reason?: string; error?: string; created_at: string; updated_at: string
  }
  interface Campaign {
    name: string; status: string; reason?: string; text?: string; flow?: string; hours?: string; instances: string[]; duplicate?: boolean; created_at: string
    total: number; left_out: number; queued: number; sent: number; delivered: number; read: number; replied: number
    failed: number; opted_out: number; cancelled: number; skipped: number
  }
  interface CampaignPreview {
    sheet?: string; columns: {name: string; key: string}[]; phone: string; total: number; count: number; overdue?: number; ends_at?: string; exists?: boolean
    messages: {line: number; to: string; row: Record<string, string>; text?: string; spelled?: string; media?: {file_name?: string}; template?: object}[]
    left_out: {line: number; reason: string; error: string}[]
  }
  interface QueueCount { total: number; instances: Record<string, number> }
}
