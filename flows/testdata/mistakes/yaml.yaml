flows:
  - name: one
    on: *
    if: !sender.admin
    steps:
      - reply: Hi: ${{ sender.name }}
      - reply: {text: ${{ sender.name }}}
      - reply: {{ sender.name }}
      - reply: Order #5 is ready
      - reply: *Bold* text
      - if: "oi" in [message.text]
        log: a
      - if: !sender.admin && chat.type == "group"
        log: a
      - if: ! sender.admin
        log: a
      - if: !(sender.admin)
        log: a
      - log: "\d+"
      - repyl: found after all those
  - name: two
		on: message.received
    steps: [stop]
