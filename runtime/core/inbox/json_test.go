package inbox

import (
	"testing"

	"github.com/zapflow/zapflow/runtime/store/storetest"
)

func TestRowsAreTheJSONOfTheStandardLibrary(t *testing.T) {
	storetest.SameJSON(t, Chat{}, storedNote{}, Count{})
}
