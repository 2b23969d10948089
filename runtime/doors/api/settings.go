package api

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/flows/redact"
	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/runtime/service/registry"
	"github.com/zapflow/zapflow/sdk"
)

// instanceDetail is how an instance stands, and for the admin how it is set.
type instanceDetail struct {
	operations.Summary
	Settings    sdk.Object `json:"settings,omitempty" doc:"For the admin: the keys of POST /v1/instances, with each secret as [redacted]."`
	DefaultVars sdk.Object `json:"default_vars,omitempty" doc:"For the admin: the vars that the file declares."`
}

type instanceChange struct {
	operations.Named
	Body sdk.Object `doc:"Keys as in POST /v1/instances, as a JSON merge patch: those left out stay as they are, and null removes one."`
}

var settingsSpec = sdk.Spec{Args: sdk.FieldsOf[flows.Instance]()}

func (c *caller) withSettings(shown operations.Summary, err error) (instanceDetail, error) {
	declared := c.snapshot.Instances[shown.Name]
	if err != nil || c.app != nil || declared == nil {
		return instanceDetail{Summary: shown}, err
	}
	return instanceDetail{shown, showSettings(declared), redact.Object(c.Config().Vars, c.Config().Redact, false)}, nil
}

func showSettings(declared *registry.Instance) sdk.Object {
	hide := declared.Config.HideOwn
	if declared.InFile {
		hide = declared.Config.Redact
	}
	secrets := declared.Settings.Credentials()
	return redact.Object(sdk.ObjectOf(declared.Settings), func(text string) string {
		if text != "" && slices.Contains(secrets, text) { // also one that is too short to look for in other texts
			return redact.Mark
		}
		return hide(text)
	}, false)
}

func changeInstance(_ context.Context, c *caller, in *instanceChange) (shown instanceDetail, err error) {
	declared, err := c.declared(in.Name)
	if err != nil {
		return shown, err
	}
	if strings.Contains(sdk.Text(map[string]any(in.Body)), redact.Mark) {
		return shown, operations.Invalid("body", redact.Mark+" stands for a secret that is not shown; leave the key out to keep its value")
	}
	err = c.service.Registry.ChangeInstance(declared.Name, func(settings flows.Instance) (flows.Instance, error) {
		settings, err := patched(settings, in.Body)
		if err != nil {
			return settings, operations.Invalid("body", err.Error())
		}
		written := in.Body.Object("vars")
		return settings, c.checkSettings(&settings, slices.DeleteFunc(slices.Collect(maps.Keys(written)), func(name string) bool { return written[name] == nil }))
	})
	if err != nil {
		return shown, err
	}
	return c.describeChanged(declared.Name)
}

// checkSettings normalizes them, and checks the names of the vars that are being written. Others may be from an older file.
func (c *caller) checkSettings(settings *flows.Instance, vars []string) error {
	if len(settings.Knowledge) > 0 {
		return operations.Invalid("knowledge", "only the flows file can name a folder; give the instance its files with PUT /v1/knowledge/{knowledge}/files/{file}")
	}
	if err := cmp.Or(settings.Normalize(), c.Config().CheckVars(vars)); err != nil {
		return invalidSettings(err)
	}
	return nil
}

func patched(settings flows.Instance, patch sdk.Object) (changed flows.Instance, err error) {
	if slices.Equal(settings.Pace, settings.UsualPace()) {
		settings.Pace = nil // for the default of the provider that it will have
	}
	for name := range patch { // the merge would drop an unknown key whose value is null
		if !slices.ContainsFunc(settingsSpec.Args, func(field sdk.Field) bool { return field.Name == name }) {
			return changed, errors.New("an instance has no setting " + strconv.Quote(name))
		}
	}
	merged, err := jsonpatch.MergePatch([]byte(sdk.Text(map[string]any(sdk.ObjectOf(settings)))), []byte(sdk.Text(map[string]any(patch))))
	if err != nil {
		return changed, err
	}
	plain, err := sdk.ParseJSON(merged)
	if err != nil {
		return changed, err
	}
	keys, err := settingsSpec.Bind(plain)
	return changed, cmp.Or(err, keys.Decode(&changed))
}
