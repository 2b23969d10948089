webhooks:
  crm: https://crm.example
flows:
  - name: one
    on: [message.recieved, custom.ok, "messages.*"]
    instances: [shop]
    debounce: {wait: 10s, max_wait: 1s}
    steps:
      - repyl: hello
      - reply: {txet: hello}
      - reply hello
      - webhook: cmr
      - ask:
          text: Which?
          id: topic
      - ask:
        text: Which?
      - reply: one
        log: two
      - id: twice
        log: a
      - id: twice
        http: https://a.example
        retry: many
        continue_on_eror: true
      - wait: 10
      - stop: now
      - ask: {options: [a]}
      - reply: {text: Hello, how are you?}
      - reply: {media: {type: photo, url: example.com/a.png}}
      - reply: [a, b]
      - if: true
      - ask: {text: a, tries: 0}
  - name: one
    step: [stop]
  - name: timed
    schedule: 0 9 * *
    timezone: Sao Paulo
    chats: [nobody]
    steps: [stop]
  - {name: never, schedule: 0 0 30 2 *, steps: [stop]}
  - name: unheeded
    on: custom.x
    steps:
      - {choose: [steps: [stop]], retry: 3}
      - {for_each: {items: [1], steps: [stop]}, timeout: 5s}
      - {ask: Sure?, timeout: 1m, retry: 2}
