package operations

import (
	"fmt"

	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/flows"
)

// Permission is what an operation needs. The admin has all of them.
type Permission string

// The permissions.
const (
	Anyone      Permission = "none"
	AnyToken    Permission = "any"
	CanRead     Permission = flows.CanRead
	CanSend     Permission = flows.CanSend
	CanPair     Permission = flows.CanPair
	CanWebhooks Permission = flows.CanWebhooks
	CanEvents   Permission = flows.CanEvents
	CanManage   Permission = flows.CanManage
	CanInbox    Permission = flows.CanInbox
	OnlyAdmin   Permission = "admin"
)

// Caller is who asks. Handlers reach instances only through it, so an app cannot be shown another's, and no handler
// needs to know on which node an instance is.
type Caller interface {
	// App is the name of the app whose token this is, and empty for the admin.
	App() string
	Can(Permission) bool
	Config() *flows.Config
	// Instance is the one with a name or id. With neither, it is the caller's only one.
	Instance(name string) (*Instance, error)
	// Instances is the one that is named, or with no name all of the caller's that are on this node.
	Instances(name string) ([]*Instance, error)
	SameInstance(a, b string) bool
	// Find is the instance that has something: the one that is named, or any of the caller's. If none has, missing is its error.
	Find(name string, missing error, has func(*Instance) bool) (*Instance, error)
	// Describe is how an instance stands, also while it does not work.
	Describe(name string) (Summary, error)
	// Team is the apps that have the inbox of one of the caller's instances.
	Team(instance string) []string
	Peers
	Endpoints
}

// Peers is the other nodes of a cluster, for a request that covers several instances.
type Peers interface {
	// AskPeers has each node with another of the caller's instances answer the same request, and gives the answers as JSON.
	// There are none when an instance is named.
	AskPeers(name string) ([][]byte, error)
	// CheckPeers fails unless those nodes are ready to.
	CheckPeers(name string) error
	InCluster() bool
	// FromPeer reports whether this request is such a question.
	FromPeer() bool
}

// Endpoints is how a caller names webhook endpoints. Those of apps are stored under names that cannot clash.
type Endpoints interface {
	StoredEndpoint(name string) string
	ShownEndpoint(stored string) string
	// IsOthersEndpoint reports whether one is or was another app's.
	IsOthersEndpoint(stored string) bool
}

func askPeers[T any](c Caller, name string) ([]T, error) {
	bodies, err := c.AskPeers(name)
	answers := make([]T, len(bodies))
	for i := 0; err == nil && i < len(bodies); i++ {
		err = json.Unmarshal(bodies[i], &answers[i])
	}
	return answers, err
}

// changeEach changes the instance that is named, or else each of the caller's on every node, and sums the counts.
func changeEach[Answer any](c Caller, name string, change func(*Instance) int, countIn func(Answer) int) (total int, _ error) {
	instances, err := c.Instances(name)
	if err == nil {
		err = c.CheckPeers(name) // a request that meets a move starts over, so it must meet it before anything is changed
	}
	if err != nil {
		return 0, err
	}
	for _, each := range instances {
		total += change(each)
		if err := each.synced(); err != nil {
			return 0, err
		}
	}
	others, err := askPeers[Answer](c, name)
	if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrPartly, err)
	}
	for _, other := range others {
		total += countIn(other)
	}
	return total, nil
}

// longestID is well above any id that zapflow or WhatsApp makes.
const longestID = 256

// find looks for something by id, and returns once what it read is on disk.
func find[T any](c Caller, name, kind, id string, look func(*Instance) (T, bool)) (*Instance, T, error) {
	var found T
	in, err := c.Find(name, NotFound(kind, id), func(candidate *Instance) (exists bool) {
		if len(id) <= longestID {
			found, exists = look(candidate)
		}
		return exists
	})
	if err != nil {
		return nil, found, err
	}
	return in, found, in.synced()
}
