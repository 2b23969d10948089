package openaitest

import (
	"bytes"
	"encoding/base64"
	"strings"

	"github.com/goccy/go-json"
)

// checkFiles wants each file of a message's content as a PDF with no password, in a data URL and under a name that says so.
func checkFiles(content []byte) *Fault {
	type file struct {
		Name string `json:"filename"`
		Data string `json:"file_data"`
	}
	var parts []struct {
		Type string
		file
		File file
	}
	_ = json.Unmarshal(content, &parts) // a text has no files
	for _, part := range parts {
		given := map[string]file{"input_file": part.file, "file": part.File}[part.Type]
		encoded, isPDF := strings.CutPrefix(given.Data, "data:application/pdf;base64,")
		data, _ := base64.StdEncoding.DecodeString(encoded)
		switch {
		case !strings.HasSuffix(part.Type, "file"):
		case !isPDF || !strings.HasSuffix(given.Name, ".pdf"):
			return badRequest("Invalid file data: expected a base64-encoded data URL with an application/pdf MIME type.")
		case !bytes.Contains(data, []byte("%PDF-")) || bytes.Contains(data, []byte("/Encrypt")):
			return badRequest("The file you uploaded is badly formatted or corrupted. Please fix the file and try again.")
		}
	}
	return nil
}
