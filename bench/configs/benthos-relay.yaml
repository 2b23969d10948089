# Its defaults, with metrics and the admin server off. 64 requests in flight is the default, and one for each connection.
# Its client keeps two idle connections and has no setting for more, so most posts open one. Fewer in flight is slower still.
http: {enabled: false}
metrics: {none: {}}

input:
  http_server:
    address: 127.0.0.1:${PORT}
    path: /v1/events

pipeline:
  processors:
    - mapping: |
        root = if this.data.status != "paid" { deleted() } else {{
          "order": this.id, "chat": this.chat.id, "customer": this.sender.name,
          "reference": this.data.reference, "note": this.data.note
        }}
        meta id = this.id
        meta timestamp = timestamp_unix().string()

output:
  http_client:
    url: ${SINK}
    max_in_flight: 64
    headers:
      Content-Type: application/json
      webhook-id: ${! @id }
      webhook-timestamp: ${! @timestamp }
      webhook-signature: v1,${! (@id + "." + @timestamp + "." + content().string()).hash("hmac_sha256", "${KEY}").encode("base64") }
