package document

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/zapflow/zapflow/flows/sheet"
)

// outline gathers text under its headings.
type outline struct {
	*Document
	headings [9]string
	level    int
	body     strings.Builder
}

// begin ends a section, and starts the one under a heading. The last call has level 0.
func (o *outline) begin(level int, heading string) error {
	section := Section{Text: o.body.String()}
	for _, above := range o.headings[:o.level] {
		if above != "" {
			section.Heading += above + "\n"
		}
	}
	leadsOn := level > o.level && strings.TrimSpace(section.Text) == ""
	o.body.Reset()
	o.level = level
	if level > 0 {
		clear(o.headings[level:])
		o.headings[level-1] = strings.TrimSpace(heading)
	}
	if leadsOn {
		return nil
	}
	return o.add(section)
}

var underline = regexp.MustCompile(`^[=-]+ *(\n|$)`)

// headingParser knows only the blocks that are headings or can hide one, so its time grows no faster than the text.
func headingParser() parser.Parser {
	return parser.NewParser(parser.WithBlockParsers(
		util.Prioritized(parser.NewSetextHeadingParser(), 1), util.Prioritized(parser.NewATXHeadingParser(), 2),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 3), util.Prioritized(parser.NewCodeBlockParser(), 4), util.Prioritized(parser.NewParagraphParser(), 5),
	))
}

func (d *Document) readMarkdown(data []byte) error {
	decoded, err := sheet.Text(data)
	if err != nil {
		return err
	} else if len(decoded) > longestText {
		return errTooLong
	}
	source, o, from := []byte(decoded+"\n"), outline{Document: d}, 0
	for node := headingParser().Parse(text.NewReader(source)).FirstChild(); node != nil; node = node.NextSibling() {
		heading, isHeading := node.(*ast.Heading)
		if !isHeading || heading.Lines().Len() != 1 {
			continue
		}
		line := heading.Lines().At(0)
		o.body.Write(source[from:max(from, bytes.LastIndexByte(source[:line.Start], '\n'))])
		if err := o.begin(heading.Level, string(line.Value(source))); err != nil {
			return err
		}
		from = line.Start + bytes.IndexByte(source[line.Start:], '\n') + 1
		from += len(underline.Find(source[from:]))
	}
	o.body.Write(source[from:])
	return o.begin(0, "")
}
