package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

// What testdata/format1 holds.
const (
	format1Phone = "5511977776666"
	format1Diner = "5511977770000"
	format1Token = "zf_HGNC4R6QGDXUAQ7RZDSNL6KEDG"
)

func format1File(t *testing.T, name string) []byte {
	content, err := os.ReadFile(filepath.Join("testdata", "format1", name))
	harness.Must(t, err)
	return content
}

func TestDataOfFormat1GoesOnWorking(t *testing.T) {
	t.Parallel()
	for source, unpack := range map[string]func(*testing.T, *harness.Service){"directory": unpackFormat1, "backup": restoreFormat1} {
		for _, backend := range []string{"bbolt", "postgres"} {
			t.Run(source+" on "+backend, func(t *testing.T) {
				t.Parallel()
				receiver := harness.NewReceiver(t)
				s := harness.NewService(t, harness.NewSim(t), string(format1File(t, "flows.yaml")))
				s.WriteFile("survey.js", string(format1File(t, "survey.js")))
				s.Env = append(s.Env, "RECEIVER="+receiver.URL)
				unpack(t, s)
				if backend == "postgres" {
					s.Args = []string{"--database", harness.NewPostgres(t).URL}
					succeeds(t, s, append([]string{"migrate"}, s.Args...)...)
				}

				// A simulator that has never seen these keys would log them out, so at first there is none.
				sim := s.Sim
				s.Sim = &harness.Sim{Client: simclient.New("http://127.0.0.1:" + harness.FreePort(t))}
				s.Start()
				s.Await(`migration=signal-sessions-to-cbor rows=4`)
				checkFormat1AtRest(t, s, receiver)
				if source == "directory" {
					s.Call("GET /v1/events/in-the-log", nil).Want(http.StatusOK)
				}
				s.Stop()
				s.Sim = sim
				s.Start()
				checkFormat1Conversations(t, s)
			})
		}
	}
}

func succeeds(t *testing.T, s *harness.Service, args ...string) {
	if output, code := harness.Run(t, s.Dir, args...); code != 0 {
		t.Fatalf("%v: %s", args, output)
	}
}

func restoreFormat1(t *testing.T, s *harness.Service) {
	s.WriteFile("backup.tgz", string(format1File(t, "backup.tgz")))
	succeeds(t, s, "restore", "backup.tgz")
}

func unpackFormat1(t *testing.T, s *harness.Service) {
	unzipped, err := gzip.NewReader(bytes.NewReader(format1File(t, "data.tgz")))
	harness.Must(t, err)
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		content, readErr := io.ReadAll(archive)
		harness.Must(t, errors.Join(err, readErr))
		if header.Typeflag == tar.TypeReg {
			s.WriteFile(filepath.Join("data", header.Name), string(content))
		}
	}
}

func checkFormat1AtRest(t *testing.T, s *harness.Service, receiver *harness.Receiver) {
	read := func(path string) harness.Document {
		return s.CallAs(format1Token, "GET "+path, nil).Want(http.StatusOK).Document
	}
	chat := read("/v1/chats/" + harness.Maria)
	equal(t, "what the app reads",
		[]string{read("/v1/instances/shop").Text("phone"), chat.Text("state"), chat.Text("question.text"), string(read("/v1/media/FILE1"))},
		format1Phone, `{"tier":"gold","visits":3}`, "What is your name?", "the menu")
	equal(t, "the conversation", []string{read("/v1/chats/" + harness.Maria + "/messages").Text("items.0.text")}, "What is your name?")
	s.CallAs(format1Token, "GET /v1/instances/later", nil).Want(http.StatusNotFound)

	pending := receiver.Await("custom.order", 1)[0]
	s.Call("POST /v1/deliveries/retry", `{"endpoint": "hasty", "status": "dead"}`)
	dead := receiver.Await("custom.order", 2)[1]
	equal(t, "webhooks", []string{pending.Path, pending.Text("data.n"), dead.Path, dead.Text("data.n")},
		"/patient", "9007199254740993", "/hasty", "9007199254740993")
}

func checkFormat1Conversations(t *testing.T, s *harness.Service) {
	s.Pair("later", harness.Shop)
	queued := s.Sim.AwaitSent(harness.Shop, 2)
	equal(t, "queued sends", sentTexts(queued), "first", "second")

	s.Await("logged.out")
	s.Pair("shop", format1Phone)
	s.Sim.Write(
		simclient.Message{Account: format1Phone, From: harness.Maria, Text: "Maria"},
		simclient.Message{Account: format1Phone, From: format1Diner, Text: "tea"})
	equal(t, "replies", slices.Sorted(slices.Values(sentTexts(s.Sim.AwaitSent(format1Phone, 2)))), "Hello, Maria, on visit 3", "pizza with tea")
}
