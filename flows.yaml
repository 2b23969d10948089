# A starter that is safe on a real number: it answers nothing but the word "ping".
# Saving this file applies it. `zapflow check` finds mistakes; docs/flows.md has the language.

instances:
  main:

# Uncomment to get every event posted, signed and in order. `zapflow listen` is a receiver to try it with.
# webhooks:
#   crm:
#     url: http://127.0.0.1:9000/
#     format: native          # or hub, or zapfy

flows:
  - name: ping
    on: message.received
    if: chat.type == "direct" && fold(message.text) == "ping"
    steps:
      - reply: pong

  # Raises message.transcribed for each voice note, once OPENAI_API_KEY is in a .env beside this file.
  - name: voice notes
    on: message.received
    if: chat.type == "direct" && message.type == "audio"
    steps:
      - transcribe: {}
        continue_on_error: true
      - if: steps.transcribe.error != nil
        log: {level: warn, text: "A voice note was not transcribed: ${{ steps.transcribe.error }}"}
