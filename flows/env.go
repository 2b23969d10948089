package flows

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/joho/godotenv"

	"github.com/zapflow/zapflow/flows/yamltree"
)

const (
	envFile = ".env"
	// A quoted value, such as a key in PEM form, may go on for this many lines.
	maxEnvValueLines = 200
	// godotenv would expand the $ in a password, so it sees this noncharacter in its place.
	dollar = "\uFDD0"
)

var (
	assignment   = regexp.MustCompile(`^\s*(?:export\s+)?[\w.]+\s*[=:]\s*(["'])?`)
	onlyAComment = regexp.MustCompile(`^([^=]*=)\s+#.*`)
)

// ReadEnv returns a lookup in the process's environment, and then in the .env beside a config, which need not exist.
// It does not change the process's environment. Its error is a Problems.
func ReadEnv(configPath string) (lookup func(name string) (string, bool), err error) {
	file := filepath.Join(filepath.Dir(configPath), envFile)
	var problems Problems
	data, err := readFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		problems.Add(Pos{File: file, Line: 1, Column: 1}, "cannot read the file: %v", err)
	}
	values := parseEnv(file, data, &problems)
	return func(name string) (string, bool) {
		if value, isSet := os.LookupEnv(name); isSet {
			return value, true
		}
		value, isSet := values[name]
		return value, isSet
	}, problems.Err()
}

// parseEnv hands godotenv one assignment at a time, since its errors have no place and quote the secrets that follow.
func parseEnv(file string, data []byte, problems *Problems) map[string]string {
	values := map[string]string{}
	lines := yamltree.Lines(file, data, problems)
	for i := 0; i < len(lines) && len(*problems) < maxProblems; i++ {
		if line := strings.TrimSpace(lines[i]); line == "" || line[0] == '#' {
			continue
		}
		start := assignment.FindStringSubmatch(lines[i])
		if start == nil {
			problems.Add(Pos{File: file, Line: i + 1, Column: 1}, "expected NAME=value, with letters, digits and _ in the name")
			continue
		}
		text := onlyAComment.ReplaceAllString(lines[i], "$1")
		if start[1] != "" {
			text = lines[i]
		}
		parsed, err := godotenv.Unmarshal(strings.ReplaceAll(text, "$", dollar))
		last := i
		for err != nil && strings.HasPrefix(err.Error(), "unterminated") && last+1 < min(len(lines), i+maxEnvValueLines) {
			last++
			text += "\n" + lines[last]
			parsed, err = godotenv.Unmarshal(strings.ReplaceAll(text, "$", dollar))
		}
		if err != nil || len(parsed) != 1 {
			problems.Add(Pos{File: file, Line: i + 1, Column: max(len(start[0]), 1)}, "the quotes of this value do not match; close it with the quote that opens it, within %d lines", maxEnvValueLines)
			continue
		}
		for name, value := range parsed {
			values[name], i = strings.ReplaceAll(value, dollar, "$"), last
		}
	}
	return values
}
