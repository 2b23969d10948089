package flows

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/zapflow/zapflow/flows/yamltree"
	"github.com/zapflow/zapflow/sdk"
)

// Folder is where the files of a knowledge are.
type Folder struct {
	Path   string   // absolute; empty when there is none
	Except []string // the folders of other instances that lie inside it
	Own    bool     // the instance names it, in place of the shared one
}

func (l *loader) knowledge() {
	c := l.config
	c.sharedFolders = map[string]string{}
	l.named("knowledge", func(name, node *yamltree.Node) {
		var folder string
		l.setting(node, &sdk.Field{Type: sdk.TypeString}, &folder)
		c.sharedFolders[name.Text] = folder
	})
	names := keysOf(c.sharedFolders)
	for _, instance := range c.Instances {
		for name, folder := range instance.Knowledge {
			names = append(names, name)
			if folder != "" {
				c.clientFolders = append(c.clientFolders, c.absolute(folder))
			}
		}
	}
	slices.Sort(c.clientFolders)
	slices.Sort(names)
	c.names["knowledge"] = slices.Compact(names)
}

// Knowledge lists the names under knowledge, at the top of the file and under its instances.
func (c *Config) Knowledge() []string { return c.names["knowledge"] }

// Folder gives the folder of a knowledge, for the instance that For made this config for, or else the shared one.
func (c *Config) Folder(name string) Folder {
	written, own := c.ownFolders[name]
	if !own {
		written = c.sharedFolders[name]
	}
	if written == "" {
		return Folder{Own: own}
	}
	folder := Folder{Path: c.absolute(written), Own: own}
	for _, other := range c.clientFolders {
		if strings.HasPrefix(other, folder.Path+string(filepath.Separator)) {
			folder.Except = append(folder.Except, other)
		}
	}
	return folder
}

func (c *Config) absolute(folder string) string {
	folder = filepath.FromSlash(strings.ReplaceAll(folder, `\`, "/"))
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(c.folder, folder)
	}
	folder, _ = filepath.Abs(folder)
	return folder
}
