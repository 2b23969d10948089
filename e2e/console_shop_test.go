package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

func TestAShopsChatReadsWellInPortuguese(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), harness.Paired(t, deskFlows)
	for _, message := range []simclient.Message{
		{Message: json.RawMessage(`{"orderMessage": {"orderID": "7781", "itemCount": 3, "totalAmount1000": 45900, "totalCurrencyCode": "BRL", "message": "Sem cebola"}}`)},
		{Message: json.RawMessage(`{"productMessage": {"body": "Tem?", "product": {"title": "Centeio", "priceAmount1000": 9000, "currencyCode": "reais"}}}`)},
		{Media: &simclient.Media{Type: "video", MimeType: "video/mp4", Data: mediaSample(t, "clip.mp4")}},
		{Media: &simclient.Media{Type: "image", MimeType: "image/jpeg", Data: mediaSample(t, "red.jpg"), Lost: true}},
		{Text: "Vi em www.loja.example/bolo."},
	} {
		message.From, message.Name = harness.Maria, "Maria"
		s.Sim.Write(message)
	}
	s.Sim.Says(harness.Joao, "a person, please")
	b.signIn(s.URL, newApp(s, "ana", "shop", "inbox"))
	b.choose(".language", "pt")
	b.await(".sidebar .unread", "1")
	if evaluate[bool](b, `(a => a.scrollWidth > a.clientWidth)(document.querySelector(".sidebar nav a"))`) {
		t.Error("the unread count is outside the menu")
	}
	b.do(chromedp.EmulateViewport(1280, 1200))
	b.press("input[name=q]", "", "centeio")
	b.await("a.chat", "Produto: Tem?")
	b.open("#/inbox?q=7781")
	b.click("a.chat", "Pedido")
	b.await(".inset", "R$")
	b.await(".inset", "reais 9,00")
	b.await(`a[href="https://www.loja.example/bolo"]`, "")
	b.await(".media", "O arquivo não está mais disponível")
	if page := evaluate[string](b, `document.querySelector(".history").innerText`); strings.Count(page, "Sem cebola") != 1 {
		t.Errorf("the order's note is not there once:\n%s", page)
	}
	b.shoot("inbox-shop-tall")
	b.look("inbox-shop")
}

func TestTheComposerSendsNoShortcutAndLosesNoFile(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), harness.Paired(t, justShop)
	s.Sim.Write(simclient.Message{From: harness.Maria, Name: "Maria", Text: "Hi"})
	s.Call("POST /v1/answers", `{"name": "pix", "text": "Our key is 123."}`).Want(http.StatusOK)
	b.signIn(s.URL, newApp(s, "ana", "shop", "inbox"))
	b.click("a.chat", "Maria")
	b.press("textarea", "", "/pixx")
	harness.Eventually(t, "the typo to be named", func() bool {
		evaluate[bool](b, `document.querySelector("textarea").dispatchEvent(new KeyboardEvent("keydown", {key: "Enter"}))`)
		return b.has(".reply .notice", "No saved answer matches /pixx")
	})
	b.press("textarea", "", "\b")
	b.await(".offered", "Our key")
	b.press("textarea", "", "\r")
	b.gone(".offered", "")
	s.WriteFile("IMG_1.jpg", "\x00\x00\x00\x18ftypheic")
	b.do(chromedp.SetUploadFiles(chromedp.CSS(".tools input"), []string{filepath.Join(s.Dir, "IMG_1.jpg")}))
	b.await(".attached", "IMG_1.jpg")
	b.press("textarea", "", "\r")
	sent := harness.Document(s.Sim.AwaitSent(harness.Shop, 1)[0].Message)
	equal(t, "the first to arrive", []string{sent.Text("documentMessage.fileName"), sent.Text("documentMessage.caption")}, "IMG_1.jpg", "Our key is 123.")
}

func TestAnOlderMessageLosesItsTextWhenItIsDeleted(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), harness.Paired(t, justShop)
	messages := []simclient.Message{{From: harness.Maria, Name: "Maria", ID: "A1", Text: "my card is 4111"}}
	for n := range 60 {
		messages = append(messages, simclient.Message{From: harness.Maria, Name: "Maria", Text: fmt.Sprint("filler ", n)})
	}
	s.Sim.Write(messages...)
	b.signIn(s.URL, newApp(s, "ana", "shop", "inbox"))
	b.click("a.chat", "filler 59")
	b.click("button", "Older messages")
	b.await(".said", "my card")
	s.Sim.Write(simclient.Message{From: harness.Maria, Delete: "A1"})
	b.gone(".said", "my card")
}
