package flows

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/flows/internal/suggest"
	"github.com/zapflow/zapflow/flows/locale"
	"github.com/zapflow/zapflow/flows/redact"
	"github.com/zapflow/zapflow/flows/yamltree"
	"github.com/zapflow/zapflow/sdk"
)

// largestVars bounds what each step that reads vars may keep in its run's record.
const largestVars = 256 << 10

// Tenant is the settings by which one set of flows serves each instance in its own way.
type Tenant struct {
	Timezone string            `json:"timezone,omitempty" doc:"Such as America/Sao_Paulo. It is the default for within, schedules, dates and scripts, and where a day of usage ends."`
	Locale   string            `json:"locale,omitempty" doc:"How dates, numbers and money are written, such as pt-BR. The default follows country, or else is en-US."`
	Vars     map[string]any    `json:"vars,omitempty" doc:"Its own values for the names under the file's vars."`
	Secrets  map[string]string `json:"secrets,omitempty" doc:"What expressions read as secrets.NAME. They are never shown."`
	OpenAI   *OpenAI           `json:"openai,omitempty" doc:"Its own key, server, models and daily limit, in place of the file's."`
	// Knowledge names folders of the server, so it is heeded only in the file.
	Knowledge map[string]string `json:"knowledge,omitempty" doc:"Its own folders, in place of the shared ones of those names. Only the flows file can set it."`
}

var validVariable = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]{0,63}$`)

func checkVariable(name string) error {
	if !validVariable.MatchString(name) {
		return fmt.Errorf("%.70q is not a valid name; use up to 64 letters, digits and _, not starting with a digit", name)
	}
	return nil
}

func (t *Tenant) normalize(all *fieldErrors) {
	if t.Timezone != "" {
		zone, err := expression.LoadZone(t.Timezone)
		all.add("timezone", 0, err)
		if err == nil {
			t.Timezone = zone.String()
		}
	}
	_, err := locale.Parse(t.Locale)
	all.add("locale", 0, err)
	if len(sdk.Text(t.Vars)) > largestVars {
		all.add("vars", 0, fmt.Errorf("they are longer than the limit of %d KB; put long texts under knowledge", largestVars>>10))
	}
	all.add("vars", 0, sdk.CheckNesting(t.Vars))
	for _, name := range keysOf(t.Secrets) {
		all.add("secrets."+name, 0, checkVariable(name))
		t.Secrets[name] = strings.TrimSpace(t.Secrets[name]) // as pasted, with a line break
	}
	for _, name := range keysOf(t.Knowledge) {
		all.add("knowledge."+name, 0, CheckName(name))
	}
	if t.OpenAI != nil {
		t.OpenAI.normalize(all, "openai.")
	}
}

// Credentials lists the values in the settings that must not show in a log, a trace or an answer of the API.
func (i *Instance) Credentials() []string {
	secrets := append(slices.Collect(maps.Values(i.Secrets)), passwordIn(i.Proxy))
	if cloud := i.Cloud; cloud != nil {
		secrets = append(secrets, cloud.Token, cloud.AppSecret, cloud.VerifyToken)
	}
	if i.OpenAI != nil {
		secrets = append(secrets, i.OpenAI.credentials()...)
	}
	return secrets
}

// CheckVars refuses the names that the file does not declare, since no flow could read them.
func (c *Config) CheckVars(names []string) error {
	var all fieldErrors
	for _, name := range names {
		if _, declared := c.Vars[name]; !declared && len(c.Vars) == 0 {
			all.add("vars."+name, 0, errors.New("declare it with its default under vars, at the top of the flows file"))
		} else if !declared {
			all.add("vars."+name, 0, errors.New(suggest.Unknown("var", name, keysOf(c.Vars))))
		}
	}
	return errors.Join(all...)
}

func (l *loader) vars() {
	l.config.Vars = map[string]any{}
	for _, section := range l.sections["vars"] {
		isMap := l.expect(section, yamltree.Map, "a name and a default for each var")
		if !isMap {
			continue
		}
		for _, pair := range section.Pairs {
			name := pair.Key.Text
			if _, taken := l.config.Vars[name]; taken {
				l.problems.Add(pair.Key.Pos, "the var %q is already declared; remove one", name)
			} else if err := checkVariable(name); err != nil {
				l.problems.Add(pair.Key.Pos, "%v", err)
			}
			var value any
			l.setting(pair.Value, &anyField, &value)
			l.config.Vars[name] = value
		}
	}
	l.config.Vars = plainVars(l.config.Vars)
}

// plainVars gives numbers the types that expressions have, whatever has decoded them.
func plainVars(vars map[string]any) map[string]any {
	parsed, _ := sdk.ParseJSON([]byte(sdk.Text(vars))) // they came from JSON
	plain, _ := parsed.(map[string]any)
	return plain
}

// VarsWith lays an instance's vars over the defaults.
func (c *Config) VarsWith(own map[string]any) map[string]any {
	if len(own) == 0 {
		return c.Vars
	}
	vars := map[string]any{}
	maps.Copy(vars, c.Vars)
	maps.Copy(vars, plainVars(own))
	return vars
}

// For returns the config as one instance has it: with its vars, zone and OpenAI, and hiding its secrets too.
func (c *Config) For(instance *Instance, inFile bool) *Config {
	own := *c
	own.Vars, own.own = c.VarsWith(instance.Vars), redact.Secrets{}
	own.own.Add(instance.Credentials()...)
	own.Tenant = expression.Tenant{Secrets: instance.Secrets, Locale: cmp.Or(instance.Locale, locale.OfCountry(instance.Country)), InFile: inFile}
	own.Tenant.Zone, _ = expression.LoadZone(instance.Timezone) // nil for none
	own.Models = c.OpenAI.with(instance.OpenAI, inFile)
	if inFile {
		own.ownFolders = instance.Knowledge
	}
	return &own
}
