# yaml-language-server: $schema=flows.schema.json
# This is safe on a real number: it answers nothing but the words "ping" and "menu". Saving the file applies it.

instances:
  main:

# Uncomment to get every event posted, signed and in order. `zapflow listen` is a receiver to try it with.
# webhooks:
#   crm:
#     url: http://127.0.0.1:9000/

flows:
  - name: ping
    on: message.received
    if: chat.type == "direct" && fold(message.text) == "ping"
    steps:
      - reply: pong

  - name: menu
    on: message.received
    if: chat.type == "direct" && fold(message.text) == "menu"
    handoff: 30m # stay out of a chat in which you answer by hand
    steps:
      - id: topic
        ask: {text: "How can we help?", options: [Opening hours, Talk to a person], timeout: 10m}
      - choose:
          - if: steps.topic.option == "Opening hours"
            steps:
              - reply: We are open from 8 to 18, Monday to Friday.
          - if: steps.topic.option == "Talk to a person"
            steps:
              - pause: 2h
              - reply: Someone will answer you here, ${{ sender.name }}.
