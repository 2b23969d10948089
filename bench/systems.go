package main

import (
	"embed"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/zapflow/zapflow/bench/rig"
	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

const (
	benthosProgram = "github.com/redpanda-data/benthos/v4/cmd/benthos"
	benthosVersion = "v4.60.0"
	nodeREDVersion = "4.1.18"
)

//go:embed configs
var configs embed.FS

func config(t harness.T, name string) string {
	data, err := configs.ReadFile("configs/" + name)
	harness.Must(t, err)
	return string(data)
}

func startZapflow(t harness.T, sim *harness.Sim, yaml, sink string) *harness.Service {
	service := harness.NewService(t, sim, yaml)
	service.Env = append(service.Env, "SINK="+sink, "SECRET="+rig.Secret)
	if run, shared := t.(withDatabase); shared {
		service.Args = append(service.Args, "--database", run.url)
	}
	if *profile != "" {
		dir, err := filepath.Abs(*profile)
		harness.Must(t, err)
		harness.Must(t, os.MkdirAll(dir, 0o700))
		service.Env = append(service.Env, "ZAPFLOW_PROFILE="+dir)
	}
	service.Start()
	t.Cleanup(func() { service.Stop() })
	return service
}

func startLinked(t harness.T, sim *harness.Sim, job, sink string) *harness.Service {
	service := startZapflow(t, sim, config(t, "zapflow-"+job+".yaml"), sink)
	service.Pair("shop", harness.Shop)
	return service
}

func zapflowGateway(t harness.T, sim *harness.Sim, sink string) *harness.Process {
	return startLinked(t, sim, "whatsapp", sink).Process
}

func zapflowAnswering(t harness.T, sim *harness.Sim, sink string) *harness.Process {
	return startLinked(t, sim, "answers", sink).Process
}

func zapflow(job string) server {
	return func(t harness.T, sink string) (*harness.Process, string) {
		service := startLinked(t, harness.NewSim(t), job, sink)
		return service.Process, service.URL
	}
}

func baseline(t harness.T, sim *harness.Sim, sink string) *harness.Process {
	return startBaseline(t, sim, "-webhook", sink)
}

func baselineAnswering(t harness.T, sim *harness.Sim, _ string) *harness.Process {
	return startBaseline(t, sim, "-answer", answer)
}

func startBaseline(t harness.T, sim *harness.Sim, args ...string) *harness.Process {
	program, err := harness.Build("baseline", "./bench/baseline")
	harness.Must(t, err)
	process := harness.Start(t, t.TempDir(), nil, program, append(args, "-sim", sim.URL, "-secret", rig.Secret)...)
	harness.Must(t, sim.Scan(t.Context(), simclient.Scan{Code: process.Await(`code (\S+)\n`), Account: harness.Shop}))
	process.Await("connected")
	return process
}

func benthos(job string) server {
	return func(t harness.T, sink string) (*harness.Process, string) {
		home := install(t, "benthos-"+benthosVersion,
			[]string{"go", "mod", "init", "peer"}, []string{"go", "get", benthosProgram + "@" + benthosVersion}, []string{"go", "build", benthosProgram})
		file := "benthos-" + job + ".yaml"
		return startPeer(t, sink, []string{file}, filepath.Join(home, "benthos"), "run", file)
	}
}

func nodeRED(job string) server {
	return func(t harness.T, sink string) (*harness.Process, string) {
		home := install(t, "node-red-"+nodeREDVersion,
			[]string{"npm", "install", "--prefix", ".", "--no-audit", "--no-fund", "--no-update-notifier", "--ignore-scripts", "node-red@" + nodeREDVersion})
		settings, flows := "node-red-settings.cjs", "node-red-"+job+".json"
		process, url := startPeer(t, sink, []string{settings, flows},
			"node", filepath.Join(home, "node_modules/node-red/red.js"), "--no-telemetry", "--userDir", ".", "--settings", "./"+settings, flows)
		process.Await("Started flows")
		return process, url
	}
}

// install runs commands in a folder of the user's cache, unless they have succeeded there before.
func install(t harness.T, name string, commands ...[]string) (home string) {
	cache, err := os.UserCacheDir()
	harness.Must(t, err)
	home = filepath.Join(cache, "zapflow-bench", name)
	if _, err := os.Stat(home); err == nil {
		return home
	}
	log.Printf("installing %s", home)
	harness.Must(t, os.MkdirAll(filepath.Dir(home), 0o700))
	unfinished, err := os.MkdirTemp(filepath.Dir(home), "installing-")
	harness.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(unfinished) })
	for _, words := range commands {
		command := exec.Command(words[0], words[1:]...)
		command.Dir = unfinished
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", words, err, output)
		}
	}
	harness.Must(t, os.Rename(unfinished, home))
	return home
}

// startPeer runs a program in a folder with these configs, and waits until it listens on the port in PORT.
func startPeer(t harness.T, sink string, files []string, program string, args ...string) (*harness.Process, string) {
	dir := t.TempDir()
	for _, name := range files {
		harness.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(config(t, name)), 0o600))
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	address := free.Addr().(*net.TCPAddr)
	free.Close()
	env := []string{fmt.Sprint("PORT=", address.Port), "SINK=" + sink, "KEY=" + rig.Key, "APP_SECRET=" + harness.AppSecret, "NODE_ENV=production"}
	process := harness.Start(t, dir, env, program, args...)
	harness.Eventually(t, program+" to listen", func() bool {
		if process.Exited() {
			t.Fatalf("%s ended", program)
		}
		conn, err := net.Dial("tcp", address.String())
		return err == nil && conn.Close() == nil
	})
	return process, "http://" + address.String()
}
