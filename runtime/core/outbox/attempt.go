package outbox

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"strings"
	"time"

	"github.com/zapflow/zapflow/runtime/base/links"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/runtime/store"
	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/phone"
)

// errMoved ends an attempt that has nothing to report: its job is gone, or is now in another lane.
var errMoved = errors.New("the job has moved")

// errHeldBack ends an attempt at a job that may not leave yet.
var errHeldBack = errors.New("the job is held back")

// errPausing ends an attempt at a job whose pause is not over.
var errPausing = errors.New("the job pauses")

// errAwaitingReceipt ends an attempt at a job that may have left and cannot safely be sent again.
var errAwaitingReceipt = errors.New("the job waits for a receipt")

// try does all of an attempt that may wait for the network, outside the Tx.
func (b *Box) try(ctx context.Context, a *attempt) (err error) {
	defer func() {
		// One message must not keep its instance in a crash loop.
		if cause := recover(); cause != nil {
			b.options.Log.Error("a send panicked", "cause", cause, "stack", string(debug.Stack()))
			err = provider.Fail(provider.InvalidMessage, "the message could not be built: %v", cause)
		}
	}()
	held := false
	j, err := b.check(a, func(_ *store.Tx, j *job) bool {
		a.id, a.wasTried = j.ID, j.Tried
		held = b.holdBack != nil && !j.Tried && b.holdBack(j.Flow, store.Seq(j.Run))
		j.Paced = j.Paced || a.paced
		return a.paced
	})
	if err != nil {
		return err
	}
	if held {
		return errHeldBack
	}
	if j.Pause > 0 && !b.options.NoPauses && (j.PauseEnds.IsZero() || b.pauseLeft(j) > 0) {
		return errPausing
	}
	if a.wasTried && !b.mayResend(j) {
		return errAwaitingReceipt
	}
	chat, err := b.recipient(ctx, j)
	if err != nil {
		return err
	}
	if b.options.Chats.Current(j.Chat) != a.chat {
		return errMoved // the other lane may hold older jobs, or an opt-out
	}
	shape, err := b.shape(ctx, j, chat)
	if err != nil {
		return err
	}
	files, err := b.prepareFiles(ctx, j, new(j.leaving(shape)), chat)
	if err != nil {
		return err
	}
	if err := b.preview(ctx, a, j); err != nil {
		return err
	}
	if err := b.awaitTurn(ctx, j, chat); err != nil {
		return err
	}
	parcel, err := b.commit(ctx, a, j, chat, shape, files)
	if err != nil {
		return err
	}
	return b.send(ctx, a, j, parcel)
}

func (b *Box) send(ctx context.Context, a *attempt, j *job, parcel *provider.Parcel) (err error) {
	once := !b.mayResend(j)
	if once {
		if err := b.db.Barrier().Wait(); err != nil { // a crash must not forget that it may have left
			return err
		}
	}
	a.accepted, err = b.provider.Send(ctx, parcel)
	if !a.accepted.At.IsZero() {
		a.clockAhead = new(max(b.db.Clock.Now().Sub(a.accepted.At), 0))
	}
	_, refused := errors.AsType[*provider.Failure](err)
	if once && err != nil && !refused && !errors.Is(err, provider.ErrOffline) {
		return errAwaitingReceipt
	}
	return err
}

// pauseLeft is none when the clock has been set back since the pause began.
func (b *Box) pauseLeft(j *job) time.Duration {
	if left := j.PauseEnds.Sub(b.db.Clock.Now()); left <= j.Pause {
		return left
	}
	return 0
}

// mayResend reports whether sending a job twice does no harm. Doing an action twice never does.
func (b *Box) mayResend(j *job) bool {
	return j.Action != "" || b.provider.Capabilities().SafeToResend && !j.Once // the provider may have changed since
}

// check returns an attempt's job if it is still to be sent, and stores it if change says so.
func (b *Box) check(a *attempt, change func(*store.Tx, *job) bool) (j *job, err error) {
	err = errMoved
	b.db.Update(func(tx *store.Tx) {
		j = b.job(a.seq)
		if j == nil {
			return
		}
		if failure := b.reasonToFail(j); failure != nil {
			err = failure
			return
		}
		err = nil
		changed := change(tx, j)
		if changed {
			b.putJob(tx, j)
		}
	})
	return j, cmp.Or(b.db.Err(), err)
}

// commit passes the point after which a job can no longer be changed or called off.
func (b *Box) commit(ctx context.Context, a *attempt, j *job, chat *sdk.Chat, shape *provider.Shape, files []provider.File) (*provider.Parcel, error) {
	target, err := b.target(j, chat)
	if err != nil {
		return nil, err
	}
	people, err := b.lookUpPeople(ctx, j, target)
	if err != nil {
		return nil, err
	}
	if j.Action == "" && chat.Type == sdk.ChatGroup {
		_, _ = b.options.Directory.Group(ctx, chat.ID) // learns it for message.sent; if that fails, so does the send, which says why
	}
	if b.published.Load().Paused { // by a ban that came during an upload
		return nil, provider.ErrOffline
	}
	j, err = b.check(a, func(tx *store.Tx, j *job) bool {
		if j.Action == "" && !a.wasTried { // in the Tx that sets Tried, so that no crash parts them
			for _, react := range b.onDeparture {
				react(tx, j.ID, tx.Clock.Now().Add(-b.clockAhead))
			}
		}
		j.Once = !b.provider.Capabilities().SafeToResend
		j.Tried, j.Media, j.Shown = true, nil, nil
		b.applyForms(people, &j.Content)
		if shape != nil {
			j.Shown = shape.Shown
		}
		if content := j.leaving(shape); len(files) > 0 && len(content.Carousel) == 0 {
			j.Media = mediaOf(files[0], Attachments(&content)[0].Type)
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	parcel := &provider.Parcel{ID: j.ID, Chat: chat, Action: j.Action, Content: j.leaving(shape), Mentions: j.Content.Mentions, Target: target, Forwarded: j.Forward != nil}
	if shape != nil {
		parcel.Prepared = shape.Prepared
	}
	if p := j.Preview; p != nil && p.Title != "" && strings.Contains(j.Content.Text, p.Link) { // it may have been edited out
		parcel.Preview = p
	}
	if len(files) > 0 {
		parcel.Files = map[*sdk.Attachment]provider.File{}
		for i, attachment := range Attachments(&parcel.Content) {
			parcel.Files[attachment] = files[i]
		}
	}
	if j.Action == "" {
		sent := sentEvent(j, new(*chat))
		b.annotate(parcel, sent.Message)
		b.db.Update(func(tx *store.Tx) {
			b.options.Directory.Describe(tx, sent)
			b.options.Directory.CompleteQuote(tx, sent)
			a.sent = sent
		})
	}
	return parcel, nil
}

// annotate adds to a message.sent what received messages have too.
func (b *Box) annotate(parcel *provider.Parcel, sent *sdk.Message) {
	if annotator, annotates := b.provider.(provider.Annotator); annotates {
		annotator.Annotate(parcel, sent)
	} else {
		sent.Links = links.Find(sent.Text)
	}
}

func mentionsIn(content sdk.Content) (ids []string) {
	for _, mention := range content.Mentions {
		if person, err := phone.Chat(mention); err == nil {
			ids = append(ids, person.ID)
		}
	}
	return ids
}

// target finds the message that a job refers to, if it refers to one.
func (b *Box) target(j *job, chat *sdk.Chat) (*provider.Target, error) {
	id, needed := cmp.Or(j.Target, j.Content.QuotedID), j.Action != ""
	if j.Content.Reaction != nil {
		id, needed = j.Content.Reaction.MessageID, true
	}
	if id == "" || j.Action == sdk.ActionTyping {
		return nil, nil
	}
	// One that was never seen can still be named where only one person can have written it.
	target := &provider.Target{ID: id, FromMe: j.Action == sdk.ActionEdit || j.Action == sdk.ActionDelete}
	key := b.options.Chats.Current(j.Chat)
	for _, ref := range b.options.Journal.Refs(id) {
		if ref.Chat != key {
			continue
		}
		target.FromMe, target.Author = ref.FromMe, b.options.Chats.Describe(ref.Sender)
		if entry, kept := b.options.Journal.At(ref.Seq); kept {
			target.Message = entry.Event.Message
		}
		break
	}
	if chat.Type == sdk.ChatDirect && !target.FromMe {
		target.Author = chat
	}
	othersChat := chat.Type == sdk.ChatDirect || j.Action == sdk.ActionEdit
	own, _ := b.status(id)
	target.ProviderID = own.ProviderID
	switch {
	case own.Status == sdk.StatusFailed:
		return nil, provider.Fail(provider.InvalidMessage, "message %s, which it refers to, was never sent", id)
	case chat.Type == sdk.ChatNewsletter || target.FromMe:
	case (j.Action == sdk.ActionEdit || j.Action == sdk.ActionDelete) && othersChat:
		return nil, provider.Fail(provider.InvalidMessage, "message %s was written by someone else", id)
	case target.Author == nil && needed:
		return nil, provider.Fail(provider.InvalidMessage, "message %s is not known in this chat", id)
	}
	return target, nil
}
