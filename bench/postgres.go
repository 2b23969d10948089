package main

import "github.com/zapflow/zapflow/e2e/harness"

// postgresJobs put a node on PostgreSQL beside one on the embedded store. They run only when they are asked for by name.
var postgresJobs = []job{
	{"whatsapp-postgres", []system{{"zapflow", whatsApp(zapflowGateway)}, {"on-postgres", onPostgres(whatsApp(zapflowGateway))}}},
	{"relay-postgres", []system{{"zapflow", relay(zapflow("relay"), 0, reshaped)}, {"on-postgres", onPostgres(relay(zapflow("relay"), 0, reshaped))}}},
}

// withDatabase is a run in which zapflow is given a database.
type withDatabase struct {
	harness.T
	url string
}

// Skipf implements harness.Skipper. What was asked for by name is not skipped.
func (w withDatabase) Skipf(format string, args ...any) { w.Fatalf(format, args...) }

func onPostgres(measure func(harness.T) result) func(harness.T) result {
	return func(t harness.T) result {
		return measure(withDatabase{t, harness.NewPostgres(withDatabase{T: t}).URL})
	}
}
