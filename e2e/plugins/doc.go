// Package plugins tests each kind of plugin through the real binary.
package plugins
