package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/plugins/builtin"
	"github.com/zapflow/zapflow/runtime/base/egress"
	"github.com/zapflow/zapflow/runtime/base/tempfile"
	"github.com/zapflow/zapflow/runtime/base/zone"
	"github.com/zapflow/zapflow/runtime/core/delivery"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/doors/api"
	"github.com/zapflow/zapflow/runtime/doors/public"
	"github.com/zapflow/zapflow/runtime/providers/cloud"
	"github.com/zapflow/zapflow/runtime/providers/linked"
	"github.com/zapflow/zapflow/runtime/service"
	"github.com/zapflow/zapflow/runtime/service/instance"
	"github.com/zapflow/zapflow/runtime/service/metrics"
)

// serviceFlags is what run and dev are told.
type serviceFlags struct {
	config, listen, listenPublic, advertise, sim string
	dataFlags
	logFlags
}

func (f *serviceFlags) register(command *cobra.Command) {
	flags := command.Flags()
	configFlag(flags, &f.config)
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8080", "where the API listens")
	flags.StringVar(&f.listenPublic, "listen-public", "", "also listen here, for only what outsiders must reach, which is Meta's webhooks and the sources")
	shared(flags, "listen", "listen-public")
	f.logFlags.register(flags)
}

func runCommand() *cobra.Command {
	var f serviceFlags
	command := &cobra.Command{
		Use:   "run",
		Short: "Run the service",
		Long:  "Runs the service. An instance that has no keys starts pairing, and shows its QR code here.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			log, err := f.logger()
			if err != nil {
				return err
			}
			codes := showQRCodes(command.Context(), command.OutOrStdout())
			return serve(command.Context(), f, variant{log: log, note: runNotePath(f.data), onEvent: codes.onEvent})
		},
	}
	f.register(command)
	f.dataFlags.register(command.Flags())
	command.Flags().StringVar(&f.advertise, "advertise", "", "the URL at which other nodes reach this one, when that is not where it listens")
	command.Flags().StringVar(&f.sim, "sim", "", "use the simulator at this loopback URL instead of WhatsApp")
	shared(command.Flags(), "advertise", "sim")
	return command
}

// variant is how dev differs from run.
type variant struct {
	log       *slog.Logger
	pairAll   bool
	simulator http.Handler // the one inside
	note      string       // where clients are told of the service
	onEvent   func(*instance.Instance, journal.Entry)
	started   func(url, token string, running *service.Service)
}

// gcPercent is the service's GOGC, unless the environment sets one. Its heap is small, so Go's default would collect it
// a hundred times a second in a flood.
const gcPercent = 200

// Why the service ends by itself.
var (
	errAddressInUse = errors.New("another node is running")
	errPublic       = errors.New("serving --listen-public")
)

// serve runs the service until ctx ends.
func serve(ctx context.Context, f serviceFlags, v variant) error {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	env, err := flows.ReadEnv(f.config)
	if err != nil {
		return err
	}
	restoreZone, err := zone.Use(env)
	if err != nil {
		return err
	}
	defer restoreZone()
	guard := egress.New()
	language := newLanguage(guard.Client)
	language.forService(f.data, v.log, f.declared)
	defer language.close()
	// A mistake on the very first start leaves no directory behind. On a later one, the store has the last good file.
	if _, err := os.Stat(storePath(f.data)); errors.Is(err, os.ErrNotExist) && f.database == "" {
		if err := language.checkFirstStart(f.config, f.data); err != nil {
			return err
		}
	}
	version, _ := env("ZAPFLOW_WA_VERSION")
	network, err := linked.NewNetwork(linked.NetworkOptions{Sim: f.sim, Version: version})
	if err != nil {
		return err
	}
	data, err := openData(ctx, f.dataFlags, env)
	if err != nil {
		return err
	}
	defer data.backend.Close()
	if err := data.refuseUnmigrated(); err != nil {
		return err
	}
	if err := tempfile.UseFolder(filepath.Join(f.data, "tmp")); err != nil {
		v.log.Warn("cannot prepare the folder for temporary files", "error", err)
	}
	listener, err := listen(f.listen, "--listen")
	if err != nil {
		return err
	}
	defer listener.Close()
	var publicListener net.Listener
	if f.listenPublic != "" {
		publicListener, err = listen(f.listenPublic, "--listen-public")
		if err != nil {
			return err
		}
		defer publicListener.Close()
	}
	declared := data.registry
	f.declared.Store(declared)
	if err := data.belongTo(f.sim != ""); err != nil {
		return err
	}
	if err := data.keepBucket(); err != nil {
		return err
	}
	members, node, err := data.membership(ctx, listener, f.advertise)
	if err != nil {
		return err
	}
	token, tokenPlace, err := data.adminToken(env)
	if err != nil {
		return err
	}

	meter := new(metrics.Meter)
	onEvent := func(in *instance.Instance, entry journal.Entry) {
		meter.OnEvent(in, entry)
		v.onEvent(in, entry)
	}
	running, err := service.Start(service.Options{
		Shared: instance.Shared{
			Backend: data.backend, Blobs: data.blobs, Network: network, Egress: guard, Webhooks: delivery.NewClient(guard),
			Cloud: cloud.Network{Sim: f.sim, Webhook: localURL(cmp.Or(publicListener, listener)) + public.CloudPath},
			Log:   v.log, PairAll: v.pairAll, OnEvent: onEvent, OnRun: meter.OnRun, OnClose: meter.OnClose,
		},
		Registry: declared, ConfigPath: f.config, FreeSpace: data.freeSpace, Members: members, URL: node,
		Language: func() (flows.Options, error) { return language.options(f.config) },
	})
	if err != nil {
		return err
	}
	defer running.Stop()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	if members != nil {
		if data.database.AwaitsOlderNodes() {
			v.log.Warn("nodes of an older zapflow still run, so this one passes calls on to them, and takes instances once the last has stopped")
		}
		go func() {
			if inUse, _ := data.database.AddressInUse(ctx, node); inUse {
				end(fmt.Errorf("%w as %s; give each its own address, with --listen or --advertise", errAddressInUse, node))
			}
		}()
		defer context.AfterFunc(ctx, running.Leave)() // without waiting for the requests that are under way
	}
	if v.simulator == nil {
		defer reloadOnHangup(running)()
	}

	url := localURL(listener)
	defer leaveNote(v.note, url, f.data, f.config, v.log)()
	v.log.Info("zapflow is running", "api", url, "token", tokenPlace, "config", f.config, "instances", len(declared.Snapshot().Instances))
	if err := builtin.Unusable(declared.Snapshot().Config); err != nil {
		v.log.Warn(err.Error())
	}
	handler := api.New(api.Options{Service: running, AdminToken: token, Version: zapflowVersion(), System: startSystem(ctx, running, meter, data, v)})
	if publicListener != nil {
		v.log.Info("outsiders can reach zapflow", "public", localURL(publicListener))
		go func() {
			if err := serveHTTP(ctx, publicListener, public.New(running, handler.Sources()), v.log); err != nil {
				end(fmt.Errorf("%w: %w", errPublic, err))
			}
		}()
	}
	if v.started != nil {
		v.started(url, token, running)
	}
	if err := serveHTTP(ctx, listener, public.New(running, handler), v.log); err != nil {
		return fmt.Errorf("serving the API: %w", err)
	}
	if cause := context.Cause(ctx); errors.Is(cause, errAddressInUse) || errors.Is(cause, errPublic) {
		return cause
	}
	v.log.Info("stopping")
	return nil
}

func reloadOnHangup(running *service.Service) (stop func()) {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	go func() {
		for range hangups {
			running.Reload()
		}
	}()
	return func() {
		signal.Stop(hangups)
		close(hangups)
	}
}
