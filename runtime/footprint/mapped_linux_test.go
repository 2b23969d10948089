package footprint

import "testing"

func TestProgramIsUnmappedAndRunsOn(t *testing.T) {
	before := MappedBytes()
	unmapProgram()
	if after := MappedBytes(); after <= 0 || after >= before {
		t.Fatalf("%d bytes were mapped, and now %d are", before, after)
	}
}
