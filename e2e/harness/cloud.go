package harness

import (
	"os"
	"path/filepath"
	"regexp"
)

// The keys of Shop on the Cloud API. The simulator makes a number's phone from the end of its id.
const (
	NumberID    = "106540399998888"
	AccountID   = "102290129340398"
	MetaToken   = "the-token-of-the-tests"
	AppSecret   = "the-app-secret-of-the-tests"
	VerifyToken = "the-verify-token-of-the-tests"
)

// Cloud is the one key that puts an instance on the Cloud API, with any more keys inside it.
func Cloud(more string) string {
	return `cloud: {phone_number_id: "` + NumberID + `", account_id: "` + AccountID + `", token: ` + MetaToken +
		`, app_secret: ` + AppSecret + `, verify_token: ` + VerifyToken + `, ` + more + `}`
}

// OnCloud starts a simulator and a service whose instance shop is on the Cloud API.
func OnCloud(t T, yaml string) *Service {
	t.Helper()
	s := NewService(t, NewSim(t), yaml)
	s.Start()
	s.AwaitStatus("shop", "connected")
	return s
}

var firstInstance = regexp.MustCompile(`(?m)^instances:\n  \w+:\n`)

// MovedToCloud copies a project, and puts its first instance on the Cloud API by adding the one block.
func MovedToCloud(t T, project string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	Must(t, os.CopyFS(dir, os.DirFS(project)))
	paths, _ := filepath.Glob(filepath.Join(dir, "*.yaml"))
	for _, path := range paths {
		yaml, err := os.ReadFile(path)
		Must(t, err)
		if firstInstance.Match(yaml) {
			Must(t, os.WriteFile(path, firstInstance.ReplaceAll(yaml, []byte("${0}    "+Cloud("")+"\n")), 0o600))
			return dir
		}
	}
	t.Fatalf("%s has no instance to move", project)
	return ""
}
