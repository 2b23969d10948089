env:
  CRM_URL: https://crm.example/hooks
  INBOX_URL: https://inbox.example/hooks

tests:
  - name: a text reaches both consumers in their own format
    script:
      - user: Oi
      - webhook: {to: crm, body: {event: message.received, data: {direction: in, content: {text: Oi}}}}
      - webhook: {to: inbox, body: {type: MESSAGE.RECEIVED, data: {messageType: TEXT, text: Oi}}}

  - name: what the owner types on the phone reaches both
    script:
      - user: {text: Be right there, from_me: true}
      - webhook: {to: crm, body: {data: {direction: out}}}
      - webhook: {to: inbox, body: {type: MESSAGE.SENT, data: {fromMe: true, sender: null}}}

  - name: a voice note is followed by its words
    mocks:
      transcribe: {text: I want to confirm my order, language: en}
    script:
      - user: {type: audio}
      - webhook: {to: crm, body: {event: message.received, data: {type: audio}}}
      - webhook: {to: crm, body: {event: message.transcribed, data: {transcription: {text: I want to confirm my order}}}}

  - name: a failed transcription is reported
    mocks:
      transcribe: {error: the server is down}
    script:
      - user: {type: audio}
      - webhook: {to: crm, body: {event: message.transcribed, data: {status: failed, error: the server is down}}}
      - failure: voice notes
