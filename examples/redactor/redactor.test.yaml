tests:
  - name: the CRM gets the text without the numbers
    script:
      - user: CPF 529.982.247-25, card 4111 1111 1111 1111
      - webhook: {to: crm, body: {message: {text: "CPF [CPF], card [card]"}, sender: {phone: "5511988887777"}}}

  - name: other events are covered too
    script:
      - event: {type: custom.note, data: {lines: [paid by 52998224725]}}
      - webhook: {to: crm, body: {type: custom.note, data: {lines: ["paid by [CPF]"]}}}
