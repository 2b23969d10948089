// What the inbox reads of the API's answers.

declare namespace Inbox {
  interface Count { chats: number; unread: number }
  interface Summary { me: string; mine: Count; waiting: Count; unread: number; team: Record<string, string[]> }
  interface Note { text: string; by?: string; flow?: string; time: string }
  interface Chat extends Api.Chat {
    instance: string; status: string; assignee?: string; tags?: string[]; unread?: number; notes?: Note[]; labels?: string[]
    opted_out: boolean; window_until?: string; last?: Item
    state?: Record<string, unknown>; handoff_until?: string; loop_guard_until?: string
    question?: {run: string; flow: string; text?: string; timeout_at?: string}
  }
  interface Media { id?: string; mime_type?: string; size?: number; file_name?: string; duration?: number; voice?: boolean }
  interface Place { latitude: number; longitude: number; name?: string; address?: string }
  interface Choice { id?: string; text?: string; description?: string; section?: string; url?: string; phone?: string; code?: string }
  interface Product { name?: string; id?: string; description?: string; price?: number; currency?: string; quantity?: number; url?: string }
  interface Panel { title?: string; text?: string; footer?: string; media?: Media; product?: Product; buttons?: Choice[] }
  interface Message {
    id: string; type: string; kind?: string; text?: string; from_me?: boolean; forwarded?: boolean; view_once?: boolean
    quoted_id?: string; quoted?: {type?: string; text?: string; author?: string; from_me?: boolean}
    ad?: {title?: string; text?: string; url?: string}
    media?: Media; location?: Place; contact?: {name?: string; vcard?: string}; reaction?: {emoji?: string}
    poll?: {question: string; options: string[]}
    button_reply?: {text?: string; form?: Record<string, unknown>}
    interactive?: Panel & {cards?: Panel[]}
    order?: {id?: string; title?: string; items?: Product[]; item_count?: number; total?: number; currency?: string; note?: string}
    product?: Product
    payment?: {key?: string; name?: string; code?: string; boleto?: string; url?: string; amount?: number; currency?: string}
    event?: {name?: string; description?: string; start?: string; end?: string; location?: Place; url?: string; cancelled?: boolean}
  }
  interface Participant { by?: string; name?: string; from_me?: boolean }
  /** A message of a conversation. */
  interface Item {
    instance: string; time: string; chat: Api.Chat; sender?: {id?: string}; message: Message
    text?: string; edited?: boolean; deleted?: boolean; transcript?: string
    reactions?: (Participant & {emoji: string})[]; votes?: (Participant & {options: string[]})[]
    author: {type: string; name?: string}; status?: string; reason?: string; error?: string
  }
  interface Hit { instance: string; chat: Api.Chat; message?: Item }
  interface Viewer { name: string; typing: boolean }
  interface Answer { name: string; text: string }
  interface Template {
    name: string; language: string; status: string; text: string; params: string[] | null
    header?: string; title?: string; footer?: string; buttons?: Choice[]
  }
  interface Member { name: string; instances: string[]; can: string[]; in_file: boolean; token?: string }
  /** What someone has written and not sent. key makes sending it twice count once. */
  interface Draft { text?: string; note?: boolean; quote?: {id: string; text: string}; key?: string }
  interface Attached { file?: File; name: string; type: string; key: string }
}
