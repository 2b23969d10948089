vars: {hours: "mon-fri 09:00-18:00", price: 1234.5, seats: 2}
instances:
  recife: {timezone: America/Recife, country: BR, vars: {seats: 3}, secrets: {crm: key-of-recife}}
  plain:
mcp:
  agenda: {url: "https://agenda.example/mcp", allow: [free_*]}
flows:
  - name: written
    on: message.received
    if: message.text == "write"
    steps:
      - reply: ${{ format_money(vars.price) }} ${{ format_number(vars.price, 2) }} ${{ vars.seats + 1 }} ${{ within(vars.hours) }}
      - reply: ${{ format_date(now(), "datetime") }}; ${{ format_date("2027-03-01", "full") }}; ${{ format_date(date("2027-03-01"), "long", "es") }}
      - js: |
          const now = new Date()
          return [now.getHours(), now.toLocaleDateString(), now.toLocaleTimeString("pt-BR", {timeZone: "Asia/Tokyo", timeStyle: "short"}),
            (9.9).toLocaleString("pt-BR", {minimumFractionDigits: 2}), new Intl.NumberFormat("en-US", {style: "currency", currency: "USD"}).format(5)].join(" ")
      - reply: ${{ steps.js }}
  - name: secret
    on: message.received
    if: message.text == "crm"
    steps:
      - http: {url: "https://crm.example/", headers: {X-Key: "${{ secrets.crm }}"}}
  - name: morning
    schedule: 0 9 * * sat
    chats: ["+55 11 98888-7777"]
    steps: [{reply: It is nine.}]
  - name: follow up
    on: message.received
    if: message.text == "price"
    interrupt: true
    steps:
      - reply: Ten.
      - ask: {text: "How many?", timeout: 1h}
      - wait: 1d
      - reply: Do you still want ${{ steps.ask.text }}?
  - name: gather
    on: message.received
    if: message.text startsWith "part"
    interrupt: true
    steps:
      - wait: 5s
      - reply: {text: "${{ len(messages) }} parts\n\n\n```\na\n\nb\n```\n", split: true}
  - name: voice
    on: message.received
    if: message.text == "slots"
    steps:
      - llm: {mcp: agenda}
      - speak: ${{ steps.llm.text }}
      - reply: {media: "${{ steps.speak.media }}"}
