flows:
  - name: one
    steps:
      - stop
   on: message.received
