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
      - webhook:
          to: sink
          body:
            order: ${{ event.id }}
            chat: ${{ chat.id }}
            customer: ${{ sender.name }}
            reference: ${{ data.reference }}
            note: ${{ data.note }}
