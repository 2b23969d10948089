flows:
  - name: one
    on: message.received
    if: message.txt == "oi" && chat.type == "private"
    steps:
      - {if: message.text, log: a}
      - if: ${{ sender.admin }}
        log: a
      - if: len(message.text)
        log: a
      - if: sender.phone == 5511999998888
        log: a
      - if: message.type = "audio"
        log: a
      - if: message.type == audio || message.media
        log: a
      - if: sender.phone == "${{ env.OWNER }}"
        log: a
      - if: within("mon-fir 09:00-18:00", "America/Sao_Paolo")
        log: a
      - if: same_fone(sender.phone, env.OWNER) || message.text.length > 3
        log: a
      - if:
        log: a
      - reply: "Olá \"${{ sender.nome }}\"\n${{ mesage.text }}"
      - reply: |
          First line,
            then ${{ steps.later.text }} and ${{ data.status }}.
      - reply: Hello {{ sender.name }}, key ${API_KEY}
      - reply: Hello ${{ sender.name
      - id: later
        ask: Which?
      - reply: ${{ steps.later.txt }} ${{ item }} ${{ error.message }}
      - for_each:
          items: ${{ chat.members }}
          steps:
            - log: ${{ item.fone }} ${{ any(messages, .txt == "") }}
      - wait: ${{ message.media.duration }}
