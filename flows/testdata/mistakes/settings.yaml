instance:
  shop:
instances:
  shop:
    phone: call me
    pase: 20/m
    loop_guard: 30
    reply_within: 24
    silent_after: 0s
  my shop:
  a: {id: same}
  b: {id: same}
  a:
webhooks:
  crm:
    url: crm.example/hooks
    format: zapfy
    secret: ${CRM_SECRET}
    events: [message.received, MESSAGE.SENT, everything]
    instances: [shoop]
    headers: {webhook-id: x}
  other:
    ulr: https://example.com
    format: zapfi
    secret: hunter22
    timeout: ${{ env.MISSING }}
    retry_for: ${{ message.text }}
apps:
  crm: {can: [read, write], instances: []}
network:
  allow_private: [10.0.0.0/8, localhost]
plugins:
  orders: {path: ./gone.ts, allow: [rpely], memory: 64}
include: [settings.yaml, absent/*.yaml, "**/x.yaml"]
