package simulator

import (
	"go.mau.fi/whatsmeow/appstate"
	"go.mau.fi/whatsmeow/proto/waSyncAction"
	"go.mau.fi/whatsmeow/types"

	"github.com/zapflow/zapflow/runtime/simulator/internal/appsync"
	"github.com/zapflow/zapflow/runtime/simulator/internal/signal"
	"github.com/zapflow/zapflow/runtime/simulator/internal/wire"
)

// syncSetting has the phone tell the client of a change. The first one brings the key, and with it a full sync.
func (s *Server) syncSetting(d *device, change appstate.PatchInfo) error {
	first := d.appState == nil
	if first {
		d.appState = appsync.New()
	}
	version, err := d.appState.Append(change)
	if err != nil {
		return err
	}
	if !first {
		d.deliver(s.notification("server_sync", types.ServerJID, wire.El("collection", wire.Attrs{"name": string(change.Type), "version": version})))
		return nil
	}
	enc, err := d.peer(endpoint{d.account.person, 0}).Encrypt(signal.Pad(wire.Proto(d.appState.KeyShare())))
	if err == nil {
		d.deliver(wire.El("message", wire.Attrs{"from": d.account.lid, "id": newMessageID(), "t": now(), "type": "text", "category": "peer"}, enc))
	}
	return err
}

func addressBookEntry(p *person, name string) appstate.PatchInfo {
	return appstate.PatchInfo{Type: appstate.WAPatchCriticalUnblockLow, Mutations: []appstate.MutationInfo{{
		Index: []string{appstate.IndexContact, p.phone.String()}, Version: 2,
		Value: &waSyncAction.SyncActionValue{ContactAction: &waSyncAction.ContactAction{FullName: &name, LidJID: new(p.lid.String())}},
	}}}
}

func (d *device) answerAppState(iq wire.Node) wire.Node {
	query := iq.GetChildByTag("sync", "collection")
	name := wire.Attr(query, "name")
	var patches []wire.Node
	if d.appState != nil {
		patches = d.appState.Since(name, query.AttrGetter().OptionalInt("version"))
	}
	return result(iq, wire.El("sync", nil, wire.El("collection", wire.Attrs{"name": name}, wire.El("patches", nil, patches...))))
}
