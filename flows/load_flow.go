package flows

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/robfig/cron/v3"

	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/flows/phones"
	"github.com/zapflow/zapflow/flows/yamltree"
	"github.com/zapflow/zapflow/sdk"
)

const maxFlowName = 200

// flowKeys describes a flow as it is written.
type flowKeys struct {
	Name      string        `json:"name" doc:"Unique among the flows."`
	On        List          `json:"on,omitempty" doc:"An event type, a glob or a list of them."`
	Schedule  any           `json:"schedule,omitempty" doc:"A cron expression, in place of on."`
	Timezone  string        `json:"timezone,omitempty" doc:"The schedule's time zone. The default is the instance's, or else UTC."`
	Chats     List          `json:"chats,omitempty" doc:"Phones or chat ids. The schedule fires once for each."`
	Instances List          `json:"instances,omitempty" doc:"Where it runs. The default is all."`
	If        sdk.Condition `json:"if,omitempty" doc:"The flow runs only when this is true."`
	Debounce  any           `json:"debounce,omitempty" doc:"Messages this close together become one run."`
	Handoff   any           `json:"handoff,omitempty" doc:"How long the flow stays out of a chat after a person took it over. With off, it answers even while the chat is waiting or open in the inbox."`
	Interrupt bool          `json:"interrupt,omitempty" doc:"When the person writes again, its run in that chat ends, with its model call, waits and unsent replies."`
	Steps     sdk.Block     `json:"steps" doc:"What it does, in order."`
	OnError   sdk.Block     `json:"on_error,omitempty" doc:"What it does when a step fails."`
}

type debounceKeys struct {
	Wait        sdk.Duration `json:"wait" doc:"The pause that ends a burst of messages."`
	MaxWait     sdk.Duration `json:"max_wait,omitzero" doc:"The longest that a burst may last. The default is 30s."`
	MaxMessages int          `json:"max_messages,omitempty" doc:"The most messages in a burst. The default is 100."`
}

type scheduleKeys struct {
	Cron     string `json:"cron" doc:"Minute, hour, day of the month, month and day of the week."`
	Timezone string `json:"timezone,omitempty" doc:"The default is the instance's, or else UTC."`
	Chats    List   `json:"chats,omitempty" doc:"Phones or chat ids. The schedule fires once for each."`
}

var (
	flowFields    = sdk.FieldsOf[flowKeys]()
	textField     = &sdk.Field{Type: sdk.TypeString}
	listField     = &sdk.Field{Type: sdk.TypeList, Elem: textField}
	durationField = &sdk.Field{Type: sdk.TypeDuration}
	errorShape    = expression.Object([]sdk.Field{{Name: "step", Type: sdk.TypeString}, {Name: "message", Type: sdk.TypeString}})
)

// flowState is what the steps read so far have added to their flow.
type flowState struct {
	*Flow
	results *expression.Shape
	ids     map[string]Pos // those that the file gave
}

func (l *loader) flows(section *yamltree.Node) {
	fits := l.expect(section, yamltree.List, `a list of flows, each starting with "- name:"`)
	if !fits {
		return
	}
	for _, node := range section.Items {
		fits := l.expect(node, yamltree.Map, "a flow with name, on and steps")
		if !fits {
			continue
		}
		before, used := len(l.problems), len(l.config.used)
		flow := l.flow(node)
		l.config.Flows = append(l.config.Flows, flow)
		problems := slices.Clone(l.problems[before:])
		for _, step := range l.config.used[used:] {
			if len(problems) == 0 {
				problems = slices.Clone(l.unopened[step])
			}
		}
		if len(problems) > 0 {
			l.flawed[flow] = problems
		}
	}
}

func (l *loader) flow(node *yamltree.Node) *Flow {
	flow := &Flow{Pos: node.Pos}
	state := &flowState{Flow: flow, results: expression.Object(nil), ids: map[string]Pos{}}
	c := valueCompiler{loader: l, context: l.static, noun: "key", flow: state}
	c.checkKeys(node, flowFields, false)
	l.flowName(flow, node.Get("name"))
	l.trigger(flow, node)
	l.setting(node.Get("instances"), listField, &flow.Instances)
	l.knownInstances(node, flow.Instances)
	if handoff := node.Get("handoff"); !handoff.Absent() && slices.Contains([]string{"off", "false"}, strings.ToLower(handoff.Text)) {
		flow.HandoffOff = true // a tool that reads YAML 1.1 writes off back as false
	} else {
		flow.Handoff = l.duration(handoff)
	}
	l.setting(node.Get("interrupt"), &sdk.Field{Type: sdk.TypeBoolean}, &flow.Interrupt)
	flow.Debounce = l.debounce(node.Get("debounce"))

	c.context.Vars, c.noun = expression.FlowVars(dataShape(flow.On), state.results, keysOf(l.config.Vars)), "argument"
	flow.If = c.condition(node.Get("if"))
	flow.Steps = c.block(node.Get("steps"))
	if onError := node.Get("on_error"); !onError.Absent() {
		c.context = c.context.With("error", errorShape)
		flow.OnError = c.block(onError)
	}
	return flow
}

func (l *loader) flowName(flow *Flow, node *yamltree.Node) {
	good := l.setting(node, textField, &flow.Name)
	if !good {
		return
	}
	if other := l.config.byName[flow.Name]; other != nil {
		l.problems.Add(node.Pos, "the flow at %s is also named %q; rename one", other.Pos, flow.Name)
	} else if strings.TrimSpace(flow.Name) == "" || len(flow.Name) > maxFlowName || strings.ContainsFunc(flow.Name, unicode.IsControl) {
		l.problems.Add(node.Pos, "a flow's name is one line of 1 to %d bytes", maxFlowName)
	}
	l.config.byName[flow.Name] = flow
}

func (l *loader) duration(node *yamltree.Node) time.Duration {
	var length sdk.Duration
	l.setting(node, durationField, &length)
	return length.Duration
}

func (l *loader) trigger(flow *Flow, node *yamltree.Node) {
	on, schedule := node.Get("on"), node.Get("schedule")
	if !schedule.Absent() {
		if !on.Absent() && on.Text != sdk.Schedule {
			l.problems.Add(on.Pos, "a flow has on or schedule, not both; make two flows")
		}
		flow.On, flow.Schedule = []string{sdk.Schedule}, l.schedule(node)
		return
	}
	for _, key := range []string{"timezone", "chats"} {
		if extra := node.Get(key); extra != nil {
			l.problems.Add(extra.Pos, "%s goes with schedule; to filter events, use if", key)
		}
	}
	if len(on.List()) == 0 {
		l.problems.Add(node.Pos, "the flow never runs; add on: message.received, or a schedule")
	}
	l.setting(on, listField, &flow.On)
	for i, pattern := range slices.Clone(flow.On) {
		if err := cmp.Or(checkEvent(FormatNative, pattern), l.checkSourceEvent(pattern)); err != nil {
			l.problems.Add(placeOf(node, "on", i), "%v", err)
			flow.On[i] = All // so that what it reads from data is no further mistake
		}
	}
}

func (l *loader) debounce(node *yamltree.Node) *Debounce {
	if node.Absent() {
		return nil
	}
	if node.Kind == yamltree.Scalar {
		node = keyed("wait", node)
	}
	keys := debounceKeys{MaxMessages: 100}
	good := settings(l, node, &keys)
	if good && keys.MaxMessages < 1 {
		l.problems.Add(placeOf(node, "max_messages", 0), "max_messages must be at least 1")
	}
	defaultTo(&keys.MaxWait, max(30*time.Second, keys.Wait.Duration))
	if keys.MaxWait.Duration < keys.Wait.Duration {
		l.problems.Add(placeOf(node, "max_wait", 0), "max_wait must be at least as long as wait")
	}
	return &Debounce{keys.Wait.Duration, keys.MaxWait.Duration, keys.MaxMessages}
}

func (l *loader) schedule(flow *yamltree.Node) *Schedule {
	node := keyed("cron", flow.Get("schedule"))
	if long := flow.Get("schedule"); long.Kind == yamltree.Map {
		node.Pairs = slices.Clone(long.Pairs)
	}
	for _, pair := range flow.Pairs {
		if key := pair.Key.Text; key == "timezone" || key == "chats" {
			if node.Get(key) != nil {
				l.problems.Add(pair.Key.Pos, "%s is already given inside schedule; remove one", key)
			}
			node.Pairs = append(node.Pairs, pair)
		}
	}
	var keys scheduleKeys
	good := settings(l, node, &keys)
	if !good {
		return nil
	}
	schedule := &Schedule{Cron: keys.Cron, times: l.cron(keys.Cron, placeOf(node, "cron", 0))}
	var err error
	schedule.Zone, err = expression.LoadZone(keys.Timezone)
	if err != nil && keys.Timezone != "" {
		l.problems.Add(placeOf(node, "timezone", 0), "%v", err)
	}
	for i, typed := range keys.Chats {
		if err := phones.Check(typed); err != nil {
			l.problems.Add(placeOf(node, "chats", i), "%v", err)
		} else {
			schedule.Chats = append(schedule.Chats, typed)
		}
	}
	return schedule
}

// Cron lets 7 stand for Sunday, but the parser does not.
var sundays = map[string]string{"7": "0", "0-7": "0-6", "1-7": "0-6", "2-7": "2-6,0", "3-7": "3-6,0", "4-7": "4-6,0", "5-7": "5-6,0", "6-7": "6,0"}

func (l *loader) cron(text string, at Pos) cron.Schedule {
	const example = `write minute, hour, day, month and weekday, as in "0 9 * * mon-fri"`
	if strings.Contains(text, "TZ=") {
		l.problems.Add(at, "give the time zone with the key timezone")
		return nil
	}
	fields := strings.Fields(text)
	if len(fields) == 5 {
		days := strings.Split(fields[4], ",")
		fields[4] = strings.Join(namesOf(days, func(day string) string { return cmp.Or(sundays[day], day) }), ",")
	}
	times, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		l.problems.Add(at, "invalid schedule: %v; %s", err, example)
	} else if times.Next(time.Unix(0, 0)).IsZero() {
		l.problems.Add(at, "this date never comes; %s", example)
	}
	return times
}
