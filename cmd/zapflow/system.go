package main

import (
	"context"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/core/media"
	"github.com/zapflow/zapflow/runtime/doors/api"
	"github.com/zapflow/zapflow/runtime/doors/console"
	"github.com/zapflow/zapflow/runtime/doors/testrun"
	"github.com/zapflow/zapflow/runtime/service"
	"github.com/zapflow/zapflow/runtime/service/metrics"
	"github.com/zapflow/zapflow/runtime/store/backup"
)

// startSystem wires the console, the metrics and backups to a service.
func startSystem(ctx context.Context, running *service.Service, meter *metrics.Meter, data *dataDir, v variant) api.System {
	go meter.Watch(ctx, running.Instances, func(name string) bool { return running.Registry.Snapshot().Instances[name] != nil })
	system := api.System{Meter: meter, Console: console.Handler(), Simulator: v.simulator}
	system.WriteTest = func(source flows.Source, recording testrun.Recording) ([]byte, error) {
		language := newLanguage(testrun.Client)
		defer language.close()
		options, _ := language.options(running.ConfigPath) // a mistake in .env is a reload's to report
		return testrun.WriteTest(source, options, recording)
	}
	if v.simulator != nil {
		system.DevTools = devTools(running)
	}
	store, embedded := data.backend.(backup.Store)
	if _, onDisk := data.blobs.(*media.Disk); embedded && onDisk {
		system.Backups = backup.NewSource(data.path, store, data.freeSpace)
	}
	return system
}
