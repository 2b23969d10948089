package flows

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zapflow/zapflow/flows/yamltree"
)

// files is where a config is read from. Names are paths from the main file's folder, with forward slashes.
type files interface {
	read(name string) ([]byte, error)
	glob(pattern string) ([]string, error)
	// code also gives a plugin its Spec, where that is known.
	code(plugin *Plugin) ([]byte, error)
	// display is the name as the user would type it.
	display(name string) string
}

// disk reads the files where they are, and notes what it looked at.
type disk struct {
	folder  string
	options Options
	watched []string
}

func (d *disk) display(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(d.folder, filepath.FromSlash(name))
}

func (d *disk) watch(name string) (absolute string) {
	absolute, _ = filepath.Abs(d.display(name))
	if !slices.Contains(d.watched, absolute) {
		d.watched = append(d.watched, absolute)
		if d.options.Watch != nil {
			d.options.Watch(absolute)
		}
	}
	return absolute
}

func (d *disk) read(name string) ([]byte, error) { return readFile(d.watch(name)) }

// readFile reads just enough of a large file to know that it is too large.
func readFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	var data []byte
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, yamltree.MaxFileSize+1))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return data, err
}

var globCharacters = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

func (d *disk) glob(pattern string) ([]string, error) {
	d.watch(pattern)
	if filepath.IsAbs(pattern) {
		return filepath.Glob(pattern)
	}
	names, err := filepath.Glob(filepath.Join(globCharacters.Replace(d.folder), filepath.FromSlash(pattern)))
	for i := 0; i < len(names) && err == nil; i++ {
		names[i], err = filepath.Rel(d.folder, names[i])
		names[i] = filepath.ToSlash(names[i])
	}
	return names, err
}

func (d *disk) code(plugin *Plugin) ([]byte, error) {
	absolute := d.watch(plugin.Path)
	if d.options.BuildPlugin == nil {
		return os.ReadFile(absolute)
	}
	code, imports, err := d.options.BuildPlugin(*plugin, absolute)
	for _, name := range imports {
		d.watch(name)
	}
	return code, err
}

// stored reads a Source back.
type stored struct{ Source }

func (s stored) display(name string) string { return name }

func (s stored) read(name string) ([]byte, error) { return found(s.Files, name) }

func (s stored) code(plugin *Plugin) ([]byte, error) {
	if spec, known := s.Specs[plugin.Name]; known {
		plugin.Spec = &spec
	}
	return found(s.Code, plugin.Name)
}

func (s stored) glob(pattern string) ([]string, error) {
	_, err := path.Match(pattern, "")
	return slices.DeleteFunc(keysOf(s.Files), func(name string) bool {
		matched, _ := path.Match(pattern, name)
		return !matched
	}), err
}

func found(contents map[string][]byte, name string) ([]byte, error) {
	data, ok := contents[name]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return data, nil
}
