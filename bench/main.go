// Command bench measures zapflow beside what a user could pick instead. docs/performance.md has the method.
package main

import (
	"cmp"
	"flag"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/e2e/harness"
)

// job is one case, and the systems that do it. zapflow is the first.
type job struct {
	name    string
	systems []system
}

type system struct {
	name    string
	measure func(t harness.T) result
}

const slowReceiver = 20 * time.Millisecond

var jobs = []job{
	{"whatsapp", []system{{"zapflow", whatsApp(zapflowGateway)}, {"baseline", whatsApp(baseline)}}},
	{"first-answers", []system{{"zapflow", answers(zapflowAnswering, 0)}, {"baseline", answers(baselineAnswering, 0)}}},
	{"answers", []system{{"zapflow", answers(zapflowAnswering, 1)}, {"baseline", answers(baselineAnswering, 1)}}},
	{"relay", []system{
		{"zapflow", relay(zapflow("relay"), 0, reshaped)}, {"benthos", relay(benthos("relay"), 0, reshaped)}, {"node-red", relay(nodeRED("relay"), 0, reshaped)},
	}},
	{"meta", []system{{"zapflow", fromMeta(zapflowOnCloud)}, {"benthos", fromMeta(benthos("meta"))}}},
	{"slow-receiver", []system{{"zapflow", relay(zapflow("relay"), slowReceiver, reshaped)}, {"benthos", relay(benthos("relay"), slowReceiver, reshaped)}}},
	{"js", []system{{"zapflow", relay(zapflow("js"), 0, totalled)}, {"node-red", relay(nodeRED("js"), 0, totalled)}}},
}

var (
	cases   = flag.String("cases", "", "only these cases, separated by commas")
	systems = flag.String("systems", "", "only these systems, separated by commas")
	runs    = flag.Int("runs", 0, "how many runs each figure is the median of (default 1, or 3 with -out)")
	out     = flag.String("out", "", "also write the figures to this file, as JSON")
	profile = flag.String("profile", "", "leave zapflow's profiles of the last run in this directory")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if *runs <= 0 {
		*runs = 1
		if *out != "" {
			*runs = 3
		}
	}
	var results []result
	for _, j := range jobs {
		if chosen(*cases, j.name) {
			results = append(results, j.run()...)
		}
	}
	for _, j := range postgresJobs {
		if *cases != "" && chosen(*cases, j.name) {
			results = append(results, j.run()...)
		}
	}
	if len(results) == 0 {
		log.Fatalf("no case %q has a system %q", cmp.Or(*cases, "at all"), *systems)
	}
	printTable(results)
	if *out != "" {
		data, _ := json.MarshalIndent(results, "", "  ")
		if err := os.WriteFile(*out, append(data, '\n'), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

func chosen(list, name string) bool {
	return list == "" || slices.Contains(strings.Split(list, ","), name)
}

// run lets the systems take turns, so that a busy moment of the machine does not fall on one of them.
func (j job) run() (medians []result) {
	taken := make([][]result, len(j.systems))
	for range *runs {
		for i, s := range j.systems {
			if chosen(*systems, s.name) {
				r := inScope(s.measure)
				r.Case, r.System = j.name, s.name
				log.Printf("%s, %s: %.0f events/s", r.Case, r.System, r.Rate)
				taken[i] = append(taken[i], r)
			}
		}
	}
	for _, results := range taken {
		if len(results) > 0 {
			medians = append(medians, median(results))
		}
	}
	return medians
}
