# Prometheus rules, for a scrape job named zapflow.
groups:
  - name: zapflow
    rules:
      - alert: ZapflowDown
        expr: up{job="zapflow"} == 0 or zapflow_ready == 0
        for: 2m
        annotations: {summary: "zapflow does not answer, or its disk or store takes no work."}
      - alert: NumberDisconnected
        expr: zapflow_connected == 0
        for: 5m
        annotations: {summary: "{{ $labels.number }} is not connected to WhatsApp."}
      - alert: SendingPaused
        expr: zapflow_sends_paused == 1
        annotations: {summary: "A ban has paused the sends of {{ $labels.number }}; resume it once the ban has ended."}
      - alert: EndpointDown
        expr: zapflow_endpoint_down == 1
        for: 10m
        annotations: {summary: "{{ $labels.endpoint }} takes no webhooks; they are queued."}
      - alert: WebhooksGivenUp
        expr: delta(zapflow_webhooks_dead[15m]) > 0
        annotations: {summary: "Deliveries to {{ $labels.endpoint }} were given up; see zapflow deliveries --status dead."}
      - alert: RunsFailing
        expr: increase(zapflow_runs_total{status="failed"}[15m]) > 0
        annotations: {summary: "The flow {{ $labels.flow }} fails; see zapflow runs --status failed."}
      - alert: FlowsFallBehind
        expr: zapflow_events_waiting > 1000
        for: 10m
        annotations: {summary: "Events of {{ $labels.number }} come faster than its flows take them."}
      - alert: ReloadRefused
        expr: zapflow_config_refused == 1
        for: 10m
        annotations: {summary: "The flow files have mistakes, so an older version runs; see zapflow status."}
      - alert: DiskFilling
        expr: zapflow_disk_free_bytes < 1e9
        annotations: {summary: "At 64 MB free, zapflow leaves WhatsApp."}
