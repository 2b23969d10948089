package operations

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/zapflow/zapflow/flows/document"
	"github.com/zapflow/zapflow/runtime/core/knowledge"
	"github.com/zapflow/zapflow/sdk"
)

// OfKnowledge is a route's {knowledge}.
type OfKnowledge struct {
	OfInstance
	Knowledge string `path:"knowledge" maxLength:"64" doc:"A name under knowledge in the flows file."`
}

// KnowledgeFile is a file of it.
type KnowledgeFile struct {
	OfKnowledge
	File string `path:"file" maxLength:"255" doc:"The file's name, with its ending."`
}

type knowledgeUpload struct {
	KnowledgeFile
	RawBody []byte
}

type knowledgeSearch struct {
	OfKnowledge
	Query string `query:"q" required:"true" maxLength:"4000" doc:"A question, or some words."`
	Limit int    `query:"limit" default:"5" minimum:"1" maximum:"50"`
}

type knowledgeList struct {
	Items []knowledge.Contents `json:"items"`
}

var knowledgeOperations = []*Operation{
	Declare(Spec{ID: "list-knowledge", Route: "GET /v1/knowledge", Needs: CanRead, Summary: "List the files that an instance answers from, and why any could not be read."},
		func(ctx context.Context, c Caller, in *OfInstance) (knowledgeList, error) {
			list := knowledgeList{Items: []knowledge.Contents{}}
			open, err := c.Instance(in.Instance)
			if err != nil {
				return list, err
			}
			for _, name := range open.parts.Config().Knowledge() {
				list.Items = append(list.Items, open.parts.Knowledge.Contents(ctx, name))
			}
			return list, open.synced()
		}),
	Declare(Spec{ID: "search-knowledge", Route: "GET /v1/knowledge/{knowledge}/passages", Needs: CanRead, Summary: "Find passages in an instance's knowledge, by keywords."},
		func(ctx context.Context, c Caller, in *knowledgeSearch) (sdk.Found, error) {
			open, err := in.open(c)
			if err != nil {
				return sdk.Found{}, err
			}
			found, err := open.parts.Knowledge.Lookup(ctx, sdk.Lookup{In: in.Knowledge, Query: in.Query, Limit: in.Limit})
			if err != nil {
				err = Invalid("knowledge", err.Error())
			}
			return found, cmp.Or(open.synced(), err)
		}),
	Declare(Spec{
		ID: "put-knowledge-file", Route: "PUT /v1/knowledge/{knowledge}/files/{file}", Needs: CanManage, MaxBody: document.LargestFile + 1,
		Summary: "Give an instance a file of its own, which is the body. While it has any, they take the place of the folder.",
	}, func(ctx context.Context, c Caller, in *knowledgeUpload) (knowledge.File, error) {
		open, err := in.open(c)
		if err == nil {
			err = open.parts.Writable()
		}
		if err != nil {
			return knowledge.File{}, err
		}
		file, err := open.parts.Knowledge.Put(ctx, in.Knowledge, in.File, in.RawBody)
		if err != nil {
			err = Invalid("file", fmt.Sprintf("%s could not be read: %v", in.File, err))
		}
		return file, cmp.Or(open.synced(), err)
	}),
	DeclareRaw(Spec{
		ID: "delete-knowledge-file", Route: "DELETE /v1/knowledge/{knowledge}/files/{file}", Needs: CanManage, Status: http.StatusNoContent,
		Summary: "Delete one of an instance's own files.",
	}, func(_ context.Context, c Caller, in *KnowledgeFile) (*Empty, error) {
		open, err := c.Instance(in.Instance) // whether or not the flows file still has the name
		if err != nil {
			return nil, err
		}
		found := open.parts.Knowledge.Delete(in.Knowledge, in.File)
		if !found {
			err = NotFound("file", in.File)
		}
		return nil, cmp.Or(open.synced(), err)
	}),
}

func (in OfKnowledge) open(c Caller) (*Instance, error) {
	open, err := c.Instance(in.Instance)
	if err == nil && !slices.Contains(open.parts.Config().Knowledge(), in.Knowledge) {
		return nil, NotFound("knowledge", in.Knowledge)
	}
	return open, err
}
