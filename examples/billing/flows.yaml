# Reminds each client of a spreadsheet of their invoice, takes their answer, and never writes again to someone who says stop.
#
#   zapflow campaign clientes.csv --name january --flow remind --hours "mon-fri 09:00-18:00"
#
# Or each reminder three days before its invoice is due:
#
#   zapflow campaign clientes.csv --name february --flow remind --hours "mon-fri 09:00-18:00" --at '${{ date(row.vencimento) - duration("3d") }}'
#
# A reminder that expects no answer needs no flow:
#
#   zapflow campaign clientes.csv --name january --text 'Olá ${{ row.nome }}, sua fatura de ${{ row.valor }} vence em ${{ row.vencimento }}.'

instances:
  main:
    country: BR
    timezone: America/Sao_Paulo
    pace: [10/m, 400/d]

flows:
  - name: remind
    on: campaign.row
    steps:
      - reply:
          text: Olá ${{ data.row.nome ?? "cliente" }}, sua fatura de ${{ data.row.valor }} vence em ${{ data.row.vencimento }}. Responda PAGUEI se já pagou, ou SAIR para não receber lembretes.
          # On the Cloud API, this reaches those who have not written in the last 24 hours.
          template: {name: fatura, language: pt_BR, params: ["${{ data.row.valor }}", "${{ data.row.vencimento }}"]}
      - set: {owes: "${{ data.row.valor }}"}
      - wait: 3d
      - if: state.owes != nil
        reply:
          text: Sua fatura de ${{ data.row.valor }} continua em aberto. Podemos ajudar?
          template: {name: fatura_em_aberto, language: pt_BR, params: ["${{ data.row.valor }}"]}

  - name: paid
    on: message.received
    if: chat.type == "direct" && fold(message.text) contains "paguei" && !(fold(message.text) contains "nao") && state.owes != nil
    steps:
      - set: {owes: null}
      - reply: Obrigado! Vamos conferir o pagamento.

  - name: stop
    on: message.received
    if: chat.type == "direct" && fold(message.text) in ["stop", "sair", "parar"]
    steps:
      - opt_out
      - reply: Você não receberá mais lembretes. Responda VOLTAR para desfazer.

  - name: start
    on: message.received
    if: chat.type == "direct" && fold(message.text) == "voltar"
    steps:
      - opt_in
      - reply: Os lembretes voltam a chegar.
