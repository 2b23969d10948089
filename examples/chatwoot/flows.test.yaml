env: {CHATWOOT_URL: "https://chatwoot.example", CHATWOOT_INBOX: abc, CHATWOOT_INBOX_ID: "7", CHATWOOT_SECRET: a-secret-for-the-tests}

tests:
  - name: a customer writes twice, and an agent answers
    mocks:
      contact: {body: {source_id: c1}}
      conversation: {body: {id: 12}}
      posted: {body: {id: 1}}
    script:
      - user: Hello
      - request: {body: {name: Maria, phone_number: "+5511988887777"}}
      - user: {type: location, location: {latitude: -23.5, longitude: -46.6}}
      - request: {url: "https://chatwoot.example/public/api/v1/inboxes/abc/contacts/c1/conversations/12/messages", body: {contains: "-46.6"}}
      - event:
          type: source.chatwoot
          chat: {phone: +55 11 98888-7777}
          data: {body: {event: message_created, message_type: outgoing, content: On our way., inbox: {id: 7}, conversation: {id: 12, contact_inbox: {source_id: c1}}}}
      - bot: On our way.

  - name: a private note stays private
    script:
      - event:
          type: source.chatwoot
          chat: {phone: +55 11 98888-7777}
          data: {body: {event: message_created, message_type: outgoing, private: true, content: Owes us., inbox: {id: 7}}}
