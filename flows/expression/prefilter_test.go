package expression_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/sdk"
)

func TestPrefilterRejectsOnlyWhatIsFalseAndForTheSameReason(t *testing.T) {
	parts := []string{
		`data.a == "x"`, `data.a == 'y'`, `data.b == ""`, `data.a.deep == "x"`, `data.b != "x"`, `"x" == data.b`, `data.a == 1`, `data.a + 1 > 0`,
		`instance == "shop"`, `chat.type == "direct"`, `message.text == "é\n"`, `sender.name == ""`, `state.a == "x"`, `(data.a == "x" || data.b == "y")`,
	}
	values := []any{"x", "y", "", nil, 1.0, true, []any{"x"}, map[string]any{"deep": "x"}}
	random, rejections := rand.New(rand.NewPCG(1, 2)), 0
	for range 300 {
		scope := fresh()
		scope.Event.Data = sdk.Object{"a": values[random.IntN(len(values))], "b": values[random.IntN(len(values))]}
		if random.IntN(3) == 0 {
			scope.Event.Message, scope.Event.Sender = nil, nil
		}
		filter := expression.Prefilter{Event: scope.Event}
		for range 5 {
			chosen := make([]string, 1+random.IntN(3))
			for i := range chosen {
				chosen[i] = parts[random.IntN(len(parts))]
			}
			source := strings.Join(chosen, []string{" && ", " and ", " || "}[random.IntN(3)])
			condition, mistakes := expression.NewCondition(source, context)
			if mistakes != nil {
				t.Fatal(source, mistakes)
			}
			part, rejected := filter.Rejects(condition)
			if !rejected {
				continue
			}
			rejections++
			if holds, err := condition.Test(scope); holds || err != nil || condition.Explain(scope) != part {
				t.Fatalf("%s was rejected for %s with %v, but gives %v, %v, for %s", source, part, scope.Event.Data, holds, err, condition.Explain(scope))
			}
		}
	}
	if rejections < 100 {
		t.Errorf("only %d conditions were rejected", rejections)
	}
}
