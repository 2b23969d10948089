package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/goccy/go-json"
	"github.com/spf13/cobra"

	"github.com/zapflow/zapflow/flows"
	"github.com/zapflow/zapflow/runtime/operations"
)

// callTimeout is above the longest that the service itself waits for WhatsApp.
const callTimeout = 5 * time.Minute

var errNotRunning = errors.New("no zapflow is running here; start zapflow run or zapflow dev, or say where it is with --data or --url")

// client is a command's line to a running service.
type client struct {
	ctx        context.Context
	out        io.Writer
	url, token string
	json       bool
}

// asClient makes a command find the service, and then do its work.
func asClient(command *cobra.Command, work func(c *client, args []string) error) *cobra.Command {
	var c client
	var config, data string
	flags := command.Flags()
	configFlag(flags, &config)
	flags.StringVar(&data, "data", "./data", "the service's data directory")
	flags.StringVar(&c.url, "url", "", "where the service is, when not on this machine; its token goes in ZAPFLOW_TOKEN")
	flags.BoolVar(&c.json, "json", false, "print JSON")
	shared(flags, "data", "url")
	command.RunE = func(command *cobra.Command, args []string) error {
		env, err := flows.ReadEnv(config)
		if err != nil {
			return err
		}
		notes := []string{runNotePath(data), devNotePath(config)}
		if inEnv, _ := env("ZAPFLOW_DATA"); flags.Changed("data") && data != inEnv {
			notes = notes[:1]
		}
		c.ctx, c.out = command.Context(), command.OutOrStdout()
		c.token, _ = env("ZAPFLOW_TOKEN")
		if err := c.find(notes); err != nil {
			return err
		}
		return inFlags(command, work(&c, args))
	}
	return command
}

// flagOfField has the fields of the API whose flag has another name.
var flagOfField = map[string]string{"send_at": "at", "id": "from-chat"}

// inFlags has a refusal name the command's flag in place of the API's field.
func inFlags(command *cobra.Command, err error) error {
	if refused, is := errors.AsType[*refusal](err); is {
		flag := cmp.Or(flagOfField[refused.field], refused.field)
		if flag != "file" && command.Flags().Lookup(flag) != nil { // a campaign's file is its argument
			refused.detail = "--" + flag + strings.TrimPrefix(refused.detail, refused.field)
		}
	}
	return err
}

// find fills in the URL and the token that were not given. A token that it finds goes only to the service that made it.
func (c *client) find(notes []string) error {
	c.url = strings.TrimSuffix(c.url, "/")
	if c.url != "" && !strings.Contains(c.url, "://") {
		c.url = "http://" + c.url
	}
	var running []note
	for _, path := range notes {
		left, err := readNote(path)
		if errors.Is(err, os.ErrPermission) && c.url == "" {
			return fmt.Errorf("%w; run this as the service's user, or give --url and ZAPFLOW_TOKEN", err)
		}
		if err == nil && left.URL == cmp.Or(c.url, left.URL) {
			running = append(running, left)
		}
	}
	switch {
	case len(running) > 1:
		return fmt.Errorf("both run (%s) and dev (%s) are running here; choose one with --url", running[0].URL, running[1].URL)
	case len(running) == 1:
		c.url, c.token = running[0].URL, cmp.Or(strings.TrimSpace(c.token), running[0].token())
	case c.url == "":
		return errNotRunning
	}
	c.token = strings.TrimSpace(c.token)
	if c.token == "" {
		return fmt.Errorf("set ZAPFLOW_TOKEN to a token of the service at %s", c.url)
	}
	return nil
}

// refusal is an error that the service answered with.
type refusal struct {
	status int
	field  string
	detail string
}

func (r *refusal) Error() string { return r.detail }

// open makes a request, and returns the body of an answer that is no error. headers is names and values.
func (c *client) open(ctx context.Context, method, path string, body any, headers ...string) (io.ReadCloser, error) {
	var encoded []byte
	if body != nil {
		encoded, _ = json.Marshal(body)
	}
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(encoded))
	if err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(append(headers, "Authorization", "Bearer "+c.token, "Content-Type", "application/json"), 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("the service at %s does not answer: %w", c.url, errors.Unwrap(err))
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	var problem huma.ErrorModel
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&problem)
	var field string
	if len(problem.Errors) > 0 && problem.Errors[0] != nil {
		part, name, _ := strings.Cut(problem.Errors[0].Location, ".")
		field = cmp.Or(name, part)
		problem.Detail = field + ": " + problem.Errors[0].Message
	}
	if response.StatusCode == http.StatusUnauthorized {
		problem.Detail = "the service at " + c.url + " refuses the token; set ZAPFLOW_TOKEN to its own"
	}
	return nil, &refusal{response.StatusCode, field, cmp.Or(problem.Detail, c.url+" answered "+response.Status)}
}

func call[T any](c *client, method, path string, body any) (answer T, err error) {
	ctx, cancel := context.WithTimeout(c.ctx, callTimeout)
	defer cancel()
	return callWithin[T](ctx, c, method, path, body)
}

func callWithin[T any](ctx context.Context, c *client, method, path string, body any) (answer T, err error) {
	content, err := c.open(ctx, method, path, body)
	if err != nil {
		return answer, err
	}
	defer content.Close()
	decoder := json.NewDecoder(content)
	decoder.UseNumber()
	err = decoder.Decode(&answer)
	if err != nil {
		err = fmt.Errorf("%s does not answer as zapflow does: %w", c.url, err)
	}
	return answer, err
}

func get[T any](c *client, path string) (T, error) { return call[T](c, http.MethodGet, path, nil) }

// list pages through a list until it has limit items, or with 0 all of them.
func list[T any](c *client, path string, query url.Values, limit int) ([]T, error) {
	const longestPage = 1000
	items := []T{}
	query.Set("limit", strconv.Itoa(min(cmp.Or(limit, longestPage), longestPage)))
	for {
		page, err := get[operations.Page[T]](c, path+"?"+query.Encode())
		items = append(items, page.Items...)
		if limit > 0 && len(items) >= limit {
			return items[:limit], err
		}
		if err != nil || page.Next == "" {
			return items, err
		}
		query.Set("cursor", page.Next)
	}
}

// show prints a result: as JSON if that was asked for, and else as describe has it.
func (c *client) show(result any, describe func()) error {
	if c.json {
		return printJSON(c.out, result)
	}
	describe()
	return nil
}

// pause reports whether the command may go on.
func (c *client) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-c.ctx.Done():
		return false
	}
}

// queryFlags gives a command flags that are a route's parameters, from names and what each is for.
func queryFlags(command *cobra.Command, usages map[string]string) (given func() url.Values) {
	values := map[string]*string{}
	for name, usage := range usages {
		values[name] = command.Flags().String(name, "", usage)
	}
	return func() url.Values {
		query := url.Values{}
		for name, value := range values {
			if *value != "" {
				query.Set(name, *value)
			}
		}
		return query
	}
}

// completes tells the shell what a flag may be.
func completes(command *cobra.Command, flag string, values ...string) {
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}
