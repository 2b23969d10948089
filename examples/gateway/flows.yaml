# A plain gateway: one consumer that was written for hub, and one for Zapfy.
# Neither endpoint is named by a step, so each gets every event that it subscribes to.

instances:
  main:

webhooks:
  crm:
    url: ${{ env.CRM_URL }}
    format: hub
    receive_self_chat: true
  inbox:
    url: ${{ env.INBOX_URL }}
    format: zapfy
    events: [MESSAGE.RECEIVED, MESSAGE.SENT, MESSAGE.STATUS_UPDATED]

flows:
  # hub consumers expect message.transcribed after a voice note.
  - name: voice notes
    on: message.received
    if: message.type == "audio"
    steps:
      - transcribe
