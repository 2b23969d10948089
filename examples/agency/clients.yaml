# What differs between the clients. Their keys are in .env: BAKERY_OPENAI, BAKERY_AGENDA and so on.
# A client can also be added through the API or the console.

vars:
  persona: You answer for a shop.
  hours: mon-fri 09:00-18:00
  agenda: https://agenda.example
  language: en
  follow_ups: [Is there anything else that I can help with?, "We are here whenever you need us."]

openai: {daily_tokens: 2000000}

instances:
  bakery:
    timezone: America/Sao_Paulo
    country: BR
    vars:
      persona: Você atende pela Padaria Aurora.
      hours: mon-sat 06:00-20:00
      agenda: https://agenda.example/bakery
      language: pt_BR
      follow_ups: [Posso ajudar em mais alguma coisa?, "Quando precisar, é só chamar."]
    secrets: {agenda: "${{ env.BAKERY_AGENDA }}"}
    openai: {api_key: "${{ env.BAKERY_OPENAI }}"}
    knowledge: {faq: ./knowledge/bakery}

  clinic:
    timezone: America/Mexico_City
    country: MX
    vars:
      persona: Atiendes por la Clínica Dental Sol.
      agenda: https://agenda.example/clinic
      language: es_MX
      follow_ups: ["¿Puedo ayudarte en algo más?", Aquí estamos cuando nos necesites.]
    secrets: {agenda: "${{ env.CLINIC_AGENDA }}"}
    openai: {api_key: "${{ env.CLINIC_OPENAI }}"}
    knowledge: {faq: ./knowledge/clinic}

  gym:
    timezone: Europe/London
    country: GB
    vars: {persona: You answer for Northside Gym., hours: "06:00-22:00", agenda: "https://agenda.example/gym"}
    secrets: {agenda: "${{ env.GYM_AGENDA }}"}
    openai: {api_key: "${{ env.GYM_OPENAI }}", daily_tokens: 500000}
    knowledge: {faq: ./knowledge/gym}
