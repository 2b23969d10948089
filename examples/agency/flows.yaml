# One flow answers for every client in clients.yaml: it hears, reads PDFs, answers from the client's own knowledge, books,
# hands over to the inbox, and follows up after one and three days of silence.

include: [clients.yaml]

flows:
  - name: agent
    on: message.received
    if: chat.type == "direct"
    interrupt: true
    steps:
      - transcribe
      - llm:
          system: >-
            ${{ vars.persona }} It is ${{ format_date(now(), "full") }}, ${{ format_date(now(), "time") }}. We are open ${{ vars.hours }}.
            Answer in the customer's language, in short paragraphs, and only from what you are given.
          history: 30
          files: true
          knowledge: faq
          tools:
            book:
              description: Books a visit, once the customer has agreed to its day and time.
              parameters: {type: object, properties: {at: {type: string, description: As in 2027-01-31 14:30}}, required: [at]}
              steps:
                - http:
                    url: ${{ vars.agenda }}/bookings
                    headers: {Authorization: "Bearer ${{ secrets.agenda }}"}
                    json: {phone: "${{ chat.phone }}", at: "${{ args.at }}"}
                    accept: [409] # the time is taken, which the model can tell the customer
                  id: booking
                  retry: 1
            call_a_person:
              description: Hands the chat to the team, for a complaint or for what you cannot answer.
              parameters: {type: object, properties: {reason: {type: string}}, required: [reason]}
              steps:
                - assign: {note: "${{ args.reason }}"}
      - reply: {text: "${{ steps.llm.text }}", split: true}
      - if: steps.booking.status in 200..299
        stop:
      - for_each:
          items: [1d, 2d]
          steps:
            - wait: ${{ item }}
            - reply:
                text: ${{ vars.follow_ups[index] }}
                # On the Cloud API, only a template reaches someone who has not written today.
                template: {name: follow_up, language: "${{ vars.language }}", params: ["${{ vars.follow_ups[index] }}"]}
    on_error:
      - assign: {note: "The bot failed: ${{ error.message }}"}
