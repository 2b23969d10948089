// Command baseline is a WhatsApp gateway built as the usual ones are, for zapflow to be measured against: whatsmeow with
// its defaults, its SQL store on SQLite, and a goroutine for each webhook. It keeps no event and no order.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/store/sqlstore"
	"go.mau.fi/whatsmeow/types/events"
	_ "modernc.org/sqlite"

	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

// database syncs only at checkpoints, which is the fastest setting that cannot corrupt it.
const database = "file:baseline.db?_pragma=busy_timeout(10000)&_pragma=foreign_keys(1)&_pragma=journal_mode(WAL)" +
	"&_pragma=synchronous(NORMAL)&_txlock=immediate"

func main() {
	sim := flag.String("sim", "", "the simulator's URL")
	webhook := flag.String("webhook", "", "where messages are posted")
	secret := flag.String("secret", "", "what they are signed with")
	answer := flag.String("answer", "", "answer each message with this text, instead of posting it")
	flag.Parse()

	ctx := context.Background()
	whatsmeow.WACertPubKey = must(simclient.New(*sim).RootKey(ctx))
	client := whatsmeow.NewClient(must(must(sqlstore.New(ctx, "sqlite", database, nil)).GetFirstDevice(ctx)), nil)
	network := &http.Client{Transport: toSimulator(must(url.Parse(*sim)).Host)}
	client.SetWebsocketHTTPClient(network)
	client.SetPreLoginHTTPClient(network)
	client.SetMediaHTTPClient(network)

	to := endpoint{
		url: *webhook, signer: must(standardwebhooks.NewWebhook(*secret)),
		client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024}, Timeout: 15 * time.Second},
	}
	client.AddEventHandler(func(event any) {
		switch e := event.(type) {
		case *events.QR:
			fmt.Println("code", e.Codes[0])
		case *events.Connected:
			fmt.Println("connected")
		case *events.Message:
			if *answer == "" {
				go to.post(e)
			} else {
				go func() { must(client.SendMessage(ctx, e.Info.Chat, &waE2E.Message{Conversation: answer})) }()
			}
		}
	})
	if err := client.Connect(); err != nil {
		log.Fatal(err)
	}
	select {}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

type endpoint struct {
	url    string
	signer *standardwebhooks.Webhook
	client *http.Client
}

func (e endpoint) post(message *events.Message) {
	info, now := message.Info, time.Now()
	body := must(json.Marshal(map[string]any{
		"id": info.ID, "time": info.Timestamp, "chat": info.Chat, "sender": info.Sender, "phone": info.SenderAlt.User,
		"name": info.PushName, "text": message.Message.GetConversation() + message.Message.GetExtendedTextMessage().GetText(),
	}))
	request := must(http.NewRequest(http.MethodPost, e.url, bytes.NewReader(body)))
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Webhook-Id": {info.ID},
		"Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)}, "Webhook-Signature": {must(e.signer.Sign(info.ID, now, body))},
	}
	response, err := e.client.Do(request)
	if err != nil {
		log.Print(err)
		return
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
}

// toSimulator sends the requests for every host to the simulator at this address.
type toSimulator string

func (address toSimulator) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.Scheme, request.URL.Host, request.Host = "http", string(address), string(address)
	request.Header.Set("Origin", "http://"+string(address))
	return http.DefaultTransport.RoundTrip(request)
}
