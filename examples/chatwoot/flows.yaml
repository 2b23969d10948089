# Bridges a number and a Chatwoot inbox, both ways and with files.
#
# In Chatwoot 4.13 or later, add an inbox of the kind API, with no webhook URL and without identity validation. Its
# identifier is CHATWOOT_INBOX, and the number in its address is CHATWOOT_INBOX_ID. Under Settings, Integrations,
# Webhooks, add https://YOUR-HOST/sources/chatwoot for "Message created". Its secret is CHATWOOT_SECRET.

instances:
  shop:

sources:
  chatwoot:
    verify: chatwoot
    secret: ${{ env.CHATWOOT_SECRET }}
    # A conversation that an agent began has no chat of ours on it yet.
    chat: ${{ body.conversation.custom_attributes.whatsapp_chat ?? body.conversation.meta.sender.phone_number }}

# The agents' files are fetched from Chatwoot. If that is on a private network, name its address here.
network:
  allow_private: ${{ env.CHATWOOT_ADDRESS ?? [] }}

# While Chatwoot is down, a chat's messages wait in order for about eight hours.
x-patient: &patient {attempts: 100, delay: 1s}

flows:
  - name: to chatwoot
    on: message.received
    if: chat.type == "direct" && message.type != "reaction"
    steps:
      # The second turn is for a contact or a conversation that was deleted in Chatwoot.
      - for_each:
          items: [1, 2]
          steps:
            - if: state.chatwoot == nil
              id: contact
              retry: *patient
              http:
                url: ${{ env.CHATWOOT_URL }}/public/api/v1/inboxes/${{ env.CHATWOOT_INBOX }}/contacts
                json:
                  name: ${{ sender.name ?? chat.phone ?? "WhatsApp" }}
                  phone_number: '${{ chat.phone != "" ? "+" + chat.phone : nil }}'
            - if: state.chatwoot == nil
              id: conversation
              retry: *patient
              http:
                url: ${{ env.CHATWOOT_URL }}/public/api/v1/inboxes/${{ env.CHATWOOT_INBOX }}/contacts/${{ steps.contact.body.source_id }}/conversations
                json: {custom_attributes: {whatsapp_chat: "${{ chat.id }}"}}
            - if: state.chatwoot == nil
              set:
                chatwoot: {contact: "${{ steps.contact.body.source_id }}", conversation: "${{ steps.conversation.body.id }}"}
            - id: posted
              retry: *patient
              http:
                url: ${{ env.CHATWOOT_URL }}/public/api/v1/inboxes/${{ env.CHATWOOT_INBOX }}/contacts/${{ state.chatwoot.contact }}/conversations/${{ state.chatwoot.conversation }}/messages
                accept: '${{ item == 1 ? ["404"] : [] }}'
                multipart:
                  content: '${{ message.text != "" || message.media != nil ? message.text : string(message[message.type] ?? message.type) }}'
                  attachments[]: {media: "${{ message.media.id }}"}
            - if: steps.posted.status != 404
              stop:
            - set: {chatwoot: null}

  - name: from chatwoot
    on: source.chatwoot
    handoff: off
    # A template is the inbox's greeting, its out-of-office message or its survey.
    if: >-
      data.body.event == "message_created" && data.body.message_type in ["outgoing", "template"] && !data.body.private &&
      string(data.body.inbox.id) == env.CHATWOOT_INBOX_ID && chat.id != ""
    steps:
      - set:
          chatwoot: {contact: "${{ data.body.conversation.contact_inbox.source_id }}", conversation: "${{ data.body.conversation.id }}"}
      - if: (data.body.content ?? "") != ""
        reply: ${{ from_markdown(data.body.content) }}
      - if: len(data.body.attachments) == 0
        stop:
      # Chatwoot tells of a message before it has stored its files, so this waits up to a minute for the last.
      - for_each:
          items: ${{ 1..30 }}
          steps:
            - id: stored
              retry: *patient
              http:
                url: ${{ last(data.body.attachments).data_url }}
                headers: {Range: bytes=0-0}
                accept: '${{ item < 30 ? ["404"] : [] }}'
            - if: steps.stored.status != 404
              for_each:
                items: ${{ data.body.attachments }}
                steps:
                  - reply:
                      media:
                        url: ${{ item.data_url }}
                        # What WhatsApp does not play, such as a GIF or a WebM video, goes as a document.
                        type: >-
                          ${{ item.file_type != "file" && item.data_url matches "(?i)[.](jpe?g|png|webp|mp4|mp3|m4a|aac|og[ga]|opus)$"
                          ? item.file_type : "document" }}
            - if: steps.stored.status != 404
              stop:
            - wait: 2s
