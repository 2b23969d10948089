tests:
  - name: takes an order of two things
    mocks:
      http: {body: {minutes: 20}}
    script:
      - user: I want to order
      - bot: {contains: 2. Cheese bread}
      - user: "2"
      - bot: How many?
      - user: a dozen
      - bot: Please send a number from 1 to 50.
      - user: "12"
      - bot: {contains: Anything else}
      - user: "yes"
      - bot: {contains: What would you like}
      - user: sourdough
      - bot: How many?
      - user: "1"
      - bot: {contains: Anything else}
      - user: "no"
      - bot: {contains: "12 × Cheese bread, 1 × Sourdough comes to R$ 72,00"}
      - user: "1"
      - request: {body: {phone: "5511988887777", lines: [{count: 12}, {item: Sourdough}]}}
      - bot: It will be ready in 20 minutes.

  - name: remembers the usual
    state: {usual: [{item: Carrot cake, count: 1}]}
    mocks:
      http: {body: {minutes: 5}}
    script:
      - user: order
      - bot: {contains: "The usual, 1 × Carrot cake?"}
      - user: "Yes"
      - bot: {contains: "R$ 24,00"}
      - user: "Yes"
      - bot: It will be ready in 5 minutes.

  - name: gives up on silence
    script:
      - user: order
      - bot: {contains: What would you like}
      - wait: 15m
      - bot: Nothing was ordered.
