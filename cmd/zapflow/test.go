package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/zapflow/zapflow/runtime/doors/testrun"
)

func testCommand() *cobra.Command {
	var junit string
	var since moment
	command := &cobra.Command{
		Use:   "test [FILE...]",
		Short: "Run *.test.yaml conversations, on virtual time",
		Long:  "Runs *.test.yaml conversations on the real engine, with virtual time and no network. A folder stands for the files under it, and the default is this one.",
	}
	command.Flags().StringVar(&junit, "junit", "", "also write the results to this file, as JUnit XML")
	chat := command.Flags().String("from-chat", "", "in place of running tests, write this phone's conversation with the running service as one, to FILE or the output")
	command.Flags().Var(&since, "since", "with --from-chat, from when: "+momentForms)
	query := queryFlags(command, map[string]string{"instance": "with --from-chat, whose chat it is"})
	writeTest := asClient(command, func(c *client, args []string) error {
		asked := query()
		if since.String() != "" {
			asked.Set("since", since.String())
		}
		return c.writeTest("/v1/chats/"+url.PathEscape(*chat)+"/test?"+asked.Encode(), args)
	}).RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if *chat != "" {
			return writeTest(command, args)
		}
		return testAll(command.OutOrStdout(), args, junit)
	}
	return command
}

func testAll(out io.Writer, args []string, junit string) error {
	paths, err := findTests(args)
	if err != nil {
		return err
	}
	results := runTests(out, paths)
	if junit != "" {
		var document bytes.Buffer
		if err := errors.Join(testrun.WriteJUnit(&document, results), os.WriteFile(junit, document.Bytes(), 0o666)); err != nil {
			return err
		}
	}
	failed := len(slices.DeleteFunc(slices.Clone(results), func(result testrun.Result) bool { return result.Failure == "" }))
	fmt.Fprintf(out, "\n%d passed, %d failed\n", len(results)-failed, failed)
	if failed > 0 {
		return errReported
	}
	return nil
}

// writeTest replaces no file.
func (c *client) writeTest(path string, files []string) error {
	test, err := c.open(c.ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	defer test.Close()
	if len(files) == 0 {
		_, err = io.Copy(c.out, test)
		return err
	}
	file, err := os.OpenFile(files[0], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, test)
	return errors.Join(err, file.Close())
}

func findTests(args []string) (paths []string, err error) {
	if len(args) == 0 {
		args = []string{"."}
	}
	for _, root := range args {
		err = errors.Join(err, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.IsDir() && path != root && (entry.Name() == "node_modules" || strings.HasPrefix(entry.Name(), ".")):
				return filepath.SkipDir
			case !entry.IsDir() && (path == root || strings.HasSuffix(path, ".test.yaml") || strings.HasSuffix(path, ".test.yml")):
				paths = append(paths, path)
			}
			return nil
		}))
	}
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("there is no *.test.yaml in %s", strings.Join(args, ", "))
	}
	return paths, err
}

func runTests(out io.Writer, paths []string) (all []testrun.Result) {
	for _, path := range paths {
		language := newLanguage(testrun.Client)
		results, err := testrun.Run(path, language.options)
		language.close()
		if err != nil {
			results = []testrun.Result{{File: path, Name: "the files load", Failure: err.Error()}}
		}
		for _, result := range results {
			if result.Failure == "" {
				fmt.Fprintf(out, "ok    %s: %s\n", path, result.Name)
			} else {
				fmt.Fprintf(out, "FAIL  %s: %s\n\n%s\n", path, result.Name, printable(result.Failure))
			}
		}
		all = append(all, results...)
	}
	return all
}
