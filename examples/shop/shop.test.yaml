env:
  SHOP_API: https://shop.example/api
  SHOP_KEY: a-key-for-the-tests
  OWNER_PHONE: "5511900001111"

tests:
  - name: a voice note about an order is heard and looked up
    mocks:
      transcribe: Cadê o meu pedido 42?
      http: {body: {status: baking}}
      llm:
        - tools: {find_order: {number: 42}}
        - Seu pedido está no forno.
    script:
      - user: Bom dia
      - user: {type: audio}
      - wait: 3s
      - request: {url: {contains: /orders/42}, query: {phone: "5511988887777"}}
      - bot: Seu pedido está no forno.

  - name: after hours it says so once
    now: 2027-01-04T22:00:00-03:00
    mocks:
      llm: Good morning!
    script:
      - user: Hello?
      - bot: {contains: We are closed}
      - user: Anyone?
      - wait: 10h
      - user: Hello again
      - wait: 3s
      - bot: Good morning!
      - state: {}

  - name: it hands over when asked, and stays out
    mocks:
      llm:
        - tools: {call_a_person: {}}
        - Someone will be with you shortly.
    script:
      - user: I want to talk to a person
      - wait: 3s
      - bot: {to: +55 11 90000-1111, contains: Maria (+5511988887777)}
      - bot: Someone will be with you shortly.
      - user: Thanks
      - wait: 1h

  - name: it stays out once the owner has answered by hand
    mocks:
      llm: How can I help?
    script:
      - user: {text: "Hi, this is the owner", from_me: true}
      - user: Hello
      - wait: 30m
      - user: Hello?
      - wait: 3s
      - bot: How can I help?

  - name: when the model is down, a person takes over
    mocks:
      llm: {error: overloaded}
    script:
      - user: Hello
      - wait: 3s
      - bot: {contains: Someone will answer you}
      - failure: {flow: assistant, step: llm}
