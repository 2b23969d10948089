package inbox

import (
	"fmt"

	"github.com/zapflow/zapflow/runtime/store"
)

const (
	answersTable store.Table = "inbox.answers" // name -> text

	maxAnswers = 1000
)

// ErrTooManyAnswers refuses a new saved answer.
var ErrTooManyAnswers = fmt.Errorf("a number has at most %d saved answers", maxAnswers)

// Answer is a text that the team sends often.
type Answer struct {
	Name string `json:"name" minLength:"1" maxLength:"64" pattern:"^[^\\s/.][^/]*$" patternDescription:"a name with no slash, and no space or dot at its start" doc:"What it is found by. Saving under a name replaces what that had."`
	Text string `json:"text" minLength:"1" maxLength:"4096"`
}

// Answers returns the saved answers, by name.
func (b *Inbox) Answers() (answers []Answer) {
	for row := range b.db.Rows(answersTable, store.Range{}) {
		answers = append(answers, Answer{row.Key, string(row.Value)})
	}
	return answers
}

// SaveAnswer adds an answer, or replaces the one of its name.
func (b *Inbox) SaveAnswer(tx *store.Tx, answer Answer) error {
	if tx.Get(answersTable, answer.Name) == nil && len(b.Answers()) >= maxAnswers {
		return ErrTooManyAnswers
	}
	tx.Put(answersTable, answer.Name, []byte(answer.Text))
	return nil
}

// DeleteAnswer reports whether there was one of that name.
func (*Inbox) DeleteAnswer(tx *store.Tx, name string) bool {
	existed := tx.Get(answersTable, name) != nil
	tx.Delete(answersTable, name)
	return existed
}
