package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zapflow/zapflow/e2e/harness"
	"github.com/zapflow/zapflow/plugins/builtin/openaitest"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

func TestAgencyExampleKeepsEachClientToItsOwnKeysKnowledgeAndAgenda(t *testing.T) {
	t.Parallel()
	openAI, _ := newOpenAI(t)
	bookings := make(chan string, 3)
	agenda := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		bookings <- r.URL.Path + " " + r.Header.Get("Authorization")
		w.WriteHeader(http.StatusCreated)
	}))
	defer agenda.Close()
	example := filepath.Join(harness.Root(), "examples", "agency")
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(example, name))
		harness.Must(t, err)
		return string(content)
	}
	s := harness.NewService(t, harness.NewSim(t), read("flows.yaml"))
	s.WriteFile("clients.yaml", strings.ReplaceAll(read("clients.yaml"), "https://agenda.example", agenda.URL))
	harness.Must(t, os.CopyFS(filepath.Join(s.Dir, "knowledge"), os.DirFS(filepath.Join(example, "knowledge"))))
	s.Env = append(s.Env, "OPENAI_BASE_URL="+openAI.URL+"/v1")
	clients := []struct{ name, question, fact string }{
		{"bakery", "Qual é a taxa de entrega?", "R$ 8,00"}, {"clinic", "¿Qué precio tiene la limpieza?", "650 pesos"}, {"gym", "What does membership cost?", "35 pounds"},
	}
	for _, client := range clients {
		prefix := strings.ToUpper(client.name)
		s.Env = append(s.Env, prefix+"_OPENAI="+openaitest.Key+"-"+client.name, prefix+"_AGENDA=agenda-key-of-"+client.name)
	}
	s.Start()

	for i, client := range clients {
		phone := fmt.Sprint("551197777000", i)
		s.Pair(client.name, phone)
		openAI.Script(openaitest.Answer{Calls: []openaitest.Call{{Name: "book", Arguments: `{"at": "2027-01-31 14:30"}`}}}, openaitest.Answer{Text: "Booked."})
		s.Sim.Write(simclient.Message{
			Account: phone, From: harness.Maria, Text: client.question, Media: &simclient.Media{Type: "document", FileName: "bill.pdf", Data: []byte("%PDF-1.7 a bill")},
		})
		equal(t, "the reply", sentTexts(s.Sim.AwaitSent(phone, 1)), "Booked.")
		equal(t, "the booking", []string{<-bookings}, "/"+client.name+"/bookings Bearer agenda-key-of-"+client.name)
		equal(t, "the keys", openAI.Keys()[2*i:], openaitest.Key+"-"+client.name, openaitest.Key+"-"+client.name)
		prompt := string(openAI.Requests()[2*i])
		if !strings.Contains(prompt, "JVBERi0xLjcgYSBiaWxs") {
			t.Errorf("%s's model did not get the PDF: %s", client.name, prompt)
		}
		for _, other := range clients {
			if strings.Contains(prompt, other.fact) != (other == client) {
				t.Errorf("%s's prompt is wrong about %q: %s", client.name, other.fact, prompt)
			}
		}
	}
}
