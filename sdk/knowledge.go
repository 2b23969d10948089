package sdk

import "context"

// Passage is a piece of a file under knowledge.
type Passage struct {
	Source string `json:"source" doc:"The file's name, with its folders inside the knowledge."`
	Page   int    `json:"page,omitempty" doc:"Its page in a PDF."`
	Text   string `json:"text" doc:"The passage, under its headings or its table's header."`
}

// Lookup is a search of an instance's knowledge.
type Lookup struct {
	In, Query string
	Limit     int
	// Embed, when set, gives Model's vector for each text.
	Embed func(ctx context.Context, texts []string) ([][]float64, error)
	Model string
}

// Found is what a Lookup gives.
type Found struct {
	Passages []Passage `json:"passages" doc:"Those that fit, the best first. Each has text and source, and in a PDF its page."`
	Warning  string    `json:"warning,omitempty" doc:"Why only keywords were used, although there is an embedding_model."`
}
