instances: {shop: }
webhooks: {crm: {url: "https://crm.example/"}}
flows:
  - {name: plain, on: message.received, if: message.text == "plain", steps: [{reply: plain}, {set: {ran: true}}, webhook]}
  - {name: timed, on: message.received, if: message.text == "timed", handoff: 30m, steps: [{reply: timed}]}
  - {name: always, on: message.received, if: message.text == "always", handoff: off, steps: [{reply: always}]}
  - {name: later, on: message.received, if: message.text == "later", steps: [{wait: 1h}, {reply: later}, {set: {woke: true}}]}
  - {name: timed-later, on: message.received, if: message.text == "later", handoff: 1m, steps: [{wait: 1h}, {reply: timed later}]}
  - {name: asks, on: message.received, if: message.text == "ask", steps: [{ask: "Name?"}, {reply: thanks}]}
  - {name: person, on: message.received, if: message.text == "person", handoff: 1h, steps: [assign, {ask: "About what?"}, {reply: noted}]}
  - {name: again, on: message.received, if: message.text == "again", steps: [{assign: {note: again}}, {reply: hold on}]}
  - {name: back, on: message.received, if: message.text == "back", steps: [resume, {reply: back}]}
  - name: script
    on: message.received
    if: message.text == "script"
    steps:
      - js: 'zap.assign({to: "bia"})'
  - name: model
    on: message.received
    if: message.text == "model"
    steps:
      - id: answer
        llm:
          tools:
            escalate: {description: Call a person., steps: [{assign: {to: ana, note: from the model}}]}
      - reply: ${{ steps.answer.text }}
