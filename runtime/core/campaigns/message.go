package campaigns

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/runtime/core/engine"
	"github.com/zapflow/zapflow/runtime/core/outbox"
	"github.com/zapflow/zapflow/sdk"
)

// Spec says what each row of a file becomes.
type Spec struct {
	Name  string `json:"name" doc:"It is also the batch of its messages."`
	Phone string `json:"phone,omitempty" maxLength:"256" doc:"The column that has the phones, when it is not found."`
	Sheet string `json:"sheet,omitempty" maxLength:"256" doc:"The tab of an Excel file. The default is the first."`
	Flow  string `json:"flow,omitempty" maxLength:"256" doc:"In place of a message, the flow to start in each person's chat, with data.row."`
	sdk.Content
}

// message is a Spec's content, compiled for the columns of a file.
type message struct {
	content any // in plain form, with templates for its texts
	sendAt  *expression.Template
	hours   expression.Hours
	needs   []string // the keys of the cells that may not be empty
}

// address is a template whose values are escaped as parts of a URL.
type address struct{ *expression.Template }

func wrong(field string, err error) error {
	return &outbox.FieldError{Field: field, Problem: err.Error()}
}

func (s *Store) checkFlow(name string) error {
	config := s.Config()
	flow, err := engine.FlowNamed(config, name)
	switch {
	case err != nil || flow == config.Forward || !flow.Covers(s.Engine.Instance):
		return fmt.Errorf("the instance has no flow %.70q", name)
	case flow.Debounce != nil:
		return errors.New("a flow that has a debounce cannot be started by a campaign")
	}
	return nil
}

func (p *plan) compile() (m *message, err error) {
	m = &message{}
	content, columns := p.Content, expression.Object(nil)
	content.SendAt, content.Hours = "", ""
	switch empty := reflect.ValueOf(content).IsZero(); {
	case content.Batch != "":
		return nil, wrong("batch", errors.New("a campaign's batch is its name"))
	case empty && p.Flow == "":
		return nil, wrong("text", errors.New("give a message or a flow"))
	case !empty && p.Flow != "":
		return nil, wrong("flow", errors.New("give a message or a flow, not both"))
	}
	if p.Hours != "" {
		m.hours, err = expression.ParseHours(p.Hours)
		if err != nil {
			return nil, wrong("hours", err)
		}
	}
	for _, column := range p.Columns {
		columns.Fields[column.Key] = &expression.Shape{Type: sdk.TypeString}
	}
	// Whoever posts a campaign may not read the environment.
	context := expression.Context{Vars: map[string]*expression.Shape{"row": columns}, Env: func(string) (string, bool) { return "", false }}
	if p.SendAt != "" {
		m.sendAt, err = m.template("send_at", p.SendAt, context, false)
		if err != nil {
			return nil, err
		}
	}
	m.content, err = mapLeaves("", "", map[string]any(sdk.ObjectOf(content)), func(field, key string, leaf any) (any, error) {
		text, isText := leaf.(string)
		if !isText || key == "base64" {
			return leaf, nil
		}
		template, err := m.template(field, text, context, key == "url")
		if key == "url" {
			return address{template}, err
		}
		return template, err
	})
	return m, err
}

func (m *message) template(field, text string, context expression.Context, isURL bool) (*expression.Template, error) {
	template, mistakes := expression.NewTemplate(text, context, isURL)
	if mistakes != nil {
		return nil, wrong(field, errors.New(mistakes[0].Message))
	}
	m.needs = append(m.needs, template.Needs("row")...)
	return template, nil
}

// mapLeaves copies a plain value, with each part that is no list or object converted. field is the outermost key above it, and key the innermost.
func mapLeaves(field, key string, value any, convert func(field, key string, leaf any) (any, error)) (_ any, err error) {
	switch container := value.(type) {
	case map[string]any:
		copied := maps.Clone(container)
		for name, item := range container {
			copied[name], err = mapLeaves(cmp.Or(field, name), name, item, convert)
			if err != nil {
				return nil, err
			}
		}
		return copied, nil
	case []any:
		copied := slices.Clone(container)
		for i := 0; i < len(copied) && err == nil; i++ {
			copied[i], err = mapLeaves(field, key, copied[i], convert)
		}
		return copied, err
	}
	return convert(field, key, value)
}

// fields gives cells by their keys. An empty one is absent, so that ?? can stand in for it.
func (p *plan) fields(cells []string) map[string]any {
	fields := make(map[string]any, len(cells))
	for i, cell := range cells[:min(len(cells), len(p.Columns))] {
		if cell != "" {
			fields[p.Columns[i].Key] = cell
		}
	}
	return fields
}

func (s *Store) scope(fields map[string]any) *expression.Scope {
	tenant := s.Config().Tenant
	return &expression.Scope{
		Vars: map[string]any{"row": fields}, Now: s.DB.Clock.Now(), Phones: s.Phones, Tenant: expression.Tenant{Zone: tenant.Zone, Locale: tenant.Locale},
	}
}

// render gives the message of a row.
func (m *message) render(scope *expression.Scope) (content sdk.Content, _ error) {
	plain, err := mapLeaves("", "", m.content, func(_, _ string, leaf any) (any, error) {
		switch template := leaf.(type) {
		case address:
			url, err := template.URL(scope)
			return url.Text, err
		case *expression.Template:
			value, err := template.Value(scope)
			return sdk.Text(value), err
		}
		return leaf, nil
	})
	if err != nil {
		return content, err
	}
	err = sdk.Object(plain.(map[string]any)).Decode(&content)
	return content, err
}
