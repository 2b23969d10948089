flows:
  - name: one
    steps:
      - reply: "never closed
      - stop
