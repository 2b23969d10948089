package flows

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/zapflow/zapflow/sdk"
)

// Outline is the shape of a flow, for drawing it. Of a step's arguments, which may hold secrets, it has only a hint.
type Outline struct {
	Name       string        `json:"name"`
	On         []string      `json:"on,omitempty" doc:"The types of event that it runs for."`
	Schedule   string        `json:"schedule,omitempty" doc:"Its cron expression and time zone."`
	Instances  []string      `json:"instances,omitempty" doc:"In the list of flows, where it runs. Absent for all."`
	If         string        `json:"if,omitempty"`
	Debounce   sdk.Duration  `json:"debounce,omitzero"`
	Handoff    sdk.Duration  `json:"handoff,omitzero"`
	HandoffOff bool          `json:"handoff_off,omitempty" doc:"It answers even in a chat that the team has."`
	Steps      []OutlineStep `json:"steps,omitempty"`
	OnError    []OutlineStep `json:"on_error,omitempty"`
}

// OutlineStep is a step of an Outline.
type OutlineStep struct {
	Name     string          `json:"name"`
	ID       string          `json:"id"`
	Hint     string          `json:"hint,omitempty" doc:"The argument that says most, as it is written. Of a URL, only the host."`
	Line     int             `json:"line,omitempty" doc:"Its line in its file, as traces give it."`
	If       string          `json:"if,omitempty"`
	Branches []OutlineBranch `json:"branches,omitempty" doc:"The branches of choose, the body of for_each, or the tools of llm."`
}

// OutlineBranch is a list of steps inside a step.
type OutlineBranch struct {
	Name  string        `json:"name,omitempty" doc:"A tool's name."`
	If    string        `json:"if,omitempty"`
	Steps []OutlineStep `json:"steps,omitempty"`
}

// Outline describes the flow. show decides what is given of the source of each condition and hint.
func (f *Flow) Outline(show func(source string) string) Outline {
	o := outliner{show}
	outline := Outline{
		Name: f.Name, On: f.On, If: o.condition(f.If), Handoff: sdk.Duration{Duration: f.Handoff}, HandoffOff: f.HandoffOff,
		Steps: o.block(f.Steps), OnError: o.block(f.OnError),
	}
	if f.Schedule != nil {
		outline.Schedule = f.Schedule.Text()
	}
	if f.Debounce != nil {
		outline.Debounce.Duration = f.Debounce.Wait
	}
	return outline
}

type outliner struct{ show func(string) string }

func (o outliner) condition(condition *Condition) string {
	if condition == nil {
		return ""
	}
	return o.show(condition.Source)
}

func (o outliner) block(block *Block) (steps []OutlineStep) {
	if block == nil {
		return nil
	}
	for _, step := range block.Steps {
		steps = append(steps, OutlineStep{
			Name: step.Def.Name, ID: step.ID, Line: step.Pos.Line, Hint: o.hint(step.Def.Name, step.args),
			If: o.condition(step.If), Branches: o.branches("", literalParts(step.args)),
		})
	}
	return steps
}

// hintKeys are the arguments that tell what a step does and hold no credential, the most telling first.
var hintKeys = []string{"text", "prompt", "system", "note", "duration", "to", "emoji", "type", "url"}

var hostInURL = regexp.MustCompile(`^https?://(?:[^/?#]*@)?([^/?#]*)`)

func (o outliner) hint(step string, args value) string {
	written := map[string]string{}
	switch args := args.(type) {
	case objectValue:
		for _, e := range args {
			written[e.key] = sourceOf(e.value)
		}
	case constant:
		fields, _ := args.value.(map[string]any)
		for key, field := range fields {
			written[key] = sourceOf(constant{field})
		}
	}
	if strings.HasPrefix(step, "set") {
		return o.show(strings.Join(slices.Sorted(maps.Keys(written)), ", "))
	}
	address := hostInURL.FindStringSubmatch(written["url"])
	delete(written, "url")
	if address != nil {
		written["url"] = address[1]
	}
	for _, key := range hintKeys {
		if written[key] != "" {
			return o.show(written[key])
		}
	}
	return ""
}

// sourceOf is a text argument as it is written, and empty for any other.
func sourceOf(v value) string {
	switch v := v.(type) {
	case templateValue:
		return v.template.Source
	case constant:
		if address, isURL := v.value.(sdk.URL); isURL {
			return address.Text
		}
		text, _ := v.value.(string)
		return text
	}
	return ""
}

// branches finds the blocks in a step's arguments. Each is named by the key of the object that holds it.
func (o outliner) branches(name string, argument any) (found []OutlineBranch) {
	switch container := argument.(type) {
	case []any:
		for _, item := range container {
			found = append(found, o.branches("", item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(container)) {
			if block, isBlock := container[key].(*Block); isBlock {
				condition, _ := container["if"].(*Condition)
				found = append(found, OutlineBranch{Name: name, If: o.condition(condition), Steps: o.block(block)})
			}
			found = append(found, o.branches(key, container[key])...)
		}
	}
	return found
}

// literalParts is a value with nil in the place of each expression.
func literalParts(v value) any {
	switch v := v.(type) {
	case constant:
		return v.value
	case listValue:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = literalParts(item)
		}
		return items
	case objectValue:
		fields := make(map[string]any, len(v))
		for _, e := range v {
			fields[e.key] = literalParts(e.value)
		}
		return fields
	}
	return nil
}
