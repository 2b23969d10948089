tests:
  - name: a client who does not answer is reminded once more
    script:
      - event: &row
          type: campaign.row
          chat: {phone: (11) 98888-7777}
          data: {campaign: january, flow: remind, row: {nome: Maria, valor: "R$ 1.234,50", vencimento: 10/02/2027}}
      - bot: {contains: [Olá Maria, "R$ 1.234,50", 10/02/2027], batch: january}
      - wait: 3d
      - bot: {contains: continua em aberto, batch: january}

  - name: one who has paid is not
    script:
      - event: *row
      - bot: {contains: Olá Maria}
      - user: Já paguei
      - bot: {contains: Obrigado}
      - wait: 4d

  - name: one who says stop is left out, until they come back
    script:
      - user: Sair
      - bot: {contains: não receberá mais}
      - event: *row
      - wait: 4d
      - user: voltar
      - bot: {contains: voltam a chegar}
      - event: *row
      - bot: {contains: Olá Maria}
