# CPF and card numbers never reach the CRM. The redactor is Go, built as WASM by `make`.
# If it fails, the run stops before the webhook, so the original cannot get out.

instances:
  support:

webhooks:
  crm:
    url: https://crm.example/hooks

plugins:
  redact: ./bin/redact.wasm

flows:
  - name: forward redacted
    on: "*"
    steps:
      - redact
      - webhook: {event: "${{ steps.redact }}"}
