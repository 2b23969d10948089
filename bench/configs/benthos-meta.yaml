# Its defaults, with metrics and the admin server off. 64 requests in flight is the default, and one for each connection.
# Its client keeps two idle connections and has no setting for more, so most posts open one. Fewer in flight is slower still.
http: {enabled: false}
metrics: {none: {}}

input:
  http_server:
    address: 127.0.0.1:${PORT}
    path: /cloud

pipeline:
  processors:
    - mapping: |
        let signature = "sha256=" + content().hash("hmac_sha256", "${APP_SECRET}").encode("hex")
        root = if metadata("X-Hub-Signature-256") != $signature { deleted() } else {
          this.entry.map_each(entry -> entry.changes).flatten().map_each(change -> change.value.messages.map_each(message -> {
            "type": "message.received", "number": change.value.metadata.phone_number_id,
            "sender": change.value.contacts.index(0), "message": message
          })).flatten()
        }
    - unarchive: {format: json_array}
    - mutation: |
        meta id = this.message.id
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
