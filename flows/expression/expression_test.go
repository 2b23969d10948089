package expression_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/sdk"
)

var (
	open    = &expression.Shape{Type: sdk.TypeObject}
	context = expression.Context{
		Vars: expression.FlowVars(open, open, nil),
		Env:  func(name string) (string, bool) { return "+55 11 8888-7777", name == "OWNER" },
	}
)

func fresh() *expression.Scope {
	return &expression.Scope{
		Event: &sdk.Event{
			Type: sdk.MessageReceived, Instance: "shop", Time: time.Date(2026, 9, 28, 12, 0, 0, 0, time.UTC),
			Chat:    &sdk.Chat{ID: "1@g.us", Type: sdk.ChatGroup, Members: []sdk.Member{{ID: "a", Role: "admin"}, {ID: "b"}}},
			Sender:  &sdk.Sender{Phone: "5511988887777"},
			Message: &sdk.Message{Type: sdk.MessageLocation, Text: " AÇÃO ", Links: []string{"x"}, Location: &sdk.Location{Latitude: 4, Longitude: -0.5}},
			Data:    sdk.Object{"n": 7.0, "list": []string{"a"}, "who": sdk.Member{ID: "c"}},
		},
		State: func() map[string]any { return map[string]any{"b": 1, "a": 2, "vip": true} },
		Now:   time.Date(2026, 9, 28, 13, 30, 0, 0, time.UTC),
	}
}

func restored(t testing.TB) *expression.Scope {
	scope := fresh()
	data, _ := json.Marshal(scope.Event)
	scope.Event = nil
	if err := json.Unmarshal(data, &scope.Event); err != nil {
		t.Fatal(err)
	}
	return scope
}

func evaluate(source string, scope *expression.Scope) (any, error) {
	template, mistakes := expression.NewTemplate("${{ "+source+" }}", context, false)
	if mistakes != nil {
		return nil, fmt.Errorf("%v", mistakes)
	}
	return template.Value(scope)
}

func TestValuesAreTheSameFreshAndRestored(t *testing.T) {
	for source, want := range map[string]any{
		`instance`: "shop", `message.media.size`: 0, `message.media`: nil, `message.media == nil`: true, `message?.ad?.title`: "",
		`sender.name`: "", `sender.name ?? "friend"`: "friend", `message.quoted_id != nil`: false, `message.location.latitude`: 4,
		`message.location.longitude * 2`: -1, `message.location.latitude == 4`: true, `message.links[0]`: "x", `message.links[3]`: "",
		`message.mentions`: []any{}, `messages[-1].type`: "location", `len(messages)`: 1, `data.n % 4`: 3, `type(data.n)`: "int",
		`"a" in data.list`: true, `data.who.id`: "c", `data["who"]["role"]`: nil, `data[message.links[0]].deep`: nil,
		`state.cart.total ?? 0`: 0, `state.b.c ?? 5`: 5, `steps.skipped.text`: nil, `global`: map[string]any{}, `len(state.cart)`: 0,
		`concat(state.cart, [1])`: []any{1}, `state.vip && !state.banned`: true, `state.banned ? 1 : 2`: 2, `state.name contains "a"`: false,
		`keys(state)`: []any{"a", "b", "vip"}, `map(chat.members, .role)`: []any{"admin", ""}, `count(chat.members, .role == "admin")`: 1,
		`filter(chat.members, .role == "")`: []any{map[string]any{"id": "b"}}, `keys(first(chat.members))`: []any{"id", "role"},
		`map(chat.members, keys(#))[1]`: []any{"id"}, `groupBy(chat.members, .role).admin[0].id`: "a", `sum(map(1..3, # * #index))`: 8,
		`reduce([1, 2], #acc + #, 0)`: 3, `let m = message; m.location.name + "!"`: "!", `{a: {b: 1}}`: map[string]any{"a": map[string]any{"b": 1}},
		`"}}"`: "}}", `event.time`: "2026-09-28T12:00:00Z", `now() - date(event.time)`: "1h30m0s", `let t = now(); t.Hour()`: 13,
		`now().In(timezone("America/Sao_Paulo")).Format("15:04")`: "10:30", `fold(message.text)`: "acao", `fold(state.none)`: "",
		`same_phone(sender.phone, env.OWNER)`: true, `same_phone(sender.phone, 551188887777)`: true, `same_phone(chat.phone, "")`: false,
		`env.UNSET ?? "default"`: "default", `env.OWNER ?? "default"`: "+55 11 8888-7777", `message.text[1:2]`: "A",
		`message.text[:3]`: " AÇ", `message.text[-3:]`: "ÃO ", `message.text[indexOf(message.text, "O"):]`: "O ", `lastIndexOf("çaça", "a")`: 3,
		`chat.members[1:][0].id`: "b", `(1..5)[1:-2]`: []any{2, 3}, `state.cart[:2]`: []any{}, `indexOf("a", "b")`: -1,
		`string(state.none)`: "", `string(25000000.5)`: "25000000.5", `string(data.who)`: `{"id":"c"}`, `join([1, "a"], ", ")`: "1, a",
		`join(state.cart)`: "", `["a", "b"] | join("+")`: "a+b", `duration("1d2h")`: "26h0m0s", `now() + duration("-1h") < now()`: true,
	} {
		for _, scope := range []*expression.Scope{fresh(), restored(t)} {
			if got, err := evaluate(source, scope); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s = %#v, %v; want %#v", source, got, err, want)
			}
		}
	}
	if got, err := evaluate(`chat.name + sender.name + message.text + string(len(messages))`, &expression.Scope{Event: &sdk.Event{}}); got != "0" {
		t.Errorf("an event with no chat gave %v, %v", got, err)
	}
}

func TestWhatIsBrokenOrTooCostlyFails(t *testing.T) {
	for source, want := range map[string]string{
		`state.count + 1`: "give an absent value a default", `state.a && true`: "state.a is a number, not true or false",
		`state.a.b`: `cannot read "b" from a number`, `1 / (state.b - 1)`: "not a finite number",
		`let r = 1..2000; count(r, any(r, # < 0))`:   "loops more than",
		`len(1..100000000)`:                          "may build 1000000 items",
		`repeat("ab", 900000000)`:                    "memory budget",
		`len(reduce(1..28, #acc + #acc, "x"))`:       "memory budget",
		`let s = repeat("a", 9999); map(1..9999, s)`: "limit of 64 MB",
		`reduce(1..40, [#acc, #acc], 1)`:             "more than 1000000 parts",
		strings.Repeat("1+", 3000) + "1":             "2000 nodes",
		strings.Repeat("(", 20000):                   "longer than 16 KB",
		`within(message.text, "America/Sao_Paulo")`:  "as days or hours",
	} {
		if got, err := evaluate(source, fresh()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s = %.60v, %v; want an error with %q", source, got, err, want)
		}
	}
}

func TestConditions(t *testing.T) {
	condition, _ := expression.NewCondition(`chat.type == "group" and (sender.admin || state.banned) && len(message.text) > 0`, context)
	if holds, err := condition.Test(fresh()); holds || err != nil || condition.Explain(fresh()) != "sender.admin || state.banned" {
		t.Errorf("got %v, %v, %q", holds, err, condition.Explain(fresh()))
	}
	condition, _ = expression.NewCondition(`fromJSON("1")`, context)
	if _, err := condition.Test(fresh()); err == nil {
		t.Error("a number passed for a condition")
	}
	scope := fresh()
	scope.State = func() map[string]any { t.Error("state was read though nothing needs it"); return nil }
	condition, _ = expression.NewCondition(`chat.type == "group" || state.vip`, context)
	if holds, _ := condition.Test(scope); !holds {
		t.Error("the condition should hold")
	}
}

func TestWithin(t *testing.T) {
	for hours, moments := range map[string]map[string]bool{ // 2026-09-28 is a Monday
		"mon-fri 09:00-18:00":                  {"09-28 08:59": false, "09-28 09:00": true, "10-02 17:59": true, "10-02 18:00": false, "10-03 10:00": false},
		"Fri 22:00 – 02:00":                    {"10-02 01:00": false, "10-02 23:00": true, "10-03 01:59": true, "10-03 23:00": false},
		"mon,wed 9-12, 13:30-18; sat 9:00-12":  {"09-30 12:30": false, "09-30 13:30": true, "09-29 10:00": false, "10-03 10:00": true},
		"mon-fri 09:00-18:00, sat 09:00-12:00": {"10-03 11:00": true, "10-03 13:00": false},
		"saturday-mon":                         {"10-04 00:00": true, "09-28 23:59": true, "09-29 00:00": false},
		"18:00-24:00":                          {"10-04 23:59": true, "10-04 00:00": false},
	} {
		for moment, want := range moments {
			now, _ := time.Parse("2006-01-02 15:04 -07", "2026-"+moment+" -03")
			if got, err := evaluate(fmt.Sprintf(`within(%q, "America/Sao_Paulo")`, hours), &expression.Scope{Now: now}); got != want {
				t.Errorf("%s at %s: %v, %v", hours, moment, got, err)
			}
		}
	}
}

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{`a ${{ message.text }} b`, `${{ {a: "}}"}.a }}`, `${{ map(chat.members, .id)[0:1] }}`, `${{ let a = data?.n; a ?? 1 }}{{`} {
		f.Add(seed, `${{ 1 }}"`)
	}
	echo, _ := expression.NewTemplate("<${{ message.text }}>", context, false)
	f.Fuzz(func(t *testing.T, text, message string) {
		scope := fresh()
		scope.Event.Message.Text = message
		if got, _ := echo.Value(scope); got != "<"+message+">" {
			t.Errorf("%q became %q", message, got)
		}
		for _, isURL := range []bool{false, true} {
			if template, _ := expression.NewTemplate(text, context, isURL); template != nil {
				_, _ = template.URL(scope) // it may fail, but not panic
				value, _ := template.Body(scope)
				if _, err := json.Marshal(value); err != nil {
					t.Error(err)
				}
			}
		}
	})
}

func BenchmarkFilter(b *testing.B) {
	condition, _ := expression.NewCondition(`chat.type == "group" && message.text != ""`, context)
	scope := fresh()
	b.ReportAllocs()
	for b.Loop() {
		if holds, _ := condition.Test(scope); !holds {
			b.Fatal("the filter should hold")
		}
	}
}
