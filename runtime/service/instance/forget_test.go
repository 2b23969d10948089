package instance_test

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/plugins/builtin"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/delivery"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/core/media"
	"github.com/zapflow/zapflow/runtime/operations"
	"github.com/zapflow/zapflow/runtime/providers/flowtest"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/service/instance"
	"github.com/zapflow/zapflow/runtime/service/registry"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

const forgetFlows = `
instances: {shop: }
webhooks: {crm: {url: "https://crm.example/"}}
flows:
  - {name: greet, on: message.received, steps: [{set: {seen: true}}, {reply: hello}, {wait: 1h}]}`

// accepting is a destination that takes every webhook.
type accepting struct{}

func (a accepting) Open(delivery.Endpoint) delivery.Destination { return a }

func (accepting) Deliver(context.Context, delivery.Message) delivery.Result {
	return delivery.Result{Outcome: delivery.Delivered}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// withInstance runs a test on an instance in virtual time.
func withInstance(t *testing.T, yaml string, test func(*testing.T, *instance.Instance, *operations.Parts, *flowtest.Provider, provider.Inbound)) {
	path := filepath.Join(t.TempDir(), "flows.yaml")
	must(0, os.WriteFile(path, []byte(yaml), 0o600))
	config := must(flows.Load(path, flows.Options{Steps: builtin.Steps(nil), Env: os.LookupEnv}))
	synctest.Test(t, func(t *testing.T) {
		backend := new(store.Memory)
		declared := registry.New(backend.Catalog())
		must(0, declared.UseConfig(config))
		var number *flowtest.Provider
		var reports provider.Inbound
		var parts *operations.Parts
		in := must(instance.Open(t.Context(), &instance.Shared{
			Inspect: func(opened *operations.Parts) { parts = opened },
			Backend: backend, Blobs: media.NewDisk(t.TempDir()), Webhooks: accepting{}, Log: slog.New(slog.DiscardHandler),
			OnEvent: func(*instance.Instance, journal.Entry) {}, OnRun: func(_, _, _ string) {},
			Provider: func(db *store.DB, to provider.Inbound) provider.Provider {
				number, reports = flowtest.New(flowtest.Options{DB: db, Inbound: to, Phone: "5511977776666"}), to
				return number
			},
		}, declared.Snapshot().Instances["shop"], declared.Snapshot(), true))
		defer in.Close(t.Context())
		test(t, in, parts, number, reports)
	})
}

func TestErasureFindsWhatFlowsSentUnderFormat1(t *testing.T) {
	const yaml = `
instances: {shop: {pace: off}}
flows:
  - {name: tell, on: message.received, steps: [{reply: "heard ${{ message.text }}"}]}`
	withInstance(t, yaml, func(t *testing.T, in *instance.Instance, parts *operations.Parts, number *flowtest.Provider, _ provider.Inbound) {
		const maria, joao = "5511988887777" + sdk.PhoneSuffix, "554497075632" + sdk.PhoneSuffix
		for id, text := range map[string]string{maria: "zebrafish", joao: "lion"} {
			number.Receive(&sdk.Event{
				Type: sdk.MessageReceived, Chat: sdk.ChatOf("120363000000000001@g.us"), Sender: &sdk.Sender{ID: id},
				Message: &sdk.Message{ID: text, Type: sdk.MessageText, Text: text},
			})
		}
		time.Sleep(time.Minute)
		for entry := range parts.Journal.Entries(journal.Query{}) {
			parts.DB.Update(func(tx *store.Tx) { tx.PutJSON("events", entry.Seq.Key(), entry.Event) }) // without its ancestry
		}
		must(in.Forget(t.Context(), maria))
		var left []string
		for entry := range parts.Journal.Entries(journal.Query{}) {
			if entry.Event.Type == sdk.MessageSent {
				left = append(left, entry.Event.Message.Text)
			}
		}
		if len(left) != 1 || left[0] != "heard lion" {
			t.Errorf("the sent messages are %q", left)
		}
	})
}

func TestErasureFindsAPersonInTheStepsOfALongTrace(t *testing.T) {
	const yaml = `
instances: {shop: }
flows:
  - name: loop
    on: message.received
    steps:
      - for_each: {items: "${{ 1..1000 }}", steps: [{set: {n: "${{ item }}"}}]}
      - {if: 'message.text == "names"', set: {friend: "5511988887777"}}`
	withInstance(t, yaml, func(t *testing.T, in *instance.Instance, parts *operations.Parts, number *flowtest.Provider, _ provider.Inbound) {
		const maria, joao = "5511988887777" + sdk.PhoneSuffix, "554497075632" + sdk.PhoneSuffix
		for text, id := range map[string]string{"hers": maria, "names": joao, "other": joao} {
			number.Receive(&sdk.Event{
				Type: sdk.MessageReceived, Chat: sdk.ChatOf(id), Sender: &sdk.Sender{ID: id}, Message: &sdk.Message{ID: text, Type: sdk.MessageText, Text: text},
			})
		}
		time.Sleep(time.Minute)
		must(in.Forget(t.Context(), maria))
		left := slices.Collect(parts.DB.Rows("engine.traces.long", store.Range{}))
		if len(left) != 1 || bytes.Contains(left[0].Value, []byte("5511988887777")) {
			t.Errorf("%d long traces are left, or one has her phone", len(left))
		}
	})
}

func TestForgettingAChatLeavesTheOthers(t *testing.T) {
	withInstance(t, forgetFlows, func(t *testing.T, in *instance.Instance, parts *operations.Parts, number *flowtest.Provider, reports provider.Inbound) {
		const maria, joao = "5511988887777" + sdk.PhoneSuffix, "554497075632" + sdk.PhoneSuffix
		files := map[string]*sdk.Media{maria: {}, joao: {}}
		for id, file := range files {
			parts.DB.Update(func(tx *store.Tx) { reports.Contact(tx, id, provider.Names{Own: new("Someone")}) })
			number.Receive(&sdk.Event{
				Type: sdk.MessageReceived, Chat: sdk.ChatOf(id), Sender: &sdk.Sender{ID: id}, Message: &sdk.Message{ID: id, Type: sdk.MessageImage, Media: file},
			}, provider.Download{Media: file, Source: []byte("a photo")})
		}
		synctest.Wait()
		replies := map[string]string{}
		for entry := range parts.Journal.Entries(journal.Query{}) {
			if entry.Event.Type == sdk.MessageSent {
				replies[entry.Event.Chat.ID] = entry.Event.Message.ID
			}
		}
		if erased := must(in.Forget(t.Context(), maria)); erased.Messages != 2 || erased.Media != 1 || erased.Contacts != 1 {
			t.Errorf("erased %+v", erased)
		}
		time.Sleep(2 * time.Hour) // her run was waiting

		for id, want := range map[string]bool{maria: false, joao: true} {
			kept := map[string]bool{"events": false, "runs": false, "deliveries": false}
			_, kept["contact"] = parts.Directory.Contact(id)
			_, kept["file"] = parts.Media.Find(files[id].ID)
			_, kept["status"] = parts.Outbox.Message(replies[id])
			parts.DB.Update(func(*store.Tx) { kept["state"] = len(parts.Engine.State.Of(chats.Key(id))) > 0 })
			for entry := range parts.Journal.Entries(journal.Query{}) {
				kept["events"] = kept["events"] || entry.Chat == chats.Key(id)
			}
			for run := range parts.Engine.Traces.List("", 0) {
				kept["runs"] = kept["runs"] || run.Chat == id
			}
			for d := range parts.Deliveries.List(delivery.Filter{}, 0) {
				kept["deliveries"] = kept["deliveries"] || d.Chat == id
			}
			for what, got := range kept {
				if got != want {
					t.Errorf("%s of %s: kept is %v", what, id, got)
				}
			}
		}
	})
}
