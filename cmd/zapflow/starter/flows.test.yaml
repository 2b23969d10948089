# Conversations that `zapflow test` plays against flows.yaml, in virtual time.

tests:
  - name: it answers ping, and nothing else
    script:
      - user: Hello
      - user: Ping
      - bot: pong

  - name: the menu gives the hours
    script:
      - user: menu
      - bot: {contains: How can we help}
      - user: "1"
      - bot: {contains: from 8 to 18}

  - name: once a person is called, the menu stays out for two hours
    script:
      - user: menu
      - bot: {contains: How can we help}
      - user: talk to a person
      - bot: Someone will answer you here, Maria.
      - user: menu
      - wait: 2h
      - user: menu
      - bot: {contains: How can we help}
