package registry

import (
	"crypto/rand"
	"crypto/sha256"
	"slices"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/store"
)

const appsTable store.Table = "apps" // name -> App

// App is a token with less power than the admin's. Only the token's hash is kept.
type App struct {
	Name      string   `json:"name"`
	Instances Scope    `json:"instances"`
	Can       []string `json:"can"`
	TokenHash []byte   `json:"token_hash"`
	InFile    bool     `json:"-"`
}

// NewToken returns a token that nobody can guess.
func NewToken() string { return "zf_" + rand.Text() }

// SetToken keeps the hash of a token.
func (a *App) SetToken(token string) {
	hash := sha256.Sum256([]byte(token))
	a.TokenHash = hash[:]
}

// AppOf returns the app that has a token, or nil. Only hashes are compared, so the time that takes says nothing of any token.
func (s *Snapshot) AppOf(token string) *App { return s.appsByToken[sha256.Sum256([]byte(token))] }

// Team names the apps that have the inbox of an instance.
func (s *Snapshot) Team(instance string) (names []string) {
	for _, app := range s.Apps {
		if app.Instances.Has(instance) && slices.Contains(app.Can, flows.CanInbox) {
			names = append(names, app.Name)
		}
	}
	return names
}

func (r *Registry) loadApps(s *Snapshot) (err error) {
	s.Apps, err = rows[App](r.catalog, appsTable)
	if err != nil {
		return err
	}
	for name, declared := range s.Config.Apps {
		s.Apps[name] = &App{Name: name, Instances: scopeInFile(declared.Instances), Can: declared.Can, InFile: true}
		s.Apps[name].SetToken(declared.Token)
	}
	s.appsByToken = make(map[[sha256.Size]byte]*App, len(s.Apps))
	for _, app := range s.Apps {
		s.appsByToken[[sha256.Size]byte(app.TokenHash)] = app
	}
	return nil
}

// EditApp makes, changes or deletes an app of the API's. edit gets nil for one that does not exist, and returns nil to delete.
// Its endpoints go with it.
func (r *Registry) EditApp(name string, edit func(old *App) (*App, error)) error {
	return r.change(func(now *Snapshot) error {
		if now.Config.Apps[name] != nil {
			return refuse("app", name, ErrInFile)
		}
		_, err := update(r.catalog, appsTable, name, func(old *App) (*App, error) {
			app, err := edit(old)
			if err == nil && (old == nil || app == nil) { // a new one must not inherit those of one that left the file
				err = r.deleteEndpointsOf(name)
			}
			return app, err
		})
		return err
	})
}
