// Package e2e tests zapflow as its users meet it: the real binary, on the simulator, over HTTP.
package e2e
