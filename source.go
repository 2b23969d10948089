// Package zapflow carries the source of the SDK, which `zapflow new` copies into a plugin's folder so that it builds
// anywhere. The program is cmd/zapflow, and plugins import sdk.
package zapflow

import "embed"

// Source has the SDK's packages that a plugin imports, and the versions of what they need.
//
//go:embed LICENSE go.mod go.sum sdk/*.go sdk/abi sdk/phone sdk/plugin sdk/plugintest
var Source embed.FS
