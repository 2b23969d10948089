package sheet

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/sdk/phone"
)

// Column is a column of a table.
type Column struct {
	Name string `json:"name" doc:"As the file has it."`
	Key  string `json:"key" doc:"What follows row. in an expression."`
}

// Table is the layout of a list of people.
type Table struct {
	Columns []Column
	Phone   int // the column
	First   int // the first of the sample's rows that is below the header
}

// KeyOf is a column's folded name, with _ for spaces.
func KeyOf(name string) string {
	return strings.Join(strings.FieldsFunc(expression.Fold(name), func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }), "_")
}

var (
	// phoneNames are what a phone's column is called, the likeliest to be on WhatsApp first.
	phoneNames = []*regexp.Regexp{
		regexp.MustCompile(`whats|(\b|_)(zap|wpp|wa)(\b|_)`),
		regexp.MustCompile(`celular|mobile|movil|telemovel|handy|(\b|_)cell?(\b|_|\d)`),
		regexp.MustCompile(`phone|fone|telefon|(\b|_)(tel|tlf)(\b|_|\d)`),
		regexp.MustCompile(`^(numero|number|contato|contacto|contact|to)$`),
	}
	// otherNumbers can pass for phones.
	otherNumbers = regexp.MustCompile(`cpf|cnpj|cuit|cuil|document|codigo|pedido|(\b|_)(id|cep|rg|dni|nif|rut)(\b|_)`)
	scientific   = regexp.MustCompile(`^\+?(\d)(?:[.,](\d+))?[Ee]\+?(\d\d?)$`)
	withDecimals = regexp.MustCompile(`^(\d{8,}|\d{1,3}(?:\.\d{3}){2,}|\d{1,3}(?:,\d{3}){2,})[.,]00?$`)
	numericDate  = regexp.MustCompile(`^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})$`)
)

// ErrRounded is in the chain of the error for a phone that has lost digits.
var ErrRounded = errors.New("Excel has rounded it; format the column as text, and enter the phones again") //nolint:staticcheck // a name

// Phone is a cell as a typed phone. Excel shows a long number as 5.512E+12, and saves a CSV file with just those digits.
func (r Row) Phone(i int) (string, error) {
	if i >= len(r.Cells) {
		return "", nil
	}
	shown, raw := r.Cells[i], r.Raw[i]
	if parts := scientific.FindStringSubmatch(raw); parts != nil {
		raw = parts[1] + parts[2]
		exponent, _ := strconv.Atoi(parts[3])
		missing := exponent + 1 - len(raw)
		if r.Sheet == "" && missing != 0 || missing < 0 {
			return "", fmt.Errorf("%.40q is no phone: %w", shown, ErrRounded)
		}
		raw += strings.Repeat("0", missing)
	}
	switch isScientific := scientific.MatchString(shown); {
	case isScientific && strings.HasSuffix(raw, "00000"):
		return "", fmt.Errorf("%.40q is no phone: %w", shown, ErrRounded)
	case isScientific, strings.Contains(shown, ","):
		shown = raw
	}
	if whole := withDecimals.FindStringSubmatch(shown); whole != nil {
		return whole[1], nil
	}
	return shown, nil
}

func looksLikePhone(cell string) bool {
	digits, _, _ := phone.Written(cell)
	return len(digits) >= 8 && !numericDate.MatchString(cell) || scientific.MatchString(cell)
}

func phoneRank(name string) int {
	key := KeyOf(name)
	return slices.IndexFunc(phoneNames, func(pattern *regexp.Regexp) bool { return pattern.MatchString(key) })
}

func (r Row) filled() (count int) {
	for _, cell := range r.Cells {
		count += min(len(cell), 1)
	}
	return count
}

// FindTable finds the header and the phones in the first rows of a file. named is the phones' column, if it was given.
func FindTable(sample []Row, named string, isPhone func(typed string) bool) (Table, error) {
	t := Table{First: headerOf(sample, named) + 1}
	var names []string
	if t.First > 0 {
		names = sample[t.First-1].Cells
	}
	rows, width := sample[t.First:], len(names)
	if len(rows) == 0 {
		return t, errors.New("it has no rows below its header")
	}
	for _, row := range rows {
		width = max(width, len(row.Cells))
	}
	if t.First > 0 && sample[0].Sheet == "" { // a line that is longer than the header has a stray separator
		width = min(width, sample[t.First-1].width)
	}
	taken := map[string]int{}
	for i, name := range slices.Concat(names, make([]string, width-len(names))) {
		key := KeyOf(name)
		if key == "" {
			key = "column_" + strconv.Itoa(i+1)
		}
		for first := key; taken[key] > 0; key = first + "_" + strconv.Itoa(taken[first]) {
			taken[first]++
		}
		t.Columns, taken[key] = append(t.Columns, Column{name, key}), 1
	}
	var err error
	t.Phone, err = t.phoneColumn(rows, named, isPhone)
	return t, err
}

// headerOf is -1 for a file that has none. It is the widest row that has no phone, and names them or is above them all.
func headerOf(sample []Row, named string) int {
	header, best := -1, 0
	var sure, belowPhones bool // a title may have a phone too
	for i, row := range sample {
		if named != "" && slices.ContainsFunc(row.Cells, func(cell string) bool { return KeyOf(cell) == KeyOf(named) }) {
			return i
		}
		namesPhones := slices.ContainsFunc(row.Cells, func(cell string) bool { return phoneRank(cell) >= 0 })
		hasPhone := slices.ContainsFunc(row.Cells, looksLikePhone)
		score := 2 * row.filled()
		if namesPhones {
			score++
		}
		switch {
		case hasPhone && sure:
			return header
		case hasPhone:
			belowPhones = true
		case score > best && (namesPhones || !belowPhones):
			header, best, sure = i, score, namesPhones && row.filled() > 1
		}
	}
	return header
}

func (t Table) phoneColumn(rows []Row, named string, isPhone func(string) bool) (int, error) {
	var all []string
	for _, column := range t.Columns {
		all = append(all, column.Key)
	}
	keys := strings.Join(all, ", ")
	if named != "" {
		at := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Key == KeyOf(named) })
		if at < 0 {
			return 0, fmt.Errorf("it has no column %.60q; its columns are %.400s", named, keys)
		}
		return at, nil
	}
	best, bestScore := -1, 0
	var unnamed []int
	for i, column := range t.Columns {
		phones := 0
		for _, row := range rows {
			if typed, err := row.Phone(i); err != nil || looksLikePhone(typed) && isPhone(typed) {
				phones++
			}
		}
		rank := phoneRank(column.Name)
		// A column that is mostly phones beats one with a likelier name.
		score := (min(phones, 1)+min(2*phones/len(rows), 1)+1)*len(phoneNames) - rank
		if rank >= 0 && score > bestScore && (phones > 0 || rank < len(phoneNames)-1) {
			best, bestScore = i, score
		}
		if 2*phones >= len(rows) && !otherNumbers.MatchString(column.Key) {
			unnamed = append(unnamed, i)
		}
	}
	if best >= 0 {
		return best, nil
	}
	if len(unnamed) != 1 {
		return 0, fmt.Errorf("it is not clear which column has the phones; name one of %.400s", keys)
	}
	return unnamed[0], nil
}
