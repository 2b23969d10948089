package knowledge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/flows/document"
	"github.com/zapflow/zapflow/sdk"
)

type folder flows.Folder

// folders has a collection for each folder, which all the instances that use it share.
var folders sync.Map

func (f folder) key() string { return strings.Join(append([]string{f.Path}, f.Except...), "\x00") }

func (f folder) collection() *collection {
	found, _ := folders.LoadOrStore(f.key(), &collection{source: f})
	return found.(*collection)
}

// isClutter reports whether a name is one that systems and editors leave behind.
func isClutter(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || strings.HasSuffix(name, "~") ||
		slices.Contains([]string{"thumbs.db", "desktop.ini", "__macosx"}, strings.ToLower(name))
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func (f folder) list() (files []File, _ error) {
	tree := os.DirFS(f.Path)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if name == "." {
			return err
		}
		skipped := isClutter(entry.Name()) || slices.Contains(f.Except, filepath.Join(f.Path, name))
		switch {
		case skipped && entry.IsDir():
			return fs.SkipDir
		case skipped, entry.IsDir() && err == nil:
			return nil
		case len(files) == mostFiles:
			return errTooManyFiles
		}
		info, statErr := fs.Stat(tree, name) // through a link
		file := File{Name: name}
		switch {
		case err != nil || statErr != nil:
			file.Problem = withoutPath(errors.Join(err, statErr)).Error()
		case !info.Mode().IsRegular():
			file.Problem = "it is not a plain file; a link to a folder is not followed"
		default:
			file.Size, file.Changed, file.mode = info.Size(), info.ModTime().UTC(), info.Mode()
		}
		files = append(files, file)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("the folder %s could not be read: %w", filepath.Base(f.Path), withoutPath(err))
	}
	return files, nil
}

func (f folder) read(name string) ([]sdk.Passage, error) {
	file, err := os.DirFS(f.Path).Open(name)
	if err != nil {
		return nil, accessError{withoutPath(err)}
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, document.LargestFile+1))
	if err != nil {
		return nil, accessError{withoutPath(err)}
	}
	return passagesOf(context.Background(), name, data)
}

func passagesOf(ctx context.Context, name string, data []byte) ([]sdk.Passage, error) {
	read, err := document.Read(ctx, name, data)
	if err != nil {
		return nil, err
	}
	return read.Passages(name), nil
}

// Check reads all the folders of a config, and names each folder and file that cannot be read.
func Check(config *flows.Config) (problems []string) {
	configs, all := []*flows.Config{config}, map[string]folder{}
	for _, instance := range config.Instances {
		configs = append(configs, config.For(instance, true))
	}
	for _, own := range configs {
		for _, name := range config.Knowledge() {
			if f := folder(own.Folder(name)); f.Path != "" {
				all[f.key()] = f
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		f := all[key]
		files, err := f.collection().files(nil, slog.New(slog.DiscardHandler))
		if err != nil {
			problems = append(problems, f.Path+": "+err.Error())
		}
		for _, file := range files {
			if file.Problem != "" {
				problems = append(problems, filepath.Join(f.Path, file.Name)+" could not be read: "+file.Problem)
			}
		}
	}
	return problems
}
