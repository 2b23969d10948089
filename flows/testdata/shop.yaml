# A shop's front desk
instances:
  shop:
    phone: "5511999998888"
    pace: [20/m, 500/d]
  depot:

webhooks:
  crm:
    url: https://crm.example/hooks
    format: hub
    secret: ${{ env.CRM_SECRET }}
    events: [message.received]
    instances: [shop]
  audit: https://audit.example/in

flows:
  - name: desk
    on: message.received
    instances: [shop]
    if: chat.type == "direct" && message.text != ""
    debounce: 3s
    handoff: 30m
    steps:
      - id: topic
        ask: {text: "Olá, ${{ sender.name }}! Qual opção?", options: [1.50, 007, no]}
      - choose:
          - if: steps.topic.timed_out
            steps: [stop]
          - steps:
              - reply: |
                  Você escolheu ${{ steps.topic.option }}.
                  Até já!
              - webhook: crm
    on_error:
      - log: ${{ error.step }} failed

  - name: morning
    schedule: 0 9 * * mon-fri
    timezone: America/Sao_Paulo
    chats: [+55 (11) 98888-7777, 120363012345678901@g.us]
    steps:
      - reply: Bom dia
