# A WASM plugin in AssemblyScript, with no SDK: zapflow.ts is all that the ABI takes. `make` builds it.

instances:
  shop:

plugins:
  tracking: ./bin/tracking.wasm

flows:
  - name: find a parcel
    on: message.received
    if: chat.type == "direct" && !event.handled && fold(message.text) contains "parcel"
    steps:
      - tracking: {tries: 2}
      - choose:
          - if: steps.tracking.code != ""
            steps:
              - reply: We are looking for ${{ steps.tracking.code }}.
          - steps:
              - reply: Someone will help you to find it.
