package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

const deskFlows = `
instances: {shop: }
flows:
  - name: desk
    on: message.received
    steps:
      - choose:
          - if: message.text contains "person"
            steps: [{assign: {note: Asked for a person.}}, {reply: Someone will be with you shortly.}]
          - steps: [{reply: We are open from 9 to 6.}]
`

func mediaSample(t *testing.T, name string) []byte {
	data, err := os.ReadFile(filepath.Join(harness.Root(), "runtime", "core", "outbox", "inspect", "testdata", name))
	harness.Must(t, err)
	return data
}

// addMember uses the Team page, and returns the new member's sign-in link.
func (b browser) addMember(name string) string {
	b.t.Helper()
	b.click("button", "Add a member")
	b.press("input[name=name]", "", name+"\r")
	link := b.value("input[name=link]")
	b.click("button", "Close")
	return link
}

// openChat goes to the inbox, and opens the first chat that has a text.
func (b browser) openChat(text string) {
	b.t.Helper()
	b.visit("Inbox")
	b.click("a.chat", text)
	b.await(".history", "")
}

func TestTwoPeopleWorkOneQueue(t *testing.T) {
	t.Run("one node", func(t *testing.T) {
		s := harness.NewService(t, harness.NewSim(t), deskFlows)
		s.Env = append(s.Env, "PATH="+t.TempDir()) // the voice note must need no ffmpeg
		s.Start()
		s.Pair("shop", harness.Shop)
		twoPeopleWorkOneQueue(t, s, s)
	})
	t.Run("a cluster", func(t *testing.T) {
		c := harness.NewCluster(t, 2, deskFlows)
		c.Start()
		c.Nodes[0].Pair("shop", harness.Shop)
		owner, other := c.Owner(c.Nodes[0], "shop")
		twoPeopleWorkOneQueue(t, other, owner)
	})
}

// twoPeopleWorkOneQueue has Ana on one node and Bia on the other.
func twoPeopleWorkOneQueue(t *testing.T, s, second *harness.Service) {
	ana, bia := newBrowser(t, chromedp.Flag("use-fake-device-for-media-stream", true), chromedp.Flag("use-fake-ui-for-media-stream", true)), newBrowser(t)
	bia.signIn(s.URL, harness.AdminToken)
	bia.visit("Team")
	anasLink, biasLink := bia.addMember("Ana"), bia.addMember("Bía")
	bia.await("h3", "Bia")
	bia.look("team")
	ana.do(chromedp.Navigate(anasLink))
	bia.do(chromedp.Navigate(strings.Replace(biasLink, s.URL, second.URL, 1)))
	bia.gone("aside a", "Team")
	for _, b := range []browser{ana, bia} {
		b.click(".views a", "Waiting")
		b.await(".empty", "Nobody is waiting")
		equal(t, "the menu", evaluate[[]string](b, `[...document.querySelectorAll(".sidebar nav a")].map(a => a.textContent)`), "Inbox")
	}
	evaluate[bool](bia, `window.told = [], document.hasFocus = () => false,
		window.Notification = class { static permission = "granted"; constructor(title) { told.push(title) } }, true`)

	count := 0
	next := func() simclient.Sent { count++; return s.Sim.AwaitSent(harness.Shop, count)[count-1] }
	s.Sim.Write(simclient.Message{From: harness.Joao, Name: "João Lima", Text: "Can I talk to a person about my invoice?"})
	next()
	s.Sim.Write(simclient.Message{From: harness.Maria, Name: "Maria Souza", Text: "My cake came broken. I need a person, please."})
	next()
	bia.await("[data-view=waiting] .unread", "2")
	harness.Eventually(t, "a notification", func() bool {
		return evaluate[bool](bia, `told.includes("Maria Souza") && document.title.startsWith("(2) ")`)
	})

	ana.click("a.chat", "Maria Souza")
	ana.await(".history .note", "Asked for a person.")
	bia.await("[data-view=waiting] .unread", "1")
	bia.click("a.chat", "Maria Souza")
	ana.await(".others", "Bia is also in this chat")
	ana.click(".said:not(.own) button[aria-label=Quote]", "")
	ana.press("textarea", "", "So sorry, Maria! A new one is on its way.")
	bia.await(".others", "Ana is typing")
	ana.do(chromedp.Reload())
	ana.await(".attached", "My cake came broken")
	ana.press("textarea", "", "\r")
	if sent := next(); sent.Text != "So sorry, Maria! A new one is on its way." || !bytes.Contains(sent.Message, []byte("My cake came broken")) {
		t.Errorf("the draft arrived as %s", sent.Message)
	}
	bia.await(".thread header", "With Ana")
	bia.await(".said.own .author", "Ana")

	ana.click("button[aria-label='Record a voice note']", "")
	ana.await(".recording", "0:02")
	ana.click(".recording", "")
	ana.await(".attached audio", "")
	ana.click("button", "Send")
	checkVoiceNote(t, s, next())
	harness.Eventually(t, "Bia to be able to play it", func() bool {
		return evaluate[bool](bia, `document.querySelector(".said.own audio")?.duration > 1`)
	})

	s.Sim.Says(harness.Maria, "Thank you! Can it come before noon?")
	ana.await(".said", "before noon")
	ana.click("button", "Note")
	ana.press("textarea", "", "The driver says 11:30.\r")
	bia.await(".history .note", "The driver says")
	ana.press("input[name=tag]", "", "delivery\r")
	ana.click(".views a", "All")
	ana.await("a.chat", "#delivery")
	ana.press("textarea", "", "It will be there at 11:30.")
	ana.look("inbox")

	bia.click("a.chat", "João Lima")
	bia.await(".thread h2", "João Lima")
	bia.click("button", "Take")
	bia.await(".toast", "João Lima is yours")
	bia.await(".empty", "Nobody is waiting")
	bia.click("button[aria-label='Saved answers']", "")
	bia.click("button", "New answer")
	bia.press("input[name=name]", "", "invoice\tIt is in your mail.\t\t\r")
	bia.await(".offered", "invoice")
	bia.click("button", "Close")
	bia.press("textarea", "", "/inv")
	bia.await(".offered", "It is in your mail.")
	bia.press("textarea", "", "\r")
	bia.gone(".offered", "")
	evaluate[bool](bia, `(clipboardData => (clipboardData.items.add(new File([Uint8Array.from(atob(%q), c => c.charCodeAt())], "image.png", {type: "image/png"})),
		document.querySelector("textarea").dispatchEvent(new ClipboardEvent("paste", {clipboardData}))))(new DataTransfer())`, base64.StdEncoding.EncodeToString(mediaSample(t, "red.png")))
	bia.await(".attached img", "")
	bia.press("textarea", "", "\r")
	if sent := next(); sent.To != harness.Joao || harness.Document(sent.Message).Text("imageMessage.caption") != "It is in your mail." {
		t.Errorf("after a message that the bot must not answer, %s got %s", sent.To, sent.Message)
	}

	ana.click("button", "Close")
	ana.await(".toast", "The bot answers it again")
	s.Sim.Says(harness.Maria, "When do you open?")
	equal(t, "after closing", []string{next().Text}, "We are open from 9 to 6.")

	ana.click("button", "Sign out")
	ana.signIn(s.URL, harness.AdminToken)
	ana.visit("Team")
	ana.click("[data-key=Bia] button", "Remove")
	ana.await("p", "1 chat of theirs goes back to Waiting")
	ana.click("button", "Remove")
	ana.await(".toast", "1 chat went back to Waiting")
	bia.await("input[name=token]", "")
	equal(t, "the chat that she had", []string{s.Call("GET /v1/chats/"+harness.Joao, nil).Text("status")}, "waiting")
}

// checkVoiceNote has ffmpeg decode what WhatsApp was given.
func checkVoiceNote(t *testing.T, s *harness.Service, sent simclient.Sent) {
	audio := harness.Document(sent.Message)
	equal(t, "the voice note", []string{audio.Text("audioMessage.mimetype"), audio.Text("audioMessage.PTT")}, "audio/ogg; codecs=opus", "true")
	var file harness.Response
	harness.Eventually(t, "its file", func() bool {
		file = s.Call("GET /v1/media/"+sent.ID, nil)
		return file.Status == http.StatusOK
	})
	equal(t, "its length", []string{audio.Text("audioMessage.fileLength")}, fmt.Sprint(len(file.Document)))
	decode := exec.Command(harness.Program(t, "ffmpeg"), "-xerror", "-f", "ogg", "-i", "-", "-f", "s16le", "-")
	var log strings.Builder
	decode.Stdin, decode.Stderr = bytes.NewReader(file.Document), &log
	sound, err := decode.Output()
	if err != nil || !strings.Contains(log.String(), "Audio: opus, 48000 Hz, mono") || len(sound) < 2*48000 {
		t.Errorf("it decodes to %d bytes, %v:\n%s", len(sound), err, &log)
	}
}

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
