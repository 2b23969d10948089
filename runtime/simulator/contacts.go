package simulator

import (
	"errors"
	"slices"

	"go.mau.fi/whatsmeow/appstate"

	"github.com/zapflow/zapflow/runtime/simulator/internal/wire"
	"github.com/zapflow/zapflow/runtime/simulator/simclient"
)

func (s *Server) postContact(request simclient.Contact) (object, error) {
	p, err := s.parsePerson("phone", request.Phone)
	if err != nil {
		return nil, err
	}
	if slices.Contains(request.Devices, 0) {
		return nil, errors.New("devices: 0 is the phone, which every person has")
	}
	s.cloud.Contact(request)
	if request.Devices != nil {
		p.companions = request.Devices
	}
	if request.Exists != nil {
		p.absent = !*request.Exists
	}
	update(&p.hidePhone, request.HidePhone)
	update(&p.refusesGroups, request.RefusesGroups)
	update(&p.blocks, request.Blocks)
	update(&p.noStatus, request.NoStatus)
	renamed := updateText(&p.name, request.Name)
	renamed = updateText(&p.businessName, request.BusinessName) || renamed
	newPhoto := s.updatePhoto(&p.photo, request.Photo) && !p.photo.hidden
	newPhoto = update(&p.photo.hidden, request.HidePhoto) || newPhoto
	for _, a := range s.accounts {
		if a.device == nil {
			continue
		}
		if request.SavedName != "" && a.person != p {
			a.knows[p] = true
			err = errors.Join(err, s.syncSetting(a.device, addressBookEntry(p, request.SavedName)))
		}
		if renamed && a.person == p {
			err = errors.Join(err, s.syncSetting(a.device, appstate.BuildSettingPushName(p.name)))
		}
		if !a.knows[p] {
			continue
		}
		if request.Devices != nil && !a.faults.missDevices {
			a.device.deliver(s.notification("devices", p.lid, wire.El("update", nil)))
		}
		if newPhoto {
			a.device.deliver(s.pictureNotice(p.lid, p.photo, nil))
		}
		if renamed && a.person != p {
			// Names travel only on message stanzas. One with no content carries them and raises no message.
			attrs := wire.Attrs{"id": newMessageID(), "t": now(), "type": "text", "notify": p.name}
			a.device.deliver(wire.El("message", p.identify(attrs, "from", "sender", byLID, 0), p.verifiedName()...))
		}
	}
	return object{"lid": p.lid.String()}, err
}
