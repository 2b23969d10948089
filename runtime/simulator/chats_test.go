package simulator_test

import (
	"errors"
	"io"
	"testing"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"

	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

func TestGroupLife(t *testing.T) {
	c := paired(t)
	id := must(types.ParseJID(groupID))
	members := []simclient.Member{{Phone: shop}, {Phone: maria, Admin: "superadmin"}}
	check(c.Group(ctx, simclient.Group{ID: groupID, Name: "Família", Members: members, By: maria}))
	joined := next[*events.JoinedGroup](c)
	equal(t, "joined", [2]string{joined.Name, joined.OwnerPN.User}, [2]string{"Família", maria})

	change := func(g simclient.Group) *events.GroupInfo {
		g.ID = groupID
		check(c.Group(ctx, g))
		return next[*events.GroupInfo](c)
	}
	equal(t, "add", change(simclient.Group{Members: append(members, simclient.Member{Phone: joao})}).Join[0], c.lid(joao))
	equal(t, "promote", change(simclient.Group{Members: append(members, simclient.Member{Phone: joao, Admin: "admin"})}).Promote[0], c.lid(joao))
	equal(t, "demote", change(simclient.Group{Members: append(members, simclient.Member{Phone: joao})}).Demote[0], c.lid(joao))
	equal(t, "name", change(simclient.Group{Name: "Primos"}).Name.Name, "Primos")
	check(c.Group(ctx, simclient.Group{ID: groupID, Photo: []byte("jpeg")}))
	equal(t, "photo", next[*events.Picture](c).PictureID, must(c.GetProfilePictureInfo(ctx, id, nil)).ID)

	equal(t, "members", len(must(c.GetGroupInfo(ctx, id)).Participants), 3)
	equal(t, "list", must(c.GetJoinedGroups(ctx))[0].Name, "Primos")
	equal(t, "queries", c.state().Queries[simclient.QueryGroup], 1)

	for range 2 {
		got := c.receive(simclient.Message{Chat: groupID, Text: "in"})
		equal(t, "in", [3]string{got.Info.Chat.String(), got.Info.SenderAlt.User, got.Message.GetConversation()}, [3]string{groupID, maria, "in"})
		equal(t, "own", c.receive(simclient.Message{Chat: groupID, Text: "own", FromMe: true}).Info.IsFromMe, true)
		must(c.send(id, "out"))
		sent := c.lastSent()
		equal(t, "out", [3]string{sent.To, sent.Text, sent.Error}, [3]string{groupID, "out", ""})
	}

	check(c.Leave(ctx, simclient.Leave{ID: groupID, Member: shop, By: maria}))
	left := next[*events.GroupInfo](c)
	equal(t, "removed", [2]types.JID{left.Leave[0], *left.SenderPN}, [2]types.JID{c.lid(shop), user(maria)})
	_, err := c.GetGroupInfo(ctx, id)
	equal(t, "outside", errors.Is(err, whatsmeow.ErrNotInGroup), true)
	_, err = c.send(id, "x")
	equal(t, "refused", errors.Is(err, whatsmeow.ErrServerReturnedError), true)
	c.settle()
}

func TestStatusesAndBroadcastLists(t *testing.T) {
	c := paired(t)
	for _, chat := range []string{"status@broadcast", "1700000000@broadcast"} {
		for _, m := range []simclient.Message{{}, {Address: "phone"}, {FromMe: true}} {
			m.Chat, m.Text = chat, "all"
			got := c.receive(m)
			equal(t, "message", [2]string{got.Info.Chat.String(), got.Message.GetConversation()}, [2]string{chat, "all"})
			equal(t, "from me", got.Info.IsFromMe, m.FromMe)
		}
	}
	c.settle()
}

func TestChannel(t *testing.T) {
	c := paired(t)
	id := types.NewJID("120363000000000002", types.NewsletterServer)
	post := c.receive(simclient.Message{Chat: id.String(), Name: "News", Text: "post"})
	equal(t, "post", post.Message.GetConversation(), "post")
	equal(t, "name", must(c.GetNewsletterInfo(ctx, id)).ThreadMeta.Name.Text, "News")
	edit := c.receive(simclient.Message{Chat: id.String(), Text: "better", Edit: &simclient.Edit{ID: post.Info.ID}})
	equal(t, "edit", edit.Info.ServerID == post.Info.ServerID && !edit.NewsletterMeta.EditTS.IsZero(), true)
	equal(t, "delete", c.receive(simclient.Message{Chat: id.String(), Delete: post.Info.ID}).Info.Edit, types.EditAttributeAdminRevoke)
	image := c.receive(simclient.Message{Chat: id.String(), Media: &simclient.Media{Type: "image", Data: []byte("plain")}})
	equal(t, "media", string(must(c.Download(ctx, image.Message.ImageMessage))), "plain")

	must(c.send(id, "mine"))
	equal(t, "sent", [2]string{c.lastSent().To, c.lastSent().Text}, [2]string{id.String(), "mine"})
	c.settle()
}

func TestContacts(t *testing.T) {
	c := paired(t)
	set := func(contact simclient.Contact) {
		contact.Phone = maria
		must(c.Contact(ctx, contact))
	}
	set(simclient.Contact{HidePhone: new(true), BusinessName: "Doces"})
	got := c.receive(simclient.Message{Text: "x"})
	equal(t, "hidden phone", got.Info.SenderAlt, types.EmptyJID)
	equal(t, "business", got.Info.VerifiedName.Details.GetVerifiedName(), "Doces")
	set(simclient.Contact{Name: "Mari"})
	equal(t, "renamed", next[*events.PushName](c).NewPushName, "Mari")

	_, err := c.GetProfilePictureInfo(ctx, got.Info.Sender, nil)
	equal(t, "no photo", errors.Is(err, whatsmeow.ErrProfilePictureNotSet), true)
	set(simclient.Contact{Photo: []byte("jpeg")})
	id := next[*events.Picture](c).PictureID
	info := must(c.GetProfilePictureInfo(ctx, got.Info.Sender, nil))
	response := must(c.wire.Get(info.URL))
	defer response.Body.Close()
	equal(t, "photo", [2]string{info.ID, string(must(io.ReadAll(response.Body)))}, [2]string{id, "jpeg"})
	equal(t, "unchanged", must(c.GetProfilePictureInfo(ctx, user(maria), &whatsmeow.GetProfilePictureParams{ExistingID: id})), nil)
	set(simclient.Contact{Photo: []byte{}})
	equal(t, "removed", next[*events.Picture](c).Remove, true)
	set(simclient.Contact{HidePhoto: new(true)})
	_, err = c.GetProfilePictureInfo(ctx, got.Info.Sender, nil)
	equal(t, "hidden photo", errors.Is(err, whatsmeow.ErrProfilePictureUnauthorized), true)
	equal(t, "queries", c.state().Queries[simclient.QueryPicture], 4)

	must(c.Contact(ctx, simclient.Contact{Phone: "5544997075632", Exists: new(false)}))
	found := must(c.IsOnWhatsApp(ctx, []string{"+5544997075632", "+" + joao}))
	equal(t, "on WhatsApp", [2]bool{found[0].IsIn, found[1].IsIn}, [2]bool{false, true})
	equal(t, "registered", found[1].PhoneNumber, user(joao))
	_, err = c.send(user("5544997075632"), "x")
	equal(t, "send fails", err != nil && c.state().Sent == 0, true)
	c.settle()
}
