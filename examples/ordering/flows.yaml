# A bakery takes orders in a dialog that is one TypeScript function. It survives restarts and edits.

instances:
  bakery:

plugins:
  order:
    path: ./order.ts
    hosts: [kitchen.example]

flows:
  - name: take an order
    on: message.received
    if: chat.type == "direct" && !event.handled && fold(message.text) contains "order"
    steps:
      - order: {kitchen: "https://kitchen.example/orders"}
      - if: steps.order.placed
        emit: {name: order_placed, data: {cents: "${{ steps.order.cents }}"}}
