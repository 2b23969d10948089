package operations

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/conversations"
	"github.com/zapflow/zapflow/runtime/core/engine/trace"
	"github.com/zapflow/zapflow/runtime/core/media"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// exportedPerson is person.json.
type exportedPerson struct {
	Contact sdk.Profile `json:"contact"`
	Chat    ChatState   `json:"chat"`
	// MissingFiles says why each file that the zip lacks could not be had.
	MissingFiles map[string]string `json:"missing_files,omitempty"`
}

func exportPerson(ctx context.Context, c Caller, in *personRequest) (*huma.StreamResponse, error) {
	people, err := in.find(c)
	if err != nil {
		return nil, err
	}
	surveys := make([]*chats.Erasure, len(people))
	for i, person := range people {
		surveys[i], err = person.Survey(ctx, person.key, person.parts.Latest()+1)
		if err != nil {
			return nil, err
		}
	}
	others, err := c.AskPeers(in.Instance)
	if err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(response huma.Context) {
		response.SetHeader("Content-Type", "application/zip")
		response.SetHeader("Content-Disposition", `attachment; filename="person.zip"`)
		response.SetHeader("Cache-Control", "no-store")
		archive := zip.NewWriter(response.BodyWriter())
		err := copyArchives(archive, others)
		for i := 0; err == nil && i < len(people); i++ {
			err = export{c, people[i].Instance, surveys[i], archive}.write(response.Context())
		}
		if err == nil {
			err = archive.Close()
		}
		if err != nil {
			panic(http.ErrAbortHandler) // so that the reader does not take what it has for the whole
		}
	}}, nil
}

func copyArchives(to *zip.Writer, archives [][]byte) error {
	for _, data := range archives {
		from, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		for i := 0; err == nil && i < len(from.File); i++ {
			err = to.Copy(from.File[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// export writes one instance's folder of a zip.
type export struct {
	caller  Caller
	in      *Instance
	person  *chats.Erasure
	archive *zip.Writer
}

func (e export) write(ctx context.Context) error {
	parts, key := e.in.parts, e.person.Key
	var about exportedPerson
	about.Contact, _ = parts.Directory.Contact(string(key))
	parts.DB.Update(func(tx *store.Tx) { about.Chat = describeChat(e.caller, tx, e.in, key) })
	about.Chat.Notes = parts.Inbox.NotesAbout(e.person)

	messages := slices.AppendSeq([]conversations.ChatMessage{}, e.in.conversation(key, 0, 0))
	events := []*sdk.Event{}
	for _, seq := range slices.Backward(e.person.NewestFirst()) {
		if message, found := parts.Conversations.At(seq); found && message.Key != key {
			messages = append(messages, message)
		}
		if entry, found := parts.Journal.At(seq); found {
			if entry.Event.Chat != nil {
				entry.Event.Chat.Members = nil
			}
			events = append(events, show(e.caller, e.in, entry.Event))
		}
	}
	slices.SortFunc(messages, func(a, b conversations.ChatMessage) int { return cmp.Compare(a.Place, b.Place) })
	runs := []trace.Run{}
	for listed := range parts.Engine.Traces.Of(e.person) {
		if run, found := parts.Engine.Run(listed.ID); found {
			runs = append(runs, run)
		}
	}
	deliveries := []InstanceDelivery{}
	for found := range parts.Deliveries.Of(e.person) {
		deliveries = append(deliveries, showDelivery(e.caller, e.in, found))
	}
	var err error
	about.MissingFiles, err = e.writeFiles(ctx)
	return errors.Join(err, e.writeJSON("person.json", about), e.writeJSON("messages.json", messages), e.writeJSON("events.json", events),
		e.writeJSON("runs.json", runs), e.writeJSON("deliveries.json", deliveries), e.writeJSON("campaigns.json", parts.Campaigns.Of(e.person)), parts.DB.Err())
}

func (e export) create(name string) (io.Writer, error) {
	return e.archive.CreateHeader(&zip.FileHeader{Name: path.Join(e.in.Name(), name), Method: zip.Deflate, Modified: time.Now()})
}

func (e export) writeJSON(name string, value any) error {
	file, err := e.create(name)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(file)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// writeFiles names each by its id, since a sender chooses its name.
func (e export) writeFiles(ctx context.Context) (missing map[string]string, _ error) {
	missing = map[string]string{}
	ids := maps.Clone(e.person.Files)
	for _, message := range slices.Concat(slices.Collect(maps.Values(e.person.Messages))...) {
		if message.FromMe && message.Media != nil && message.Media.ID != "" {
			ids[message.Media.ID] = true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(ids)) {
		file, err := e.in.parts.Media.Open(ctx, id)
		if err != nil {
			missing[id] = err.Error()
			continue
		}
		if err := errors.Join(e.writeFile(file), file.Close()); err != nil {
			return missing, err
		}
	}
	return missing, nil
}

func (e export) writeFile(file *media.File) error {
	name := file.ID
	if endings, _ := mime.ExtensionsByType(file.MimeType); len(endings) > 0 {
		_, subtype, _ := strings.Cut(file.MimeType, "/")
		name += endings[max(slices.Index(endings, "."+subtype), 0)]
	}
	to, err := e.create(path.Join("media", name))
	if err == nil {
		_, err = io.Copy(to, file)
	}
	return err
}
