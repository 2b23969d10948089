instances:
  shop:

webhooks:
  sink:
    url: ${{ env.SINK }}
    secret: ${{ env.SECRET }}

flows:
  - name: relay
    on: custom.order
    if: data.status == "paid"
    steps:
      - js: |
          const cents = event.data.items.reduce((sum, item) => sum + item.quantity * item.cents, 0)
          return {order: event.id, chat: event.chat.id, customer: event.sender.name.toUpperCase(), reference: event.data.reference, cents}
      - webhook:
          to: sink
          body: ${{ steps.js }}
