# Answers from a file that the shop's own system writes, which no sandbox could read.
# The plugin is a Go program, built by `make`.

instances:
  bakery:

plugins:
  stock: ./bin/stock

flows:
  - name: check the stock
    on: message.received
    if: chat.type == "direct" && !event.handled && fold(message.text) == "stock"
    steps:
      - stock: stock.csv
