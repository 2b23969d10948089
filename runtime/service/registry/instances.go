package registry

import (
	"cmp"
	"slices"

	"github.com/oklog/ulid/v2"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/store"
)

const (
	instancesTable store.Table = "instances"         // name -> instanceRow
	deletedTable   store.Table = "instances.deleted" // partition -> Instance
)

// Instance is one number.
type Instance struct {
	Name string `json:"name"`
	ID   string `json:"id"`
	// Partition names its data. It is not the name, which a later instance may have too.
	Partition     string         `json:"partition"`
	Settings      flows.Instance `json:"settings"`
	InFile        bool           `json:"-"`
	Config        *flows.Config  `json:"-"` // the file, with the instance's settings laid over it
	Deleted       bool           `json:"deleted,omitempty"`
	LastEndpoints []*Endpoint    `json:"last_endpoints,omitempty"` // of a deleted one
}

// instanceRow stays when an instance is taken out of the file, so that putting it back finds its keys and queues.
type instanceRow struct {
	Partition string          `json:"partition"`
	Settings  *flows.Instance `json:"settings,omitempty"` // only when made through the API
}

func (r *Registry) loadInstances(s *Snapshot) error {
	stored, err := rows[instanceRow](r.catalog, instancesTable)
	if err != nil {
		return err
	}
	deleted, err := rows[Instance](r.catalog, deletedTable)
	if err != nil {
		return err
	}
	for partition, instance := range deleted {
		instance.Config = s.Config.For(&instance.Settings, false)
		s.Deleted, s.Partitions = append(s.Deleted, instance), append(s.Partitions, partition)
		if row := stored[instance.Name]; row != nil && row.Partition == partition {
			if err := r.forget(instance.Name, partition); err != nil {
				return err
			}
			delete(stored, instance.Name)
		}
	}
	for name := range s.Config.Instances {
		if stored[name] == nil {
			stored[name], err = ensure(r.catalog, instancesTable, name, &instanceRow{Partition: ulid.Make().String()})
			if err != nil {
				return err
			}
		}
	}
	s.Instances = make(map[string]*Instance, len(stored))
	for name, row := range stored {
		s.Partitions = append(s.Partitions, row.Partition)
		if settings := cmp.Or(s.Config.Instances[name], row.Settings); settings != nil {
			inFile := s.Config.Instances[name] != nil
			s.Instances[name] = &Instance{
				Name: name, ID: cmp.Or(settings.ID, row.Partition), Partition: row.Partition,
				Settings: *settings, InFile: inFile, Config: s.Config.For(settings, inFile),
			}
		}
	}
	return nil
}

// AddInstance makes an instance from settings that are normalized.
func (r *Registry) AddInstance(name string, settings flows.Instance) error {
	return r.change(func(now *Snapshot) error {
		if err := now.checkFree("", &settings); err != nil {
			return err
		}
		_, err := update(r.catalog, instancesTable, name, func(old *instanceRow) (*instanceRow, error) {
			if old != nil {
				return nil, refuse("instance", name, ErrExists) // perhaps only its data, from an earlier file
			}
			return &instanceRow{Partition: ulid.Make().String(), Settings: &settings}, nil
		})
		return err
	})
}

// checkFree refuses settings whose ids belong to another instance than the one that is named.
func (s *Snapshot) checkFree(name string, settings *flows.Instance) error {
	for _, other := range s.Instances {
		switch ours, theirs := settings.Cloud, other.Settings.Cloud; {
		case other.Name == name:
		case other.ID == settings.ID:
			return refuse("id", settings.ID, ErrExists)
		case ours != nil && theirs != nil && theirs.PhoneNumberID == ours.PhoneNumberID:
			return refuse("phone_number_id", ours.PhoneNumberID, ErrExists)
		}
	}
	return nil
}

// ChangeInstance replaces the settings of an instance that was made through the API with what edit makes of them, which
// is normalized. It edits the stored ones, so that of two changes at once neither is lost.
func (r *Registry) ChangeInstance(name string, edit func(flows.Instance) (flows.Instance, error)) error {
	return r.change(func(now *Snapshot) error {
		if instance := now.Instances[name]; instance != nil && instance.InFile {
			return refuse("instance", name, ErrInFile)
		}
		_, err := update(r.catalog, instancesTable, name, func(old *instanceRow) (*instanceRow, error) {
			if old == nil || old.Settings == nil {
				return nil, refuse("instance", name, ErrNotFound)
			}
			settings, err := edit(*old.Settings)
			old.Settings = &settings
			return old, cmp.Or(err, now.checkFree(name, &settings))
		})
		return err
	})
}

// HideOwnSecrets hides the credentials of the instances that the API made, which the file knows nothing of.
func (s *Snapshot) HideOwnSecrets(text string) string {
	for _, instance := range s.Instances {
		if !instance.InFile {
			text = instance.Config.HideOwn(text)
		}
	}
	return text
}

// DeleteInstance frees an instance's name at once. Its data stays, under Snapshot.Deleted, until Purged.
func (r *Registry) DeleteInstance(name string) error {
	return r.change(func(now *Snapshot) error {
		instance := now.Instances[name]
		if instance == nil {
			return refuse("instance", name, ErrNotFound)
		}
		if instance.InFile {
			return refuse("instance", name, ErrInFile)
		}
		last := *instance
		last.Deleted, last.LastEndpoints = true, now.EndpointsOf(instance)
		return put(r.catalog, deletedTable, instance.Partition, &last) // the next load does the rest, also after a crash
	})
}

// forget takes a deleted instance's name out of apps and endpoints before it frees it, so that the next instance of that
// name is nobody's. Every node does so, and one that comes late must leave that next instance alone.
func (r *Registry) forget(name, partition string) error {
	drop := func(names []string) ([]string, error) {
		if !slices.Contains(names, name) {
			return names, nil
		}
		row, err := ensure[instanceRow](r.catalog, instancesTable, name, nil)
		if row == nil || row.Partition != partition {
			return names, err
		}
		return without(names, name), nil
	}
	err := updateEach(r.catalog, appsTable, func(app *App) (_ *App, err error) {
		app.Instances, err = drop(app.Instances)
		return app, err
	})
	if err != nil {
		return err
	}
	err = updateEach(r.catalog, endpointsTable, func(endpoint *Endpoint) (_ *Endpoint, err error) {
		endpoint.Instances, err = drop(endpoint.Instances)
		if err == nil && len(endpoint.Instances) == 0 {
			return nil, r.noteDeleted(endpoint)
		}
		return endpoint, err
	})
	if err != nil {
		return err
	}
	_, err = update(r.catalog, instancesTable, name, func(row *instanceRow) (*instanceRow, error) {
		if row != nil && row.Partition == partition {
			return nil, nil
		}
		return row, nil
	})
	return err
}

// Purged notes that a deleted instance's data is gone.
func (r *Registry) Purged(partition string) error {
	return r.change(func(*Snapshot) error {
		if err := remove(r.catalog, needsTable, partition); err != nil {
			return err
		}
		return remove(r.catalog, deletedTable, partition)
	})
}
