// Package suggest words the hint that follows a name which is not known.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	longestName = 100
	mostListed  = 16
)

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// Unknown says that name is no known thing of its kind, and offers the nearest one, or else lists them.
func Unknown(kind, name string, known []string) string {
	return fmt.Sprintf("unknown %s %.60q; %s", kind, name, Hint(name, known))
}

// Hint offers the known name that is nearest to name, or else lists them.
func Hint(name string, known []string) string {
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	if nearest := Nearest(name, known); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	switch {
	case len(known) == 0:
		return "there is none here"
	case len(known) > 2*mostListed:
		return fmt.Sprintf("use one of %s and %d more", strings.Join(known[:mostListed], ", "), len(known)-mostListed)
	}
	return "use one of " + strings.Join(known, ", ")
}

// Nearest returns the known name that name could be a slip for, or "".
func Nearest(name string, known []string) (nearest string) {
	if len(name) > longestName {
		return ""
	}
	typed := separators.Replace(strings.ToLower(name))
	best := min(len(typed)/2, max(2, len(typed)/3)) + 1
	for _, candidate := range known {
		bare := separators.Replace(strings.ToLower(candidate))
		distance := levenshtein.ComputeDistance(typed, bare)
		if distance == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(typed))), slices.Sorted(slices.Values([]byte(bare)))) {
			distance = 1 // two letters changed places
		}
		if distance < best {
			nearest, best = candidate, distance
		}
	}
	return nearest
}
