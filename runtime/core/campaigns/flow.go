package campaigns

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/runtime/core/engine"
	"github.com/zapflow/zapflow/sdk"
)

// foresight is what can be told of a flow's run from its row alone.
type foresight struct {
	needs   []string             // the keys of the cells that its first message needs
	takes   *flows.Condition     // its if, when that reads nothing but the row
	opening *expression.Template // its first message, likewise

	lacksTemplate bool // its first message has none
}

// foresee refuses a flow whose first message needs a column that the file lacks.
func (r *reader) foresee() (f foresight, _ error) {
	flow, err := engine.FlowNamed(r.Config(), r.plan.Flow)
	if err != nil {
		return f, err
	}
	if flow.If != nil && flow.If.ReadsOnly("data") {
		f.takes = flow.If
	}
	f.lacksTemplate = flow.OpensWithoutTemplate()
	if opening := flow.Opening(); opening != nil {
		f.needs = opening.Needs("data.row")
		if opening.ReadsOnly("data", "vars") {
			f.opening = opening
		}
	}
	var keys []string
	for _, column := range r.plan.Columns {
		keys = append(keys, column.Key)
	}
	for _, key := range f.needs {
		if !slices.Contains(keys, key) {
			return f, fmt.Errorf("the first message of %s needs the column %s, and the file has %.400s", flow.Name, key, strings.Join(keys, ", "))
		}
	}
	return f, nil
}

func (p *plan) eventData(line int, cells []string) sdk.Object {
	return sdk.ObjectOf(sdk.CampaignData{Campaign: p.Name, Flow: p.Flow, Hours: p.Hours, Line: line, Row: p.fields(cells)})
}

func (r *reader) flowScope(j *judged) *expression.Scope {
	scope := r.scope(nil)
	scope.Event = &sdk.Event{Type: sdk.CampaignRow, Data: r.plan.eventData(j.line, j.Cells)}
	scope.Settings = func() map[string]any { return r.Config().Vars }
	return scope
}

// checkFlowTakes fails for a row that the flow's if would not take.
func (r *reader) checkFlowTakes(j *judged) error {
	if r.flow.takes == nil {
		return nil
	}
	taken, err := r.flow.takes.Test(r.flowScope(j))
	if err == nil && !taken {
		return fmt.Errorf("the if of %s does not take it", r.plan.Flow)
	}
	return err
}

// openingOf is the first message of a row's run, or empty if only the run can tell.
func (r *reader) openingOf(j *judged) string {
	if r.flow.opening == nil {
		return ""
	}
	text, err := r.flow.opening.Value(r.flowScope(j))
	if err != nil {
		return "" // the run fails, and the report says why
	}
	return r.Config().Redact(sdk.Text(text))
}
