package operations

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/zapflow/zapflow/flows/phones"
	"github.com/zapflow/zapflow/runtime/core/chats"
	"github.com/zapflow/zapflow/runtime/core/journal"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
)

// erasureTimeout is how long a request waits for an erasure, which goes on by itself.
const erasureTimeout = 10 * time.Minute

type personRequest struct {
	Phone    string `path:"phone" doc:"A phone as people type it, or the id of a person."`
	Instance string `query:"instance" doc:"Only in this instance. Without it, in all that the token has."`
}

var peopleOperations = []*Operation{
	DeclareRaw(Spec{
		ID: "export-person", Route: "GET /v1/people/{phone}/export", Needs: CanRead, Gives: "application/zip",
		Summary: "Get a zip of all that is held about a person.",
	}, exportPerson),
	Declare(Spec{
		ID: "erase-person", Route: "DELETE /v1/people/{phone}", Needs: CanManage,
		Summary: "Erase all that is held about a person, and count it. An opt-out is still honoured.",
	}, erasePerson),
}

// personIn is a person's chat in one instance.
type personIn struct {
	*Instance
	key chats.Key
}

// find reads the phone as each of the caller's instances on this node would.
func (in *personRequest) find(c Caller) (found []personIn, _ error) {
	instances, err := c.Instances(in.Instance)
	if err != nil {
		return nil, err
	}
	unread := phones.Check(in.Phone)
	for _, each := range instances {
		chat, err := each.parts.Phones.Chat(in.Phone)
		if err == nil && chat.Type != sdk.ChatDirect {
			err = errors.New("this is not a person")
		}
		if err == nil {
			found = append(found, personIn{each, each.parts.Chats.Known(chat)})
		}
		unread = err
	}
	if len(found) == 0 && unread != nil {
		return nil, Invalid("phone", unread.Error())
	}
	return found, c.CheckPeers(in.Instance)
}

func erasePerson(ctx context.Context, c Caller, in *personRequest) (total chats.Erased, _ error) {
	people, err := in.find(c)
	if err != nil {
		return total, err
	}
	ctx, cancel := context.WithTimeout(ctx, erasureTimeout)
	defer cancel()
	counts, failures := make([]chats.Erased, len(people)), make([]error, len(people))
	var erasing sync.WaitGroup
	for i, person := range people { // at once, so that each has begun if the request ends early
		erasing.Go(func() { counts[i], failures[i] = person.parts.Forget(ctx, person.key) })
	}
	others, err := askPeers[chats.Erased](c, in.Instance)
	erasing.Wait()
	if err := errors.Join(append(failures, err)...); err != nil {
		return total, fmt.Errorf("the erasure has not ended, since something is %w; ask again: %v", ErrUnavailable, err) //nolint:errorlint // it must not be routed anew
	}
	for _, each := range append(counts, others...) {
		total.Add(each)
	}
	return total, nil
}

// Survey finds where the instance has something of a person. It reads every event before until.
func (in *Instance) Survey(ctx context.Context, key chats.Key, until store.Seq) (*chats.Erasure, error) {
	person := in.parts.Chats.ErasureOf(key, until)
	if profile, _ := in.parts.Directory.Contact(string(key)); profile.PhotoID != "" {
		person.Files[profile.PhotoID] = true
	}
	person.FirstEvent = until
	for entry := range in.parts.Journal.Entries(journal.Query{}) {
		person.FirstEvent = entry.Seq
		break
	}
	sources := []iter.Seq[journal.Entry]{in.parts.Conversations.Copies(0), in.parts.Journal.Entries(journal.Query{Before: until})}
	for _, entry := range Merged(sources, func(a, b journal.Entry) bool { return a.Seq < b.Seq }) {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		person.Note(entry.Seq, entry.Chat, entry.Event)
		if person.Own[entry.Seq] {
			in.parts.Engine.NoteAnswers(person, entry.Seq)
		}
	}
	return person, in.synced()
}
