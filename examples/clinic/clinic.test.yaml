env:
  AGENDA_TOKEN: a-token-for-the-tests
  AGENDA_URL: https://agenda.example/hooks

tests:
  - name: a patient confirms
    script:
      - event: &appointment
          type: custom.appointment
          chat: {phone: +55 11 98888-7777}
          data: {id: 17, patient: Maria, when: Tuesday at 14:00}
      - bot: {contains: "Will you come on Tuesday at 14:00?"}
      - user: yes!
      - bot: Thank you. See you then!
      - webhook: {to: agenda, body: {appointment: 17, status: confirmed}}

  - name: a patient cancels after the reminder
    script:
      - event: *appointment
      - bot: {contains: "Hello, Maria"}
      - wait: 4h
      - bot: {contains: We have not heard from you}
      - user: maybe
      - bot: Please answer 1 for yes or 2 for no.
      - user: "2"
      - bot: {contains: cancelled}
      - webhook: {to: agenda, body: {status: cancelled}}

  - name: silence gets one reminder and is reported
    script:
      - event: *appointment
      - bot: {contains: "Hello, Maria"}
      - wait: 4h
      - bot: {contains: We have not heard from you}
      - wait: 7d
      - webhook: {to: agenda, body: {status: unanswered}}
