env:
  {BAKERY_AGENDA: bakery-agenda-key, CLINIC_AGENDA: clinic-agenda-key, GYM_AGENDA: gym-agenda-key, BAKERY_OPENAI: sk-bakery, CLINIC_OPENAI: sk-clinic, GYM_OPENAI: sk-gym}

tests:
  - name: the bakery hears a question, answers in bubbles, and follows up after one and three days
    instance: bakery
    mocks:
      transcribe: Qual é a taxa de entrega?
      llm: "São R$ 8,00.\n\nAcima de R$ 80,00 é **grátis**."
    script:
      - user: {type: audio}
      - bot: São R$ 8,00.
      - bot: Acima de R$ 80,00 é *grátis*.
      - wait: 1d
      - bot: Posso ajudar em mais alguma coisa?
      - wait: 2d
      - bot: Quando precisar, é só chamar.

  - name: the clinic books in its own agenda, and needs no follow-up
    instance: clinic
    mocks:
      llm: [{tools: {book: {at: "2027-01-05 10:00"}}}, Te esperamos mañana a las 10.]
      booking: {status: 201}
    script:
      - user: Quiero una limpieza mañana a las 10
      - request: {url: "https://agenda.example/clinic/bookings", headers: {authorization: Bearer clinic-agenda-key}, body: {at: "2027-01-05 10:00"}}
      - bot: Te esperamos mañana a las 10.
      - wait: 4d

  - name: an answer cancels the follow-up, and an interrupted answer is never sent
    instance: gym
    mocks:
      llm: [It is 35 pounds a month., {text: Too late., takes: 10s}, "Yes, the first visit is free."]
    script:
      - user: How much is it?
      - bot: It is 35 pounds a month.
      - wait: 23h
      - user: Can I
      - wait: 2s
      - user: try it first?
      - bot: Yes, the first visit is free.
      - wait: 23h

  - name: a PDF with a complaint goes to the team, and the bot keeps quiet
    instance: gym
    mocks:
      llm: [{tools: {call_a_person: {reason: Charged twice.}}}, Someone will look at your statement.]
    script:
      - user: {type: document, text: You charged me twice}
      - bot: Someone will look at your statement.
      - chat: {status: waiting, note: Charged twice.}
      - user: Hello?
      - wait: 4d

  - name: when the model fails, a person takes over
    instance: bakery
    mocks:
      llm: {error: the instance has used its daily_tokens}
    script:
      - user: Oi
      - failure: {flow: agent}
      - chat: {status: waiting, note: {contains: daily_tokens}}
