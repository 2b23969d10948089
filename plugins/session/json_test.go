package session

import (
	"testing"

	"github.com/zapflow/zapflow/runtime/store/storetest"
	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/abi"
)

func TestMessagesAreTheJSONOfTheStandardLibrary(t *testing.T) {
	storetest.SameJSON(t, abi.Invocation{}, abi.Request{}, abi.Reply{}, sdk.Spec{})
}
