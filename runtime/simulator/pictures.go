package simulator

import (
	"bytes"
	"net/http"

	"go.mau.fi/whatsmeow/types"

	"github.com/zapflow/zapflow/runtime/simulator/internal/wire"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

// photo is the picture of a person or a group.
type photo struct {
	id     string // changes with the data; empty when there is none
	data   []byte
	hidden bool
}

func (p photo) visibleID() string {
	if p.hidden {
		return ""
	}
	return p.id
}

// updatePhoto sets data that was given, and reports whether that changed the photo.
func (s *Server) updatePhoto(p *photo, data []byte) bool {
	if data == nil || bytes.Equal(data, p.data) {
		return false
	}
	p.id, p.data = "", data
	if len(data) > 0 {
		p.id = s.nextID()
	}
	return true
}

func (s *Server) photoOf(owner types.JID) photo {
	if g := s.groups[owner]; g != nil {
		return g.photo
	}
	if p := s.personAt(owner); p != nil {
		return p.photo
	}
	return photo{}
}

func (s *Server) pictureNotice(owner types.JID, p photo, by *person) wire.Node {
	change := wire.El("set", wire.Attrs{"jid": owner, "id": p.visibleID()})
	if p.visibleID() == "" {
		change.Tag = "delete"
	}
	if by != nil {
		change.Attrs["author"] = by.lid
	}
	return s.notification("picture", owner, change)
}

func (s *Server) answerPicture(a *account, iq wire.Node) wire.Node {
	a.queries[simclient.QueryPicture]++
	owner, query := wire.JID(iq, "target"), iq.GetChildByTag("picture")
	if p := s.personAt(owner); p != nil {
		a.knows[p] = true
	}
	p := s.photoOf(owner)
	switch {
	case p.hidden:
		return iqError(iq, http.StatusUnauthorized)
	case p.id == "":
		return iqError(iq, http.StatusNotFound)
	case p.id == wire.Attr(query, "id"):
		return result(iq)
	}
	path := a.directPath("/pictures/" + owner.String() + "/" + p.id)
	return result(iq, wire.El("picture", wire.Attrs{"id": p.id, "type": wire.Attr(query, "type"), "url": mediaURL(path), "direct_path": path}))
}

func (s *Server) servePicture(w http.ResponseWriter, r *http.Request) {
	s.countTransfer(r, simclient.QueryPictureDownload)
	owner, _ := types.ParseJID(r.PathValue("owner")) // a bad address has no photo
	p := locked(s, func() photo { return s.photoOf(owner) })
	if p.visibleID() != r.PathValue("id") {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "image/jpeg")
	_, _ = w.Write(p.data)
}
