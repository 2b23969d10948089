package metrics

import (
	"errors"
	"maps"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/service"
	"github.com/zapflow/zapflow/runtime/service/instance"
)

const namespace = "zapflow"

type family struct {
	*prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) family {
	return family{prometheus.NewDesc(namespace+"_"+name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) family {
	return family{gauge(name, help, labels...).Desc, prometheus.CounterValue}
}

// An instance's label is number, since Prometheus gives every target an instance label of its own.
var (
	buildInfo     = gauge("build_info", "Always 1.", "version")
	ready         = gauge("ready", "1 while /readyz passes.")
	configRefused = gauge("config_refused", "1 while the files on disk have mistakes, and an older version runs.")
	diskFree      = gauge("disk_free_bytes", "Free space where the data is kept.")

	connected   = gauge("connected", "1 while the instance is connected to WhatsApp.", "number")
	status      = gauge("status", "1 for the instance's status.", "number", "status")
	events      = counter("events_total", "Events that were stored. Every custom.* type is custom.", "number", "type")
	backlog     = gauge("events_waiting", "Events that wait for their flows.", "number")
	runs        = counter("runs_total", "Runs that ended.", "number", "flow", "status")
	sendsQueued = gauge("sends_queued", "Messages that wait to be sent.", "number")
	sendsPaused = gauge("sends_paused", "1 while a ban has paused sending.", "number")

	tokens       = counter("tokens_total", "Tokens that models read (input) and wrote (output). It counts on through restarts.", "number", "flow", "model", "direction")
	audioSeconds = counter("audio_seconds_total", "Audio that was transcribed or spoken. It counts on through restarts.", "number", "flow", "model")
	messages     = counter("messages_total", "Messages that were received or sent. It counts on through restarts.", "number", "flow", "direction")

	attempts = counter("webhook_attempts_total", "Webhook requests, by outcome.", "number", "endpoint", "outcome")
	pending  = gauge("webhooks_pending", "Deliveries that are queued.", "number", "endpoint")
	dead     = gauge("webhooks_dead", "Deliveries that were given up.", "number", "endpoint")
	down     = gauge("endpoint_down", "1 while the endpoint is in an outage, or paused by a 410.", "number", "endpoint")
)

// Handler serves a service's figures to Prometheus. They are read when it asks.
func (m *Meter) Handler(running *service.Service, version string) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{m, running, version})
	prometheus.WrapRegistererWithPrefix(namespace+"_", registry).MustRegister(
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collectors.NewGoCollector())
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

type collector struct {
	meter   *Meter
	service *service.Service
	version string
}

// Describe sends nothing, which lets the families that are collected vary.
func (collector) Describe(chan<- *prometheus.Desc) {}

type sink chan<- prometheus.Metric

func (s sink) count(f family, value int, labels ...string) {
	s <- prometheus.MustNewConstMetric(f.Desc, f.kind, float64(value), labels...)
}

func (s sink) flag(f family, set bool, labels ...string) {
	value := 0
	if set {
		value = 1
	}
	s.count(f, value, labels...)
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	s := sink(out)
	s.count(buildInfo, 1, c.version)
	collectMemory(s)
	s.flag(ready, c.service.Ready() == nil)
	s.flag(configRefused, c.service.Refusal() != nil)
	if free, err := c.service.FreeSpace(); err == nil {
		out <- prometheus.MustNewConstMetric(diskFree.Desc, diskFree.kind, float64(free))
	}
	for name, declared := range c.service.Registry.Snapshot().Instances {
		if in, err := c.service.Instance(declared); err == nil {
			c.collectInstance(s, in)
		} else if errors.Is(err, service.ErrUnavailable) { // a series that is absent sets off no alert
			s.flag(connected, false, name)
			s.count(status, 1, name, provider.StatusDisconnected)
		}
	}
}

func (c collector) collectInstance(s sink, in *instance.Instance) {
	name, now := in.Name(), in.Stats()
	s.flag(connected, now.Status == provider.StatusConnected, name)
	s.count(status, 1, name, now.Status)
	s.count(backlog, now.Backlog, name)
	s.count(sendsQueued, now.Queued, name)
	s.flag(sendsPaused, now.Paused, name)
	for endpoint, stats := range in.EndpointStats() {
		s.count(attempts, stats.Delivered, name, endpoint, "delivered")
		s.count(attempts, stats.Rejected, name, endpoint, "rejected")
		s.count(attempts, stats.Unavailable, name, endpoint, "unavailable")
		s.count(pending, stats.Pending, name, endpoint)
		s.count(dead, stats.Dead, name, endpoint)
		s.flag(down, stats.Down || stats.Paused, name, endpoint)
	}

	for item, used := range in.Usage() {
		if item.Model == "" {
			s.count(messages, used.MessagesReceived, name, item.Flow, "received")
			s.count(messages, used.MessagesSent, name, item.Flow, "sent")
			continue
		}
		s.count(tokens, used.InputTokens, name, item.Flow, item.Model, "input")
		s.count(tokens, used.OutputTokens, name, item.Flow, item.Model, "output")
		s <- prometheus.MustNewConstMetric(audioSeconds.Desc, audioSeconds.kind, used.AudioSeconds, name, item.Flow, item.Model)
	}

	t := c.meter.lockOf(in)
	byType, byOutcome := maps.Clone(t.events), maps.Clone(t.runs)
	t.mu.Unlock()
	for kind, count := range byType {
		s.count(events, count, name, kind)
	}
	// A series that begins at 1 hides that first failure from increase(), so each flow's is there from the start.
	for _, flow := range c.service.Registry.Snapshot().Config.Flows {
		if flow.Covers(name) {
			byOutcome[outcome{flow.Name, trace.Failed}] += 0
		}
	}
	for ended, count := range byOutcome {
		s.count(runs, count, name, ended.flow, ended.status)
	}
}
