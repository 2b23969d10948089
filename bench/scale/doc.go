// Package scale holds benchmarks of the real binary, each at a usual size and at ten times that. A figure that is per
// item should not grow between the two. They fail when something is lost or out of order, and never for being slow.
package scale
