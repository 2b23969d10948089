package session

import (
	"os"
	"os/exec"
)

// Command prepares a plugin's process. Of the environment, which holds secrets, it gets only the time zone.
func Command(path string, args ...string) *exec.Cmd {
	command := exec.Command(path, args...)
	command.Env, command.SysProcAttr = []string{}, endWithParent()
	if zone, isSet := os.LookupEnv("TZ"); isSet {
		command.Env = append(command.Env, "TZ="+zone)
	}
	return command
}
