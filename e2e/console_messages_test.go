package e2e

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

func TestInboxShowsEveryKindOfMessageAndAllOfHistory(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), harness.NewService(t, harness.NewSim(t), "instances: {shop: , clinic: }")
	s.Args = append(s.Args, "--listen", "127.0.0.1:"+harness.FreePort(t))
	s.Start()
	s.Pair("shop", harness.Shop)
	messages := []simclient.Message{{Text: "The pão de queijo was the first"}}
	for n := range 120 {
		messages = append(messages, simclient.Message{Text: fmt.Sprint("filler ", n)})
	}
	messages = append(messages,
		simclient.Message{ID: "A1", Text: "*Bold* <b>words</b> https://shop.example/a_b_c"}, simclient.Message{Reaction: &simclient.Reaction{ID: "A1", Emoji: "👍"}},
		simclient.Message{ID: "A2", Text: "a secret"}, simclient.Message{Delete: "A2"},
		simclient.Message{Poll: &simclient.Poll{Name: "Which day?", Options: []string{"Monday", "Friday"}}},
		simclient.Message{Media: &simclient.Media{Type: "document", FileName: "invoice.pdf", Data: []byte("%PDF")}})
	for _, raw := range []string{
		`{"locationMessage": {"degreesLatitude": -23.5, "degreesLongitude": -46.6, "name": "Home", "address": "Rua Augusta, 100"}}`,
		`{"contactMessage": {"displayName": "Rui", "vcard": "BEGIN:VCARD\nFN:Rui\nitem1.TEL;waid=5511911112222:+55 11 91111-2222\nEND:VCARD"}}`,
		`{"buttonsMessage": {"contentText": "Pick one", "buttons": [{"buttonID": "1", "buttonText": {"displayText": "Chocolate"}}]}}`,
		`{"extendedTextMessage": {"text": "This one", "contextInfo": {"stanzaID": "A1", "quotedMessage": {"conversation": "Bold words"}}}}`,
	} {
		messages = append(messages, simclient.Message{Message: json.RawMessage(raw)})
	}
	messages = append(messages, simclient.Message{Media: &simclient.Media{Type: "image", MimeType: "image/jpeg", Data: mediaSample(t, "red.jpg")}})
	for i := range messages {
		messages[i].From, messages[i].Name = harness.Maria, "Maria <i>Souza</i>"
	}
	s.Sim.Write(messages...)

	b.signIn(s.URL, harness.AdminToken)
	b.visit("Inbox")
	b.await("a.chat", "Maria <i>Souza</i>")
	b.look("inbox-list")
	b.press("input[name=q]", "", "+55 11 98888-7777")
	b.click("a", "Open the chat with")
	for selector, text := range map[string]string{
		".thread h2": "Maria <i>Souza</i>", ".said strong": "Bold", ".said p": "<b>words</b>", ".said a": "https://shop.example/a_b_c", ".reaction": "👍", ".said em": "deleted",
		".inset li": "Friday", ".file": "invoice.pdf", ".inset": "Rua Augusta, 100", ".inset div": "+55 11 91111-2222", ".options": "Chocolate", ".quoted": "Bold words",
	} {
		b.await(selector, text)
	}
	if b.has("main b, main i:not(.loading i)", "") || b.has("main", "a secret") {
		t.Error("a contact's text became markup, or a deleted one shows")
	}
	b.click(".views a", "All")
	b.await(".enlarge img", "")
	b.look("inbox-kinds")
	b.click(".enlarge", "")
	b.await("img", "")
	b.look("inbox-photo")
	b.click("button", "Close")
	for _, oldest := range []string{"filler 50", "was the first"} {
		b.click("button", "Older messages")
		b.await(".said", oldest)
	}
	b.gone("button", "Older messages")

	b.press("textarea", "", "Still there?")
	s.Stop()
	b.press("textarea", "", "\r")
	b.await(".reply .notice", "Your draft is kept")
	s.Start()
	b.press("textarea", "", "\r")
	equal(t, "the draft", sentTexts(s.Sim.AwaitSent(harness.Shop, 1)), "Still there?")
	b.await(".thread header", "With admin")

	b.open("#/inbox/" + harness.Joao)
	b.click(".thread a", "clinic")
	b.await(".reply .notice", "clinic cannot send now")
}

func TestInboxSendsATemplateOnceTheWindowHasClosed(t *testing.T) {
	b, s := newBrowser(t), newCloudShop(t, "")
	s.set(simclient.Number{Templates: []simclient.Template{{Name: "a_reminder", Language: "pt_BR", Category: "UTILITY", Components: []simclient.TemplateComponent{
		{Type: "BODY", Text: "Oi {{1}}, your order is ready."},
	}}}})
	s.Sim.Write(simclient.Message{From: harness.Joao, Name: "João", Text: "Hi", Time: time.Now().Add(-90 * time.Minute)})
	b.signIn(s.URL, harness.AdminToken)
	b.openChat("João")
	b.await(".window", "22 h 2")
	b.open("#/inbox/" + harness.Maria)
	b.await(".reply .notice", "only a template can be sent")
	b.click("button", "Template")
	b.press("dialog input", "", "Maria")
	b.await(".said", "Oi Maria, your order is ready.")
	b.look("inbox-template")
	b.click("button", "Send")
	equal(t, "what arrived", sentTexts(s.Sim.AwaitSent(harness.Shop, 1)), "Oi Maria, your order is ready.")
	b.await(".said.own", "Oi Maria")
	b.choose(".language", "pt")
	b.await("h1", "Caixa de entrada")
	b.look("inbox-pt")
}

func TestInboxFindsAMessageAndErasesItsAuthor(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), harness.Paired(t, justShop)
	messages := []simclient.Message{{From: harness.Maria, Name: "Maria", Text: "Two of the pão de queijo"}}
	for n := range 120 {
		messages = append(messages, simclient.Message{From: harness.Maria, Name: "Maria", Text: fmt.Sprint("filler ", n)})
	}
	s.Sim.Write(append(messages, simclient.Message{From: harness.Joao, Name: "João", Text: "Hi"})...)
	b.signIn(s.URL, newApp(s, "ana", "shop", "inbox"))
	b.await("a.chat", "João")
	b.press("input[name=q]", "", "PAO")
	b.click("a.chat", "pão de queijo")
	b.await(".sought", "Two of the")
	b.press("textarea", "", "a draft")
	b.look("inbox-search")
	if b.has("button", "Export") || b.has("h2", "State") {
		t.Error("a member is shown more than the inbox")
	}
	b.click("button", "Note")
	b.press("textarea", "", " about her allergy\r")
	b.await(".history .note", "allergy")

	b.click("button", "Sign out")
	b.signIn(s.URL, harness.AdminToken)
	b.openChat("Maria")
	b.press("textarea", "", "Dear Maria")
	evaluate[bool](b, `HTMLAnchorElement.prototype.click = function() { window.saved = this.download }, true`)
	b.click("button", "Export")
	b.await(".toast", "The zip has all")
	equal(t, "the file", []string{evaluate[string](b, "saved")}, harness.Maria+".zip")
	b.click("button", "Erase")
	b.click("button", "Erase for good")
	b.await(".toast", "Messages: 121.")
	b.gone("a.chat", "Maria")
	b.await("a.chat", "João")
	if left := s.Call("GET /v1/chats/"+harness.Maria, nil); left.At("notes") != nil || evaluate[bool](b, `JSON.stringify(sessionStorage).includes("Dear Maria")`) {
		t.Errorf("a draft is left, or her notes: %s", left.Document)
	}
}
