// What a zapflow script can use. `zapflow types` writes this file.

interface Event {
  /** Unique within the instance. */
  id?: string
  /** Such as message.received or custom.NAME. */
  type: string
  /** The name of the instance. */
  instance?: string
  /** When it happened. */
  time?: string
  /** Where it happened. */
  chat?: Chat
  /** Who caused it, when that was someone else. */
  sender?: Sender
  /** The message that it is about. */
  message?: Message
  /** Whatever else this type of event carries. */
  data?: Record<string, any>
  /** A question or an earlier flow has taken this message. */
  handled?: boolean
}

interface Chat {
  /** The phone form when the phone is known, else the LID; never with a device. */
  id?: string
  /** The kind of chat. */
  type?: "direct" | "group" | "status" | "broadcast" | "newsletter"
  /** Digits, as registered on WhatsApp. Only in a direct chat whose phone is not hidden. */
  phone?: string
  /** The person's LID, in a direct chat. */
  lid?: string
  /** The group's name. */
  name?: string
  /** The group's members. */
  members?: Array<{
    /** The phone form when the phone is known, else the LID. */
    id: string
    /** Digits, unless hidden. */
    phone?: string
    /** Absent for an ordinary member. */
    role?: "admin" | "superadmin"
  }>
  /** The media id of the chat's photo, when it is cached. */
  photo_id?: string
}

interface Sender {
  /** The phone form when the phone is known, else the LID; never with a device. */
  id?: string
  /** Digits, as registered on WhatsApp, unless hidden. */
  phone?: string
  /** The person's LID. */
  lid?: string
  /** The profile name that the person chose. */
  name?: string
  /** The name that WhatsApp verified, for a business. */
  business_name?: string
  /** The person is an admin of this group. */
  admin?: boolean
  /** The media id of the person's photo, when it is cached. */
  photo_id?: string
}

interface Message {
  /** WhatsApp's id of the message. */
  id?: string
  /** A ULID of our own, the same in every event about this message. */
  uid?: string
  /** What it holds. */
  type?: "text" | "image" | "video" | "audio" | "document" | "sticker" | "location" | "contact" | "reaction" | "poll" | "interactive" | "button_reply" | "order" | "product" | "payment" | "event" | "unsupported"
  /** WhatsApp's own name for the content, such as stickerMessage. Absent for text. */
  kind?: string
  /** The text, or the caption. */
  text?: string
  /** Our own number wrote it. */
  from_me?: boolean
  /** Where a message of our own came from. */
  origin?: "phone" | "api" | "flow"
  /** The id of the message that this one answers. */
  quoted_id?: string
  /** What that message says, and who wrote it. */
  quoted?: {
    /** What it holds, as in message.type. */
    type?: string
    /** Its text or caption. Without either, the question of a poll, or the name of a file, a place, a contact, a product or an event. */
    text?: string
    /** The id of who wrote it. */
    author?: string
    /** Our own number wrote it. */
    from_me?: boolean
    /** Where it is, when that is another chat: status@broadcast for a status, or a group. */
    chat_id?: string
  }
  /** The ids of the people it mentions. */
  mentions?: Array<string>
  /** The links in its text and its buttons. */
  links?: Array<string>
  /** It was forwarded. */
  forwarded?: boolean
  /** It may be viewed only once. */
  view_once?: boolean
  /** The chat's timer in seconds, when its messages disappear. */
  disappears_after?: number
  /** The ad whose click began it. */
  ad?: {
    /** The ad's id. */
    id?: string
    /** Its headline. */
    title?: string
    /** Its body. */
    text?: string
    /** Where it was shown. */
    url?: string
    /** Meta's id of the click, for attribution. */
    click_id?: string
  }
  /** For an image, video, audio, document or sticker, and for the file above an interactive message or a product. */
  media?: {
    /** Fetch the file at /v1/media/{id}. */
    id?: string
    /** As the sender gave it. */
    mime_type?: string
    /** Bytes, as the sender gave it. */
    size?: number
    /** A document's name. */
    file_name?: string
    /** Seconds, for audio and video. */
    duration?: number
    /** Pixels. */
    width?: number
    /** Pixels. */
    height?: number
    /** For audio: a recorded voice note, not a file. */
    voice?: boolean
  }
  /** For a location. */
  location?: {
    /** Degrees. */
    latitude: number
    /** Degrees. */
    longitude: number
    /** The name of the place. */
    name?: string
    /** Its address. */
    address?: string
  }
  /** For a contact card. */
  contact?: {
    /** The name on the card. */
    name?: string
    /** When sending: the phone to make a card from, in place of a vcard. */
    phone?: string
    /** The whole card. */
    vcard?: string
  }
  /** For a reaction. */
  reaction?: {
    /** The message that is reacted to. */
    message_id: string
    /** Absent when the reaction is removed. */
    emoji?: string
  }
  /** For a poll. */
  poll?: {
    /** The question. */
    question: string
    /** The options, in order. */
    options: Array<string>
    /** How many options a person may choose; absent for any number. */
    selectable_count?: number
  }
  /** For an answer to buttons or a list. */
  button_reply?: {
    /** The id that the sender gave the option. */
    id?: string
    /** The option's text. */
    text?: string
    /** What the person wrote, when the option was chosen by typing. */
    typed?: string
    /** The fields of a form that was filled in. */
    form?: Record<string, any>
  }
  /** For buttons, a list, a carousel or a template. */
  interactive?: {
    /** The heading, with its subtitle on a second line. */
    title?: string
    /** The small print. */
    footer?: string
    /** Its buttons, and the rows of its list. */
    buttons?: Array<{
      /** What a tap sends back. */
      id?: string
      /** The label. */
      text?: string
      /** A row's second line. */
      description?: string
      /** The heading that a row is under. */
      section?: string
      /** The link that it opens. */
      url?: string
      /** The number that it calls. */
      phone?: string
      /** The text that it copies. */
      code?: string
    }>
    /** The cards of a carousel. */
    cards?: Array<{
      /** The heading. */
      title?: string
      /** The body. */
      text?: string
      /** The small print. */
      footer?: string
      /** The file above it. */
      media?: {
        /** Fetch the file at /v1/media/{id}. */
        id?: string
        /** As the sender gave it. */
        mime_type?: string
        /** Bytes, as the sender gave it. */
        size?: number
        /** A document's name. */
        file_name?: string
        /** Seconds, for audio and video. */
        duration?: number
        /** Pixels. */
        width?: number
        /** Pixels. */
        height?: number
        /** For audio: a recorded voice note, not a file. */
        voice?: boolean
      }
      /** The product above it. */
      product?: {
        /** The seller's own id for it, or else WhatsApp's. */
        id?: string
        /** Its name. */
        name?: string
        /** Its description. */
        description?: string
        /** Of one, in whole units of the currency; the sale price when it has one. */
        price?: number
        /** Such as BRL. */
        currency?: string
        /** How many, in an order. */
        quantity?: number
        /** Its page. */
        url?: string
      }
      /** Its buttons. */
      buttons?: Array<{
        /** What a tap sends back. */
        id?: string
        /** The label. */
        text?: string
        /** A row's second line. */
        description?: string
        /** The heading that a row is under. */
        section?: string
        /** The link that it opens. */
        url?: string
        /** The number that it calls. */
        phone?: string
        /** The text that it copies. */
        code?: string
      }>
    }>
  }
  /** For an order, and for an interactive message that is a bill. */
  order?: {
    /** The order's id or reference. */
    id?: string
    /** Its heading. */
    title?: string
    /** Such as inquiry or payment_requested. */
    status?: string
    /** The items of a bill. A cart's message only counts them. */
    items?: Array<{
      /** The seller's own id for it, or else WhatsApp's. */
      id?: string
      /** Its name. */
      name?: string
      /** Its description. */
      description?: string
      /** Of one, in whole units of the currency; the sale price when it has one. */
      price?: number
      /** Such as BRL. */
      currency?: string
      /** How many, in an order. */
      quantity?: number
      /** Its page. */
      url?: string
    }>
    /** How many items it has. */
    item_count?: number
    /** In whole units of the currency, such as 12.5. */
    total?: number
    /** Such as BRL. */
    currency?: string
    /** What the sender wrote with it. */
    note?: string
  }
  /** For a product of a catalog. */
  product?: {
    /** The seller's own id for it, or else WhatsApp's. */
    id?: string
    /** Its name. */
    name?: string
    /** Its description. */
    description?: string
    /** Of one, in whole units of the currency; the sale price when it has one. */
    price?: number
    /** Such as BRL. */
    currency?: string
    /** How many, in an order. */
    quantity?: number
    /** Its page. */
    url?: string
  }
  /** For a request for money, and for an interactive message that says how to pay. */
  payment?: {
    /** A payment key, such as Brazil's Pix. */
    key?: string
    /** As the sender gave it, such as EMAIL or CPF. */
    key_type?: string
    /** Who is paid. */
    name?: string
    /** A Pix code to copy into a bank's app. */
    code?: string
    /** The digits of a boleto. */
    boleto?: string
    /** A page to pay on. */
    url?: string
    /** In whole units of the currency, such as 12.5. */
    amount?: number
    /** Such as BRL. */
    currency?: string
  }
  /** For an invitation to a meeting or a call. */
  event?: {
    /** Its name. */
    name?: string
    /** Its description. */
    description?: string
    /** When it starts. */
    start?: string
    /** When it ends. */
    end?: string
    /** Where. A place that was only typed has a name, and 0 for both degrees. */
    location?: {
      /** Degrees. */
      latitude: number
      /** Degrees. */
      longitude: number
      /** The name of the place. */
      name?: string
      /** Its address. */
      address?: string
    }
    /** The link to join its call. */
    url?: string
    /** It was called off. */
    cancelled?: boolean
  }
}

interface Attachment {
  /** How WhatsApp shows it. */
  type: "image" | "video" | "audio" | "voice" | "document" | "sticker"
  /** Where to download it. */
  url?: string
  /** The id of media that this instance has. */
  id?: string
  /** Its bytes. */
  base64?: string
  /** A document's name. */
  file_name?: string
  /** Found from its bytes when absent. */
  mime_type?: string
}

interface Content {
  /** The text, the caption of media, or the body above buttons, a list or a carousel. */
  text?: string
  /** A file. */
  media?: Attachment
  /** A place. */
  location?: {
    /** Degrees. */
    latitude: number
    /** Degrees. */
    longitude: number
    /** The name of the place. */
    name?: string
    /** Its address. */
    address?: string
  }
  /** A contact card. */
  contact?: {
    /** The name on the card. */
    name?: string
    /** When sending: the phone to make a card from, in place of a vcard. */
    phone?: string
    /** The whole card. */
    vcard?: string
  }
  /** A poll. */
  poll?: {
    /** The question. */
    question: string
    /** The options, in order. */
    options: Array<string>
    /** How many options a person may choose; absent for any number. */
    selectable_count?: number
  }
  /** An emoji on a message. */
  reaction?: {
    /** The message that is reacted to. */
    message_id: string
    /** Absent when the reaction is removed. */
    emoji?: string
  }
  /** Up to three reply buttons. From a linked number they are experimental: many phones do not show them. */
  buttons?: Array<{
    /** Comes back in button_reply.id. */
    id: string
    /** The label. */
    text: string
  }>
  /** A menu. On a linked number it goes as numbered text, and a typed answer comes back as button_reply. */
  list?: {
    /** The label of the button that opens it. */
    button: string
    /** A heading. */
    title?: string
    /** Groups of rows. */
    sections: Array<{
      /** A heading. */
      title?: string
      /** The options. */
      rows: Array<{
        /** Comes back in button_reply.id. */
        id: string
        /** The label. */
        text: string
        /** A second line. */
        description?: string
      }>
    }>
  }
  /** Cards side by side. Experimental. */
  carousel?: Array<{
    /** The card's body. */
    text: string
    /** An image or a video above it. */
    media?: Attachment
    /** Reply buttons under it. */
    buttons?: Array<{
      /** Comes back in button_reply.id. */
      id: string
      /** The label. */
      text: string
    }>
  }>
  /** An approved template, for the Cloud API. Beside other content it is sent instead when the 24-hour window is closed, and a linked number ignores it. */
  template?: {
    /** Its name in the account. */
    name: string
    /** Such as pt_BR. It can be left out when the template has only one. */
    language?: string
    /** The values for its body: a list in order, or a map by name. */
    params?: any
    /** What its header needs. */
    header?: {
      /** The value for the parameter in its text. */
      text?: string
      /** An image, a video or a document. */
      media?: Attachment
      /** A place. */
      location?: {
        /** Degrees. */
        latitude: number
        /** Degrees. */
        longitude: number
        /** The name of the place. */
        name?: string
        /** Its address. */
        address?: string
      }
    }
    /** A value for each button, in order: the id of a quick reply, the end of a link, or a code. An empty text skips one. */
    buttons?: Array<string>
  }
  /** The id of the message to answer. */
  quoted_id?: string
  /** Phones or ids of the people to mention, or all for every member of a group. */
  mentions?: Array<string>
  /** Visit the first link of a text, and show its title and picture. The visit can use up a one-time link. */
  preview?: boolean
  /** Fail the message if it has not left within this time, such as 10m. */
  expires?: string
  /** A label for sends that yield to all others and can be cancelled together. */
  batch?: string
  /** Send no earlier than this, such as 2027-01-31 09:00: in the instance's time zone, unless it has an offset. */
  send_at?: string
  /** Send only within these hours of the instance's time zone, such as mon-fri 09:00-18:00. */
  hours?: string
}

interface Zap {
  /** This chat's state. */
  readonly state: Store
  /** The instance's state. It needs the grant set_global. */
  readonly global: Store
  /** The run's message, or all of them after a debounce. */
  readonly messages: Message[]
  /** Queues the event for an endpoint, in that endpoint's format. After a debounce it queues each message. */
  webhook(args?: string | {
    /** The endpoint. Without it, every endpoint that subscribes to the event. */
    to?: string
    /** A changed copy of the event to deliver in its place, such as a redactor's result. */
    event?: Record<string, any>
    /** A JSON body of your own, for the endpoint in to. */
    body?: any
  }): Promise<{
    /** How many deliveries were queued. */
    queued: number
  }>
  /** Makes sender.photo_id and chat.photo_id current for the steps after it. It waits 2 s at most, and never fails the run. */
  cache_photo(): Promise<void>
  /** Turns the audio in messages into words, puts them in this run's message.text, and raises message.transcribed. It takes files up to 25 MB. AMR, raw AAC and other formats that OpenAI does not read need ffmpeg. */
  transcribe(args?: {
    /** The ISO 639-1 code of what is spoken, such as pt. Without it, the model tells. */
    language?: string
    /** Names and terms that the model should expect. */
    prompt?: string
    /** openai.transcribe_model when absent, or else gpt-transcribe. */
    model?: string
    /** A message to transcribe instead of the run's own, such as steps.ask.message. */
    message?: Record<string, any>
  }): Promise<{
    /** The words. The text of a message that is not audio passes through. */
    text: string
    /** An ISO 639-1 code. */
    language: string
    /** The length of the audio. */
    duration_seconds: number
    /** That length at openai.cents_per_minute, to four places. */
    cost_cents: number
  }>
  /** Queues a message to this chat. Status posts, channel posts and old messages get none, and the run goes on. If the message was already handled, or a person has taken over, the run ends instead. */
  reply(args?: string | {
    /** The text, the caption of media, or the body above buttons, a list or a carousel. */
    text?: string
    /** A file. */
    media?: Attachment
    /** A place. */
    location?: {
      /** Degrees. */
      latitude: number
      /** Degrees. */
      longitude: number
      /** The name of the place. */
      name?: string
      /** Its address. */
      address?: string
    }
    /** A contact card. */
    contact?: {
      /** The name on the card. */
      name?: string
      /** When sending: the phone to make a card from, in place of a vcard. */
      phone?: string
      /** The whole card. */
      vcard?: string
    }
    /** A poll. */
    poll?: {
      /** The question. */
      question: string
      /** The options, in order. */
      options: Array<string>
      /** How many options a person may choose; absent for any number. */
      selectable_count?: number
    }
    /** An emoji on a message. */
    reaction?: {
      /** The message that is reacted to. */
      message_id: string
      /** Absent when the reaction is removed. */
      emoji?: string
    }
    /** Up to three reply buttons. From a linked number they are experimental: many phones do not show them. */
    buttons?: Array<{
      /** Comes back in button_reply.id. */
      id: string
      /** The label. */
      text: string
    }>
    /** A menu. On a linked number it goes as numbered text, and a typed answer comes back as button_reply. */
    list?: {
      /** The label of the button that opens it. */
      button: string
      /** A heading. */
      title?: string
      /** Groups of rows. */
      sections: Array<{
        /** A heading. */
        title?: string
        /** The options. */
        rows: Array<{
          /** Comes back in button_reply.id. */
          id: string
          /** The label. */
          text: string
          /** A second line. */
          description?: string
        }>
      }>
    }
    /** Cards side by side. Experimental. */
    carousel?: Array<{
      /** The card's body. */
      text: string
      /** An image or a video above it. */
      media?: Attachment
      /** Reply buttons under it. */
      buttons?: Array<{
        /** Comes back in button_reply.id. */
        id: string
        /** The label. */
        text: string
      }>
    }>
    /** An approved template, for the Cloud API. Beside other content it is sent instead when the 24-hour window is closed, and a linked number ignores it. */
    template?: {
      /** Its name in the account. */
      name: string
      /** Such as pt_BR. It can be left out when the template has only one. */
      language?: string
      /** The values for its body: a list in order, or a map by name. */
      params?: any
      /** What its header needs. */
      header?: {
        /** The value for the parameter in its text. */
        text?: string
        /** An image, a video or a document. */
        media?: Attachment
        /** A place. */
        location?: {
          /** Degrees. */
          latitude: number
          /** Degrees. */
          longitude: number
          /** The name of the place. */
          name?: string
          /** Its address. */
          address?: string
        }
      }
      /** A value for each button, in order: the id of a quick reply, the end of a link, or a code. An empty text skips one. */
      buttons?: Array<string>
    }
    /** The id of the message to answer. */
    quoted_id?: string
    /** Phones or ids of the people to mention, or all for every member of a group. */
    mentions?: Array<string>
    /** Visit the first link of a text, and show its title and picture. The visit can use up a one-time link. */
    preview?: boolean
    /** Fail the message if it has not left within this time, such as 10m. */
    expires?: string
    /** A label for sends that yield to all others and can be cancelled together. */
    batch?: string
    /** Send no earlier than this, such as 2027-01-31 09:00: in the instance's time zone, unless it has an offset. */
    send_at?: string
    /** Send only within these hours of the instance's time zone, such as mon-fri 09:00-18:00. */
    hours?: string
    /** Send each paragraph as a bubble of its own, with typing and a pause of 1 to 5 seconds between them. */
    split?: boolean
  }): Promise<{
    /** The id of the queued message. */
    id?: string
    /** Why nothing was sent, as for a status post or an old message. */
    skipped?: string
  }>
  /** Reacts to the current message. */
  react(args: string | {
    /** The emoji; empty takes our reaction back. */
    emoji: string
  }): Promise<{
    /** The id of the queued message. */
    id?: string
    /** Why nothing was sent, as for a status post or an old message. */
    skipped?: string
  }>
  /** Shows the sender that the current message was read. */
  mark_read(): Promise<void>
  /** Shows the chat that the number is typing, until its next message. */
  typing(): Promise<void>
  /** Deletes the current message for everyone: our own, or anyone's in a group where the number is an admin. */
  delete(): Promise<void>
  /** Sends a question and waits for that person's next message, through restarts. A person has one open question at a time. */
  ask(args: string | {
    /** The question. */
    text: string
    /** The answers that count. They go out as a numbered list, and match by text, whatever the case and accents, or by the one number in a short answer. Where options are numbers that would clash with their places, they get bullets. On the Cloud API they are buttons or a list when they fit. */
    options?: Array<string>
    /** What to say to an answer that does not count. Without it, the question is asked again. */
    invalid?: string
    /** How many answers to hear before giving up. */
    tries?: number
    /** How long to wait for each answer, from when the question is sent. 24h when absent. */
    timeout?: string
    /** A file to send, with the question as its caption. */
    media?: Attachment
    /** As for send: what asks the question on the Cloud API when the 24-hour window is closed. */
    template?: {
      /** Its name in the account. */
      name: string
      /** Such as pt_BR. It can be left out when the template has only one. */
      language?: string
      /** The values for its body: a list in order, or a map by name. */
      params?: any
      /** What its header needs. */
      header?: {
        /** The value for the parameter in its text. */
        text?: string
        /** An image, a video or a document. */
        media?: Attachment
        /** A place. */
        location?: {
          /** Degrees. */
          latitude: number
          /** Degrees. */
          longitude: number
          /** The name of the place. */
          name?: string
          /** Its address. */
          address?: string
        }
      }
      /** A value for each button, in order: the id of a quick reply, the end of a link, or a code. An empty text skips one. */
      buttons?: Array<string>
    }
    /** As for send: the question yields to all other messages. */
    batch?: string
  }): Promise<{
    /** The text of the last answer. */
    text: string
    /** The option that it matched, as the flow wrote it. */
    option: string
    /** The last answer, whole. */
    message?: Message
    /** No answer came in time. */
    timed_out: boolean
    /** Every try was used on answers that did not count. */
    invalid: boolean
  }>
  /** Parks the run on a stored timer. The chat goes on meanwhile. */
  wait(args?: string | {
    /** For how long, such as 30m or 2d. */
    duration?: string
    /** In place of duration, a time such as 2027-01-31 09:00, in the instance's time zone unless it has an offset. One that has passed is no wait. */
    until?: string
  }): Promise<void>
  /** Writes keys of this chat's state, and leaves the others. null deletes a key. */
  set(args: Record<string, unknown>): Promise<void>
  /** Writes keys of the instance's global, which all its chats share. null deletes a key. */
  set_global(args: Record<string, unknown>): Promise<void>
  /** Makes a request, at least once. No connection, a timeout (30s), 408, 429 and 5xx are tried again. Any status from 400 up fails the step, unless accept lists it. */
  http(args: string | {
    /** The address. What an expression puts in it is escaped. A host that comes from an expression may not be private. */
    url: string
    /** GET when absent, or POST when there is a body. */
    method?: string
    /** Added to the address. */
    query?: Record<string, string>
    /** A line break or other control character in a value is percent-encoded. */
    headers?: Record<string, string>
    /** A body to send as JSON. */
    json?: any
    /** A body to send as a form. */
    form?: Record<string, string>
    /** A body to send as a form with files. Each value is a text, a file as {media: ID} with an optional file_name and mime_type, or a list of these. A file with no id is left out. */
    multipart?: Record<string, any>
    /** A body to send as text. If it is written as JSON, what an expression puts between its quotes is escaped. */
    body?: string
    /** Statuses from 400 up that are results and not failures, such as 404, 4xx or any. */
    accept?: Array<string>
    /** Give the body as text even when it is JSON. */
    raw?: boolean
  }): Promise<{
    /** The status code. */
    status: number
    /** With names in lower case. */
    headers: Record<string, string>
    /** Parsed when it is JSON, else text. Empty when the answer is a file. */
    body: any
    /** The answer, when it is a file and not text. reply and send take its id as media.id. */
    media?: {
      /** The media id. */
      id: string
      /** Such as application/pdf. */
      mime_type: string
      /** Bytes. */
      size: number
    }
  }>
  /** Asks a language model. Each answer and each tool's steps are recorded, so a restart repeats neither. */
  llm(args?: string | {
    /** What to answer. Without it, the message, or each message of a debounce, with what it quotes and holds. */
    prompt?: string
    /** Standing instructions. */
    system?: string
    /** How much of the chat to show, both sides and with transcripts: a count of messages, or a duration such as 2h. At most 500 messages. */
    history?: string
    /** true shows the images in the run's messages. A list shows these media ids or URLs. */
    images?: any
    /** Show the last five documents that the person sent, in the run's messages and its history. A PDF goes as a file. */
    files?: boolean
    /** Names under knowledge. The model gets the five passages of each that best fit the question. */
    knowledge?: Array<string>
    /** openai.model when absent, or else gpt-5.4-mini. */
    model?: string
    /** A JSON Schema that the answer must fit. The answer is then in json. */
    schema?: Record<string, any>
    /** Servers under mcp, whose allowed tools the model may use too. */
    mcp?: Array<string>
    /** How many times the model is asked at most. The last time, it may use no tool. */
    max_turns?: number
    /** The model's own default when absent. It is left out for a model that refuses it. */
    temperature?: number
    /** How much the model thinks before it answers. Its own default when absent. Not every model has every level. */
    reasoning?: "none" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max"
  }): Promise<{
    /** The answer, with its Markdown turned into WhatsApp's marks. With a schema, it is as the model wrote it. */
    text: string
    /** The answer as the model wrote it. */
    raw: string
    /** The answer as a value, when there is a schema. */
    json?: any
    /** The model that gave it, which is the fallback's when the first was down. */
    model: string
    /** The tokens of all its turns. */
    usage: {
      /** What the model read. */
      input_tokens: number
      /** What it wrote, its reasoning included. */
      output_tokens: number
    }
  }>
  /** Finds the passages of the instance's knowledge that fit a query, by keywords, and by meaning too when there is an embedding_model. */
  lookup(args: string | {
    /** One of the names under knowledge. */
    in: string
    /** A question, or some words. Without it, the run's messages. */
    query?: string
    /** How many passages at most, up to 50. */
    limit?: number
  }): Promise<{
    /** Those that fit, the best first. Each has text and source, and in a PDF its page. */
    passages: Array<{
      /** The file's name, with its folders inside the knowledge. */
      source: string
      /** Its page in a PDF. */
      page?: number
      /** The passage, under its headings or its table's header. */
      text: string
    }>
    /** Why only keywords were used, although there is an embedding_model. */
    warning?: string
  }>
  /** Turns a text into a voice note, which `reply: {media: "${{ steps.speak.media }}"}` sends. It needs no ffmpeg. */
  speak(args: string | {
    /** What to say, in up to 4,096 characters. */
    text: string
    /** One of the server's voices, such as marin or cedar. */
    voice?: string
    /** How to say it, such as the accent or the mood. */
    instructions?: string
    /** openai.speech_model when absent, or else gpt-audio-1.5, and tts-1 on another server. A gpt-audio model is asked through Chat Completions, and any other through /audio/speech. */
    model?: string
  }): Promise<{
    /** The voice note, as the media of reply or send. */
    media: {
      /** Always voice. */
      type: string
      /** The media id. */
      id: string
    }
    /** Its length. */
    duration_seconds: number
  }>
  /** Calls a tool of an MCP server, as `llm` does for its model. Only a call that did not reach the server is tried again. */
  mcp(args: {
    /** One of the servers under mcp. */
    server: string
    /** A tool that its allow lists. */
    tool: string
    /** The tool's arguments. */
    arguments?: Record<string, any>
  }): Promise<{
    /** What the tool said. */
    text: string
    /** Its structured result, if it has one. */
    json?: any
    /** The tool itself said no, which also fails the step. */
    refused?: boolean
  }>
  /** Has this chat wait in the inbox for a person. No flow answers it until it is closed, except this run and those with handoff: off. */
  assign(args?: string | {
    /** The member of the team that it is for. Without one it is for anyone. */
    to?: string
    /** A private note for whoever takes it. */
    note?: string
  }): Promise<void>
  /** Hands this chat to a person: the flows that have handoff stay out of it. This run may still reply. */
  pause(args: string | {
    /** For how long, such as 30m or 2d. */
    duration: string
  }): Promise<void>
  /** Ends the handoff in this chat, and takes it back from the team. Use it in a flow that has no handoff itself, or handoff: off. */
  resume(): Promise<void>
  /** This chat still gets answers, but no paced message, those already queued included. */
  opt_out(): Promise<void>
  /** Undoes opt_out. */
  opt_in(): Promise<void>
  /** Raises an event of your own, with this run's chat and sender. Flows and native webhooks get it like any other. */
  emit(args: string | {
    /** The event is custom.NAME. */
    name: string
    /** What it carries. */
    data?: Record<string, any>
    /** Raise it in this chat, given by id or phone, instead of the run's own. */
    to?: string
  }): Promise<{
    /** The new event's id. */
    id: string
  }>
  /** Writes a line to zapflow's log. */
  log(args?: string | {
    /** What to write. Secrets are hidden. */
    text?: string
    /** info when absent. */
    level?: "debug" | "info" | "warn" | "error"
  }): Promise<void>
  /** Ends the run well. */
  stop(args?: {
    /** Later flows see event.handled, and do not answer this message. */
    handled?: boolean
  }): Promise<void>
  /** Queues a message to any chat. */
  send(args: {
    /** A chat id, or a phone as people type it. */
    to: string
    /** The text, the caption of media, or the body above buttons, a list or a carousel. */
    text?: string
    /** A file. */
    media?: Attachment
    /** A place. */
    location?: {
      /** Degrees. */
      latitude: number
      /** Degrees. */
      longitude: number
      /** The name of the place. */
      name?: string
      /** Its address. */
      address?: string
    }
    /** A contact card. */
    contact?: {
      /** The name on the card. */
      name?: string
      /** When sending: the phone to make a card from, in place of a vcard. */
      phone?: string
      /** The whole card. */
      vcard?: string
    }
    /** A poll. */
    poll?: {
      /** The question. */
      question: string
      /** The options, in order. */
      options: Array<string>
      /** How many options a person may choose; absent for any number. */
      selectable_count?: number
    }
    /** An emoji on a message. */
    reaction?: {
      /** The message that is reacted to. */
      message_id: string
      /** Absent when the reaction is removed. */
      emoji?: string
    }
    /** Up to three reply buttons. From a linked number they are experimental: many phones do not show them. */
    buttons?: Array<{
      /** Comes back in button_reply.id. */
      id: string
      /** The label. */
      text: string
    }>
    /** A menu. On a linked number it goes as numbered text, and a typed answer comes back as button_reply. */
    list?: {
      /** The label of the button that opens it. */
      button: string
      /** A heading. */
      title?: string
      /** Groups of rows. */
      sections: Array<{
        /** A heading. */
        title?: string
        /** The options. */
        rows: Array<{
          /** Comes back in button_reply.id. */
          id: string
          /** The label. */
          text: string
          /** A second line. */
          description?: string
        }>
      }>
    }
    /** Cards side by side. Experimental. */
    carousel?: Array<{
      /** The card's body. */
      text: string
      /** An image or a video above it. */
      media?: Attachment
      /** Reply buttons under it. */
      buttons?: Array<{
        /** Comes back in button_reply.id. */
        id: string
        /** The label. */
        text: string
      }>
    }>
    /** An approved template, for the Cloud API. Beside other content it is sent instead when the 24-hour window is closed, and a linked number ignores it. */
    template?: {
      /** Its name in the account. */
      name: string
      /** Such as pt_BR. It can be left out when the template has only one. */
      language?: string
      /** The values for its body: a list in order, or a map by name. */
      params?: any
      /** What its header needs. */
      header?: {
        /** The value for the parameter in its text. */
        text?: string
        /** An image, a video or a document. */
        media?: Attachment
        /** A place. */
        location?: {
          /** Degrees. */
          latitude: number
          /** Degrees. */
          longitude: number
          /** The name of the place. */
          name?: string
          /** Its address. */
          address?: string
        }
      }
      /** A value for each button, in order: the id of a quick reply, the end of a link, or a code. An empty text skips one. */
      buttons?: Array<string>
    }
    /** The id of the message to answer. */
    quoted_id?: string
    /** Phones or ids of the people to mention, or all for every member of a group. */
    mentions?: Array<string>
    /** Visit the first link of a text, and show its title and picture. The visit can use up a one-time link. */
    preview?: boolean
    /** Fail the message if it has not left within this time, such as 10m. */
    expires?: string
    /** A label for sends that yield to all others and can be cancelled together. */
    batch?: string
    /** Send no earlier than this, such as 2027-01-31 09:00: in the instance's time zone, unless it has an offset. */
    send_at?: string
    /** Send only within these hours of the instance's time zone, such as mon-fri 09:00-18:00. */
    hours?: string
  }): Promise<{
    /** The id of the queued message. */
    id?: string
    /** Why nothing was sent, as for a status post or an old message. */
    skipped?: string
  }>
  /** Creates a group, and adds people to it. */
  group_create(args: string | {
    /** Up to 100 characters. */
    name: string
    /** Phones or ids of the people to add. Adding is paced. */
    members?: Array<string>
  }): Promise<{
    /** The phone form when the phone is known, else the LID; never with a device. */
    id?: string
    /** The kind of chat. */
    type?: "direct" | "group" | "status" | "broadcast" | "newsletter"
    /** Digits, as registered on WhatsApp. Only in a direct chat whose phone is not hidden. */
    phone?: string
    /** The person's LID, in a direct chat. */
    lid?: string
    /** The group's name. */
    name?: string
    /** The group's members. */
    members?: Array<{
      /** The phone form when the phone is known, else the LID. */
      id: string
      /** Digits, unless hidden. */
      phone?: string
      /** Absent for an ordinary member. */
      role?: "admin" | "superadmin"
    }>
    /** The media id of the chat's photo, when it is cached. */
    photo_id?: string
    /** The group's description. An empty one removes it. */
    description?: string
    /** Who may send messages. */
    who_writes?: "everyone" | "admins"
    /** Who may change the name, description, photo and timer. */
    who_edits?: "everyone" | "admins"
    /** Who may add people. */
    who_adds?: "everyone" | "admins"
    /** Whether the link lets everyone in, or only those whom an admin approves. */
    who_joins?: "everyone" | "approved"
    /** When new messages disappear. */
    disappearing?: "off" | "24h" | "7d" | "90d"
    /** One for each person, in the order given. */
    results: Array<{
      /** The phone form when the phone is known, else the LID. */
      id: string
      /** Digits, unless hidden. */
      phone?: string
      /** ok, or why not. */
      status: "ok" | "already_member" | "privacy" | "recently_left" | "blocked" | "not_on_whatsapp" | "group_full" | "not_member" | "no_request" | "paced" | "refused"
      /** Why nobody could be added to a new group. */
      error?: string
    }>
    /** Seconds until those who are paced can be added. A step waits and adds them by itself. */
    retry_after?: number
  }>
  /** Changes a group's name, photo or settings. What is left out stays as it is. */
  group_update(args?: {
    /** The group's id. The default is the current chat in a step, and the {id} of a route. */
    group?: string
    /** Up to 100 characters. */
    name?: string
    /** The group's description. An empty one removes it. */
    description?: string
    /** Who may send messages. */
    who_writes?: "everyone" | "admins"
    /** Who may change the name, description, photo and timer. */
    who_edits?: "everyone" | "admins"
    /** Who may add people. */
    who_adds?: "everyone" | "admins"
    /** Whether the link lets everyone in, or only those whom an admin approves. */
    who_joins?: "everyone" | "approved"
    /** When new messages disappear. */
    disappearing?: "off" | "24h" | "7d" | "90d"
    /** A JPEG, PNG or WebP image. It is cut to a square. */
    photo?: {
      /** Where to download it. */
      url?: string
      /** The id of media that this instance has. */
      id?: string
      /** Its bytes. */
      base64?: string
    }
    /** Remove the photo. */
    remove_photo?: boolean
  }): Promise<{
    /** The phone form when the phone is known, else the LID; never with a device. */
    id?: string
    /** The kind of chat. */
    type?: "direct" | "group" | "status" | "broadcast" | "newsletter"
    /** Digits, as registered on WhatsApp. Only in a direct chat whose phone is not hidden. */
    phone?: string
    /** The person's LID, in a direct chat. */
    lid?: string
    /** The group's name. */
    name?: string
    /** The group's members. */
    members?: Array<{
      /** The phone form when the phone is known, else the LID. */
      id: string
      /** Digits, unless hidden. */
      phone?: string
      /** Absent for an ordinary member. */
      role?: "admin" | "superadmin"
    }>
    /** The media id of the chat's photo, when it is cached. */
    photo_id?: string
    /** The group's description. An empty one removes it. */
    description?: string
    /** Who may send messages. */
    who_writes?: "everyone" | "admins"
    /** Who may change the name, description, photo and timer. */
    who_edits?: "everyone" | "admins"
    /** Who may add people. */
    who_adds?: "everyone" | "admins"
    /** Whether the link lets everyone in, or only those whom an admin approves. */
    who_joins?: "everyone" | "approved"
    /** When new messages disappear. */
    disappearing?: "off" | "24h" | "7d" | "90d"
  }>
  /** Adds, removes, promotes or demotes people, or answers their requests to join. Each person has a result. */
  group_members(args: {
    /** The group's id. The default is the current chat in a step, and the {id} of a route. */
    group?: string
    /** What to do. Adding is paced. */
    action: "add" | "remove" | "promote" | "demote" | "approve" | "reject"
    /** Phones or ids. */
    members: Array<string>
  }): Promise<{
    /** One for each person, in the order given. */
    results: Array<{
      /** The phone form when the phone is known, else the LID. */
      id: string
      /** Digits, unless hidden. */
      phone?: string
      /** ok, or why not. */
      status: "ok" | "already_member" | "privacy" | "recently_left" | "blocked" | "not_on_whatsapp" | "group_full" | "not_member" | "no_request" | "paced" | "refused"
      /** Why nobody could be added to a new group. */
      error?: string
    }>
    /** Seconds until those who are paced can be added. A step waits and adds them by itself. */
    retry_after?: number
  }>
  /** Gives the link that lets people join a group. */
  group_invite(args?: string | {
    /** The group's id. The default is the current chat in a step, and the {id} of a route. */
    group?: string
    /** End the link that the group has, and give a new one. */
    revoke?: boolean
  }): Promise<{
    /** Whoever has it can join, or ask to. */
    link: string
  }>
  /** Joins a group by its link, or asks its admins to. */
  group_join(args: string | {
    /** The group's link, a text that holds it, or the code at its end. */
    link: string
  }): Promise<{
    /** The phone form when the phone is known, else the LID; never with a device. */
    id?: string
    /** The kind of chat. */
    type?: "direct" | "group" | "status" | "broadcast" | "newsletter"
    /** Digits, as registered on WhatsApp. Only in a direct chat whose phone is not hidden. */
    phone?: string
    /** The person's LID, in a direct chat. */
    lid?: string
    /** The group's name. */
    name?: string
    /** The group's members. */
    members?: Array<{
      /** The phone form when the phone is known, else the LID. */
      id: string
      /** Digits, unless hidden. */
      phone?: string
      /** Absent for an ordinary member. */
      role?: "admin" | "superadmin"
    }>
    /** The media id of the chat's photo, when it is cached. */
    photo_id?: string
    /** The group's description. An empty one removes it. */
    description?: string
    /** Who may send messages. */
    who_writes?: "everyone" | "admins"
    /** Who may change the name, description, photo and timer. */
    who_edits?: "everyone" | "admins"
    /** Who may add people. */
    who_adds?: "everyone" | "admins"
    /** Whether the link lets everyone in, or only those whom an admin approves. */
    who_joins?: "everyone" | "approved"
    /** When new messages disappear. */
    disappearing?: "off" | "24h" | "7d" | "90d"
    /** An admin has yet to approve, so only id is known. group.joined follows the approval. */
    pending: boolean
  }>
  /** Leaves a group. */
  group_leave(args?: string | {
    /** The group's id. The default is the current chat in a step, and the {id} of a route. */
    group?: string
  }): Promise<void>
  /** Puts WhatsApp Business's labels on a chat, or takes them off. The labels themselves are made on the phone. */
  label(args?: Array<string> | {
    /** A chat id, or a phone as people type it. In a step, the default is the current chat. */
    chat?: string
    /** Names or ids of labels to put on the chat. */
    add?: Array<string>
    /** Names or ids of labels to take off it. */
    remove?: Array<string>
  }): Promise<{
    /** The names of the labels that the chat has now. */
    labels: Array<string>
  }>
  /** Archives a chat on the phone, which also unpins it. */
  archive(args?: boolean | {
    /** A chat id, or a phone as people type it. In a step, the default is the current chat. */
    chat?: string
    /** false brings the chat back. */
    archived?: boolean
  }): Promise<void>
  /** Silences a chat on the phone. Its events still arrive. */
  mute(args?: string | {
    /** A chat id, or a phone as people type it. In a step, the default is the current chat. */
    chat?: string
    /** For how long, such as 8h. The default is for good, and 0s ends it. */
    duration?: string
    /** false ends it. */
    muted?: boolean
  }): Promise<void>
  /** Pins a chat to the top of the phone's list. */
  pin(args?: boolean | {
    /** A chat id, or a phone as people type it. In a step, the default is the current chat. */
    chat?: string
    /** false unpins the chat. */
    pinned?: boolean
  }): Promise<void>
  /** Blocks a person, whose messages and calls then no longer arrive. */
  block(args?: boolean | {
    /** A chat id, or a phone as people type it. In a step, the default is the current chat. */
    chat?: string
    /** false unblocks the person. */
    blocked?: boolean
  }): Promise<void>
  /** Declines a call that is ringing. */
  reject_call(args?: {
    /** The call's id. In a step, the default is that of the current call.received. */
    call?: string
    /** The caller's phone or id, with the same default. */
    from?: string
  }): Promise<void>
  /** Changes the number's own name, about or photo. */
  profile(args?: {
    /** The name that people see, of up to 25 characters. */
    name?: string
    /** The line under it, of up to 50 characters. An empty text clears it. */
    about?: string
    /** A JPEG, PNG or WebP image. It is cut to a square. */
    photo?: {
      /** Where to download it. */
      url?: string
      /** The id of media that this instance has. */
      id?: string
      /** Its bytes. */
      base64?: string
    }
    /** Remove the photo. */
    remove_photo?: boolean
  }): Promise<void>
  /** Follows a channel, whose posts then arrive as messages. */
  follow(args: string | {
    /** The channel's id or its link. */
    channel: string
    /** false stops following it. */
    followed?: boolean
  }): Promise<{
    /** The channel's id, which its posts have as chat.id. */
    id: string
  }>
  /** Queues a copy of a message for another chat, marked as forwarded. A file that was received is not uploaded again. */
  forward(args: string | {
    /** A chat id, or a phone as people type it. */
    to: string
    /** The message's id or uid. In a step, the default is the current message. */
    message_id?: string
  }): Promise<{
    /** The id of the queued message. */
    id?: string
    /** Why nothing was sent, as for a status post or an old message. */
    skipped?: string
  }>
}

/** Keys and values that outlive a run. Its calls are synchronous, and a read is always current. */
interface Store {
  get<T = any>(key: string): T | undefined
  all(): Record<string, any>
  set(key: string, value: unknown): void
  delete(key: string): void
}

/** What a script exports as `spec`, so that `zapflow check` and the editor know its arguments. */
interface Spec {
  doc?: string
  /** The argument that `name: value` sets. */
  shorthand?: string
  args?: Array<Field & {name: string}>
  result?: Array<Field & {name: string}>
}

interface Field {
  type?: "any" | "string" | "integer" | "number" | "boolean" | "duration" | "url" | "list" | "object"
  doc?: string
  required?: boolean
  default?: unknown
  enum?: string[]
  /** The keys of an object. */
  fields?: Array<Field & {name: string}>
  /** The items of a list, or the values of an object with any keys. */
  elem?: Field
}

/** Each call is a log step. */
declare const console: Record<"debug" | "log" | "info" | "warn" | "error", (...values: unknown[]) => void>

/** An http step, so the host must be among the plugin's hosts. Bodies are text. */
declare function fetch(url: string | URL, init?: {method?: string, headers?: HeadersInit, body?: string | URLSearchParams}): Promise<Response>

type HeadersInit = Record<string, string> | Iterable<[string, string]>

declare class Headers {
  constructor(init?: HeadersInit)
  get(name: string): string | null
  has(name: string): boolean
  set(name: string, value: string): void
  append(name: string, value: string): void
  delete(name: string): void
  forEach(visit: (value: string, name: string) => void): void
  entries(): IterableIterator<[string, string]>
  [Symbol.iterator](): IterableIterator<[string, string]>
}

declare class Response {
  readonly status: number
  readonly ok: boolean
  readonly headers: Headers
  text(): Promise<string>
  json(): Promise<any>
}

declare class URL {
  constructor(url: string, base?: string | URL)
  href: string
  protocol: string
  username: string
  password: string
  host: string
  hostname: string
  port: string
  pathname: string
  search: string
  hash: string
  readonly origin: string
  readonly searchParams: URLSearchParams
}

declare class URLSearchParams {
  constructor(init?: string | HeadersInit)
  get(name: string): string | null
  getAll(name: string): string[]
  has(name: string): boolean
  set(name: string, value: string): void
  append(name: string, value: string): void
  delete(name: string): void
  sort(): void
  [Symbol.iterator](): IterableIterator<[string, string]>
}

declare class TextEncoder {
  encode(text?: string): Uint8Array
}

declare class TextDecoder {
  constructor(label?: "utf-8")
  decode(data?: ArrayBuffer | ArrayBufferView): string
}

declare function atob(base64: string): string
declare function btoa(latin1: string): string
declare function structuredClone<T>(value: T): T
declare function queueMicrotask(callback: () => void): void

/** A wait step, made once the script has nothing else to do. A timer that is left when the script returns is dropped. */
declare function setTimeout<Args extends unknown[]>(callback: (...args: Args) => void, milliseconds?: number, ...args: Args): number
declare function clearTimeout(id: number | undefined): void

/** New for each run, and the same in its replays. */
declare const crypto: {
  randomUUID(): string
  getRandomValues<T extends ArrayBufferView>(array: T): T
}
