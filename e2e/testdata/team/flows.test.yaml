tests:
  - name: only handoff off answers, and a flow with no handoff does the rest of its work
    script:
      - team: open
      - user: plain
      - state: {ran: true}
      - webhook: crm
      - user: timed
      - user: ask
      - user: always
      - bot: always
      - team: closed
      - chat: closed
      - user: plain
      - bot: plain
      - chat: bot
      - user: timed
      - bot: timed
  - name: waiting runs stay silent, also after the chat is closed
    script:
      - user: later
      - team: waiting
      - team: closed
      - wait: 2h
      - state: {woke: true}
  - name: an open question is closed
    script:
      - user: ask
      - bot: Name?
      - team: open
      - team: closed
      - user: plain
      - bot: plain
  - name: closing ends a takeover from the phone
    script:
      - user: {text: I have it, from_me: true}
      - user: timed
      - team: closed
      - wait: 5s
      - user: timed
      - bot: timed
  - name: the run that assigned may go on
    script:
      - user: person
      - bot: About what?
      - chat: {status: waiting, assignee: ""}
      - user: a refund
      - bot: noted
  - name: until a person opens the chat
    script:
      - user: person
      - bot: About what?
      - team: open
      - user: a refund
  - name: assigning a chat that the team has only adds the note
    script:
      - team: open
      - user: again
      - chat: {status: open, note: again}
  - name: resume takes it back
    script:
      - team: open
      - user: back
      - bot: back
      - chat: bot
  - name: a script assigns
    script:
      - user: script
      - chat: {status: waiting, assignee: bia}
  - name: a model assigns, and is not asked again
    mocks:
      answer: [{tools: {escalate: {}}}, {text: Ana is coming.}, {error: the model was asked}]
    script:
      - user: model
      - bot: Ana is coming.
      - chat: {status: waiting, assignee: ana, note: from the model}
      - user: model
