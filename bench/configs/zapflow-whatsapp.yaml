instances:
  shop:

webhooks:
  sink:
    url: ${{ env.SINK }}
    secret: ${{ env.SECRET }}
