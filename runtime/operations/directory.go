package operations

import (
	"cmp"
	"context"
	"fmt"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/zapflow/zapflow/runtime/core/media"
	"github.com/zapflow/zapflow/runtime/providers/provider"
	"github.com/zapflow/zapflow/sdk"
)

type directoryRequest struct {
	OfInstance
	Paged
}

type contactRequest struct {
	Phone string `path:"phone" doc:"A phone as people type it, or a person's id."`
	OfInstance
}

type contactLookup struct {
	sdk.Profile
	OnWhatsApp bool `json:"on_whatsapp" doc:"The number has an account. id and phone are then as it is registered."`
}

// directoryOperations is about what WhatsApp has: groups, contacts, templates and files.
var directoryOperations = []*Operation{
	Declare(Spec{ID: "list-groups", Route: "GET /v1/groups", Summary: "List the groups that the number is in.", Needs: CanRead, Or: CanManage},
		func(ctx context.Context, c Caller, in *directoryRequest) (Page[sdk.Chat], error) {
			return askWhatsApp(ctx, c, in.Instance, func(ctx context.Context, open *Instance) (Page[sdk.Chat], error) {
				groups, err := open.parts.Directory.Groups(ctx)
				return SortedByName(in.Paged, groups, func(group sdk.Chat) string { return group.ID }), err
			})
		}),
	Declare(Spec{ID: "get-group", Route: "GET /v1/groups/{id}", Summary: "Get a group with its members and settings.", Needs: CanRead, Or: CanManage},
		func(ctx context.Context, c Caller, in *pathRequest) (Group, error) {
			return askWhatsApp(ctx, c, in.Instance, func(ctx context.Context, open *Instance) (Group, error) {
				return describeGroup(ctx, open.parts, groupID(in.ID))
			})
		}),
	Declare(Spec{ID: "list-contacts", Route: "GET /v1/contacts", Summary: "List the people that the number knows.", Needs: CanRead},
		func(ctx context.Context, c Caller, in *directoryRequest) (Page[sdk.Profile], error) {
			return askWhatsApp(ctx, c, in.Instance, func(_ context.Context, open *Instance) (Page[sdk.Profile], error) {
				return byName(in.Paged, open.parts.Directory.Contacts(in.Cursor), func(person sdk.Profile) string { return person.ID }), nil
			})
		}),
	Declare(Spec{ID: "get-contact", Route: "GET /v1/contacts/{phone}", Summary: "Is this number on WhatsApp, and who is it?", Needs: CanRead},
		func(ctx context.Context, c Caller, in *contactRequest) (contactLookup, error) {
			return askWhatsApp(ctx, c, in.Instance, func(ctx context.Context, open *Instance) (contactLookup, error) {
				return lookUpContact(ctx, open, in.Phone)
			})
		}),
	Declare(Spec{ID: "list-templates", Route: "GET /v1/templates", Summary: "List the templates of a number on the Cloud API.", Needs: CanRead, Inbox: true},
		func(ctx context.Context, c Caller, in *directoryRequest) (Page[provider.ListedTemplate], error) {
			return askWhatsApp(ctx, c, in.Instance, func(ctx context.Context, open *Instance) (none Page[provider.ListedTemplate], _ error) {
				lister, err := provider.As[provider.TemplateLister](open.parts.Provider)
				if err != nil {
					return none, fmt.Errorf("%w: only the Cloud API has templates", err)
				}
				templates, err := lister.Templates(ctx)
				return SortedByName(in.Paged, templates, func(t provider.ListedTemplate) string { return t.Name + " " + t.Language }), err
			})
		}),
	DeclareRaw(Spec{
		ID: "get-media", Route: "GET /v1/media/{id}", Needs: CanRead, Inbox: true, Gives: "*/*",
		Summary: "Get a file by its id or its message's, waiting for a download that is under way. It serves ranges.",
	}, serveMedia),
}

func lookUpContact(ctx context.Context, in *Instance, typed string) (contactLookup, error) {
	chat, err := in.parts.Phones.Chat(typed)
	if err != nil {
		return contactLookup{}, Invalid("phone", err.Error())
	}
	if profile, known := in.parts.Directory.Contact(chat.ID); chat.Phone == "" {
		if !known {
			return contactLookup{}, NotFound("contact", typed)
		}
		return contactLookup{profile, true}, nil
	}
	registered, exists, err := in.parts.Outbox.LookUp(ctx, chat.Phone)
	if exists {
		chat = registered
	}
	profile, known := in.parts.Directory.Contact(chat.ID)
	if _, checks := in.parts.Provider.(provider.NumberChecker); !checks && !known && chat.LID == "" {
		return contactLookup{}, fmt.Errorf("%w: it cannot ask who is on WhatsApp", provider.ErrUnsupported)
	}
	profile.ID, profile.Phone, profile.LID = chat.ID, chat.Phone, cmp.Or(chat.LID, profile.LID)
	return contactLookup{profile, exists}, err
}

func serveMedia(ctx context.Context, c Caller, in *ByID) (*huma.StreamResponse, error) {
	open, id, err := find(c, in.Instance, "file", in.ID, func(each *Instance) (string, bool) { return each.parts.Media.Find(in.ID) })
	if err != nil {
		return nil, err
	}
	file, err := open.parts.Media.Open(ctx, id)
	if err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		defer file.Close()
		request, writer := humago.Unwrap(ctx)
		media.Serve(writer, request, file)
	}}, nil
}
