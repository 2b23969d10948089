// Command stock is a go-plugin program that answers from a CSV file on the machine.
package main

import (
	"encoding/csv"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/plugin"
)

type arguments struct {
	File string `json:"file" doc:"A CSV file of items and how many are left, from the folder of flows.yaml."`
}

func checkStock(_ *sdk.Event, zap *plugin.Zap, args arguments) (any, error) {
	// The file may change while the question is open. Once keeps the list that the person was shown.
	items, err := plugin.Once(zap, "items", func() ([]string, error) {
		items, _, err := readStock(args.File)
		return items, err
	})
	if err != nil {
		return nil, err
	}
	answer, err := zap.Ask(sdk.Object{"text": "Which item?", "options": items, "timeout": "10m"})
	if err != nil || answer.Option == "" {
		return nil, err
	}
	left, err := plugin.Once(zap, "left", func() (int, error) {
		_, left, err := readStock(args.File)
		return left[answer.Option], err
	})
	if err != nil {
		return nil, err
	}
	if left <= 0 {
		return nil, zap.Reply("We are out of " + answer.Option + ".")
	}
	return nil, zap.Reply(fmt.Sprintf("We have %d left.", left))
}

func readStock(name string) (items []string, left map[string]int, err error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.FieldsPerRecord = 2
	rows, err := reader.ReadAll()
	left = map[string]int{}
	for i := 1; i < len(rows) && err == nil; i++ { // after the heading
		item := strings.TrimSpace(rows[i][0])
		items = append(items, item)
		left[item], err = strconv.Atoi(strings.TrimSpace(rows[i][1]))
	}
	return items, left, err
}

func main() {
	stock := plugin.New(checkStock)
	stock.Doc, stock.Shorthand = "Asks for an item, and says how many are left.", "file"
	plugin.Serve(stock)
}
