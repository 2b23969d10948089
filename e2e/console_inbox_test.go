package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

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
	harness.Eventually(t, "two seconds of sound", func() bool {
		return evaluate[bool](ana, `document.querySelector(".recording")?.textContent.match(/0:\d\d/)?.[0] >= "0:02"`)
	})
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
	evaluate[bool](ana, `(later => (window.setTimeout = (then, wait) => wait < 7000 ? later(then, wait) : 0, true))(setTimeout)`) // toasts stay
	ana.click("button", "Remove")
	ana.await(".toast", "1 chat went back to Waiting")
	s.Sim.Says(harness.Joao, "Anyone there?")
	ana.await(".toast", "João Lima: Anyone there?")
	ana.await(".toast", "1 chat went back to Waiting") // news does not take its place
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
