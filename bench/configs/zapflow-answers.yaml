instances:
  shop:

flows:
  - name: answer
    on: message.received
    steps:
      - reply: It is ready.
