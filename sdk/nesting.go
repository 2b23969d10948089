package sdk

import "fmt"

// maxNesting is far below the depth at which JSON can no longer be read back, so whatever passes can be stored.
const maxNesting = 100

// CheckNesting refuses a value in plain form that is nested too deep.
func CheckNesting(value any) error {
	if deeperThan(maxNesting, value) {
		return fmt.Errorf("a value is nested deeper than the limit of %d", maxNesting)
	}
	return nil
}

func deeperThan(levels int, value any) bool {
	if levels < 0 {
		return true
	}
	switch container := value.(type) {
	case Object:
		return deeperThan(levels, map[string]any(container))
	case map[string]any:
		for _, field := range container {
			if deeperThan(levels-1, field) {
				return true
			}
		}
	case []any:
		for _, item := range container {
			if deeperThan(levels-1, item) {
				return true
			}
		}
	}
	return false
}
