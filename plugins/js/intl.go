package js

import (
	"cmp"
	_ "embed"
	"sync"
	"time"

	"github.com/dop251/goja"

	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/flows/locale"
	"github.com/zapflow/zapflow/sdk"
)

//go:embed intl.js
var intlSource string

var intlProgram = sync.OnceValue(func() *goja.Program { return goja.MustCompile("zapflow-intl", intlSource, true) })

// intlGlobal is where toLocaleString and its kin find what intl.js made.
const intlGlobal = "__zapflowIntl"

// useLocales replaces goja's toLocaleString and its kin, which ignore their arguments. It is one line, so that it moves
// none of the source map's.
const useLocales = `for (const [owner, name, write] of [[Number, "", "number"], [Date, "", "both"], [Date, "Date", "date"], [Date, "Time", "time"]]) {` +
	`owner.prototype["toLocale" + name + "String"] = function (locale, options) { return ` + intlGlobal + `[write](this, locale, options) } }`

var (
	processZone   = time.Local
	numberOptions = sdk.Spec{Args: sdk.FieldsOf[locale.NumberOptions]()}
	dateOptions   = sdk.Spec{Args: sdk.FieldsOf[locale.DateOptions]()}
	loadedZones   = map[string]*time.Location{}
)

// useZone makes a zone that of Date, which goja takes from the process. A worker has one run at a time.
func useZone(name string) {
	zone := processZone
	if name != "" {
		if loadedZones[name] == nil {
			loadedZones[name], _ = expression.LoadZone(name) // the instance's settings were checked
		}
		zone = cmp.Or(loadedZones[name], zone)
	}
	if time.Local != zone {
		time.Local = zone
	}
}

func (r *run) intl() *goja.Object {
	if r.madeIntl == nil {
		build, _ := goja.AssertFunction(must(r.vm.RunProgram(intlProgram())))
		writers := map[string]any{"number": r.writeNumber, "date": r.writeDate, "resolved": r.resolve}
		r.madeIntl = must(build(nil, r.vm.ToValue(writers))).(*goja.Object)
	}
	return r.madeIntl
}

// throwRange throws an error as Intl does.
func (r *run) throwRange(err error) {
	if err != nil {
		panic(must(r.vm.New(r.vm.Get("RangeError"), r.vm.ToValue(err.Error()))))
	}
}

// readOptions refuses those that it does not know, since leaving one out would write something else than was asked for.
func (r *run) readOptions(name string, known *sdk.Spec, given map[string]any, options any) locale.Locale {
	place, err := locale.Parse(cmp.Or(name, r.locale))
	r.throwRange(err)
	plain, err := sdk.Plain(given)
	r.throwRange(err)
	bound, err := known.Bind(plain)
	r.throwRange(cmp.Or(err, bound.Decode(options)))
	return place
}

func (r *run) zoneIn(given map[string]any) *time.Location {
	if given["timeZone"] == nil {
		return time.Local
	}
	zone, err := expression.LoadZone(sdk.Text(given["timeZone"]))
	r.throwRange(err)
	return zone
}

func (r *run) writeNumber(value float64, name string, given map[string]any) string {
	var options locale.NumberOptions
	place := r.readOptions(name, &numberOptions, given, &options)
	written, err := place.Number(value, options)
	r.throwRange(err)
	return written
}

func (r *run) writeDate(millis int64, name string, given map[string]any, defaults string) string {
	zone := r.zoneIn(given)
	delete(given, "timeZone")
	var options locale.DateOptions
	place := r.readOptions(name, &dateOptions, given, &options)
	nothing := !options.HasDate() && !options.HasTime()
	if defaults != "time" && nothing {
		options = options.WithDate()
	}
	if defaults == "both" && nothing || defaults == "time" && !options.HasTime() {
		options.TimeStyle = "medium"
	}
	written, err := place.Date(time.UnixMilli(millis).In(zone), options)
	r.throwRange(err)
	return written
}

func (r *run) resolve(name string, given map[string]any) map[string]any {
	zone := r.zoneIn(given).String()
	if zone == "Local" {
		zone = "UTC"
	}
	return map[string]any{"locale": cmp.Or(name, r.locale, locale.Default), "timeZone": zone}
}
