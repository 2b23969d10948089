package testrun

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/flows/expression"
	"github.com/zapflow/zapflow/flows/testfile"
	"github.com/zapflow/zapflow/sdk"
)

const (
	shortestName  = 3 // letters; a shorter part of a name is a word such as "de"
	shortestPhone = 8 // digits
)

var (
	// A word, an e-mail address, an id of WhatsApp's, or digits as a phone is typed.
	personalParts = regexp.MustCompile(`[\w.+-]+@[\w-]+(?:\.[\w-]+)*|\d{4}-\d\d-\d\d[T\d:.Z]*|\+?\(?\d(?:[ ().-]{0,2}\d){7,}|[\pL\pM]+`)
	nameColumn    = regexp.MustCompile(`(^|_)(name|surname|nome|sobrenome|nombres?|apellidos?|razao_social)(_|$)|^(client|customer|patient|cliente|paciente|aluno|alumno|contato|contacto)$`)
	otherNames    = []string{"Maria", "Ana", "Bruno", "Carla", "Diego", "Elisa", "Felipe", "Gabriela"}
)

// anonymizer gives each name, phone and address in a recording another, the same everywhere.
type anonymizer struct {
	names  map[string]string // by folded word
	others map[string]string // addresses, and phones by their last digits
}

func anonymize(real Recording) (*Recording, error) {
	a := &anonymizer{names: map[string]string{}, others: map[string]string{}}
	if chat := real.Events[0].Event.Chat; chat.Type == sdk.ChatDirect {
		a.others[lastDigits(chat.ID)] = testfile.DefaultPhone
	}
	if real.Phone != "" {
		a.others[lastDigits(real.Phone)] = real.Phone // the business's own
	}
	data, err := json.Marshal(real)
	if err != nil {
		return nil, err
	}
	whole, err := sdk.ParseJSON(data)
	if err != nil {
		return nil, err
	}
	fields := whole.(map[string]any)
	a.findNames(fields["events"], "")
	for _, key := range []string{"events", "runs", "chats", "global"} {
		fields[key] = a.value(fields[key], key)
	}
	recording := new(Recording)
	if err := sdk.Object(fields).Decode(recording); err != nil {
		return nil, err
	}
	numberMessages(recording)
	return recording, nil
}

// findNames learns those of senders, groups, contact cards and the rows of campaigns.
func (a *anonymizer) findNames(value any, under string) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			a.findNames(item, under)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			named := strings.HasSuffix(key, "name") && slices.Contains([]string{"sender", "chat", "contact"}, under) || under == "row" && nameColumn.MatchString(key)
			if name, isText := v[key].(string); isText && named {
				a.learnName(name)
			}
			a.findNames(v[key], key)
		}
	}
}

func (a *anonymizer) learnName(name string) {
	for i, word := range strings.FieldsFunc(expression.Fold(name), func(r rune) bool { return !unicode.IsLetter(r) }) {
		if a.names[word] == "" && (len(word) >= shortestName || i == 0) {
			a.names[word] = otherNames[len(a.names)%len(otherNames)]
		}
	}
}

// zapflow's own words and ids, in which a run of digits or letters is nobody's.
var keptKeys = []string{"type", "kind", "flow", "part", "status", "event_id", "event_type", "uid", "mime_type", "version", "took", "stopped_by", "origin"}

func (a *anonymizer) value(value any, key string) any {
	switch v := value.(type) {
	case string:
		if slices.Contains(keptKeys, key) || key == "id" && !strings.Contains(v, "@") && strings.ContainsFunc(v, unicode.IsLetter) {
			return v
		}
		return personalParts.ReplaceAllStringFunc(v, a.replace)
	case int:
		if known := a.others[lastDigits(sdk.Text(v))]; known != "" {
			return known
		}
	case []any:
		for i, item := range v {
			v[i] = a.value(item, key)
		}
	case map[string]any:
		fields := map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(v)) {
			renamed := name
			if strings.ContainsFunc(name, unicode.IsDigit) { // state that is kept by phone
				renamed = a.value(name, "").(string)
			}
			fields[renamed] = a.value(v[name], name)
		}
		return fields
	}
	return value
}

func (a *anonymizer) replace(part string) string {
	user, server, isAddress := strings.Cut(part, "@")
	switch chat := sdk.ChatOf(part); {
	case chat != nil && chat.Type != sdk.ChatStatus:
		return a.other(lastDigits(user), "5511900%06d") + "@" + server
	case isAddress && chat == nil:
		return a.other(strings.ToLower(part), "person%d@example.com")
	case unicode.IsLetter([]rune(part)[0]):
		return cmp.Or(a.names[expression.Fold(part)], part)
	case len(part) > 4 && part[4] == '-' && len(part) > 7 && part[7] == '-':
		return part // a date
	}
	// Eight or nine digits may as well be an order's number or an amount, unless they are a phone that is known.
	if known := a.others[lastDigits(part)]; known != "" || len(digitsOf(part)) > shortestPhone+1 || strings.Contains(part, "-") {
		return a.other(lastDigits(part), "5511900%06d")
	}
	return part
}

func (a *anonymizer) other(key, form string) string {
	if a.others[key] == "" {
		a.others[key] = fmt.Sprintf(form, len(a.others))
	}
	return a.others[key]
}

func digitsOf(text string) string {
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, text)
}

// lastDigits is the same for every way of typing one phone.
func lastDigits(phone string) string {
	digits := digitsOf(phone)
	return digits[max(len(digits)-shortestPhone, 0):]
}

// numberMessages gives short ids to the messages, since the Cloud API's hold the phone.
func numberMessages(recording *Recording) {
	ids := map[string]string{}
	renumber := func(id *string) {
		if *id != "" {
			ids[*id] = cmp.Or(ids[*id], fmt.Sprint("M", len(ids)+1))
			*id = ids[*id]
		}
	}
	for _, arrival := range recording.Events {
		if message := arrival.Event.Message; message != nil {
			renumber(&message.ID)
			renumber(&message.QuotedID)
			if message.Reaction != nil {
				renumber(&message.Reaction.MessageID)
			}
		}
	}
}
