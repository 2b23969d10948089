// Package marks turns Markdown into the marks that WhatsApp shows.
package marks

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

var markdownParser = sync.OnceValue(func() parser.Parser { return goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser() })

// FromMarkdown rewrites Markdown in the marks that WhatsApp shows. What WhatsApp has no mark for becomes plain text.
func FromMarkdown(markdown string) string {
	w := marksWriter{source: []byte(markdown)}
	written := w.blocks(markdownParser().Parse(text.NewReader(w.source)))
	return cmp.Or(strings.TrimSpace(written), markdown)
}

type marksWriter struct {
	source []byte
	open   string // the marks that are in force, which WhatsApp cannot nest in themselves
}

// blocks keeps a blank line only where the source has one.
func (w marksWriter) blocks(parent ast.Node) string {
	var out strings.Builder
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		block := w.block(node)
		if block != "" && out.Len() > 0 {
			out.WriteString("\n")
			if node.HasBlankPreviousLines() || node.Kind() == gfm.KindTable {
				out.WriteString("\n")
			}
		}
		out.WriteString(block)
	}
	return out.String()
}

var listNumber = regexp.MustCompile(`^\s*(\d+[.)])`)

func (w marksWriter) block(node ast.Node) string {
	switch node := node.(type) {
	case *ast.Paragraph, *ast.TextBlock, *gfm.TableCell:
		return w.inlines(node)
	case *ast.Heading:
		return w.marked(node, "*")
	case *ast.ThematicBreak:
		return "──────"
	case *ast.FencedCodeBlock:
		code := w.lines(node)
		// One word after the fence names the code's language. More, or one with no code, is text.
		if node.Info != nil && (code == "" || bytes.ContainsRune(node.Info.Value(w.source), ' ')) {
			code = strings.TrimRight(string(node.Info.Value(w.source))+"\n"+code, "\n")
		}
		return "```" + code + "```"
	case *ast.Blockquote:
		return "> " + strings.ReplaceAll(w.blocks(node), "\n", "\n> ")
	case *ast.List, *gfm.Table:
		return w.blocks(node)
	case *ast.ListItem:
		marker := "- "
		if number := listNumber.FindSubmatch(w.source[max(node.Pos(), 0):]); number != nil && node.Parent().(*ast.List).IsOrdered() {
			marker = string(number[1]) + " " // as written, since people answer with these numbers
		}
		indented := strings.ReplaceAll(w.blocks(node), "\n", "\n  ")
		return strings.TrimRight(marker+strings.ReplaceAll(indented, "\n  \n", "\n\n"), " ")
	case *gfm.TableHeader, *gfm.TableRow:
		var cells []string
		for cell := node.FirstChild(); cell != nil; cell = cell.NextSibling() {
			if node.Kind() == gfm.KindTableHeader {
				cells = append(cells, w.marked(cell, "*"))
			} else {
				cells = append(cells, w.inlines(cell))
			}
		}
		return strings.Join(cells, " | ")
	case *ast.HTMLBlock:
		if node.HasClosure() {
			return strings.TrimSpace(w.lines(node) + "\n" + string(node.ClosureLine.Value(w.source)))
		}
	}
	return w.lines(node)
}

func (w marksWriter) lines(node ast.Node) string {
	return strings.TrimRight(string(node.Lines().Value(w.source)), "\r\n")
}

func (w marksWriter) inlines(parent ast.Node) string {
	var out strings.Builder
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		before, _ := utf8.DecodeLastRuneInString(out.String())
		out.WriteString(w.inline(node, before))
	}
	return out.String()
}

var lineBreakTag = regexp.MustCompile(`(?i)^<br\s*/?>$`)

func (w marksWriter) inline(node ast.Node, before rune) string {
	switch node := node.(type) {
	case *ast.Text:
		value := node.Value(w.source)
		if !node.IsRaw() {
			value = unescape(value)
		}
		if node.SoftLineBreak() || node.HardLineBreak() {
			return string(value) + "\n"
		}
		return string(value)
	case *ast.Emphasis:
		if w.isLiteral(node, before) {
			stars := strings.Repeat("*", node.Level)
			return stars + w.inlines(node) + stars
		}
		return w.marked(node, []string{"_", "*"}[node.Level-1])
	case *gfm.Strikethrough:
		return w.marked(node, "~")
	case *ast.CodeSpan:
		return "`" + w.inlines(node) + "`"
	case *ast.AutoLink:
		return string(node.Label(w.source))
	case *ast.Link:
		return link(w.inlines(node), string(unescape(node.Destination)))
	case *ast.Image:
		return link(w.inlines(node), string(unescape(node.Destination)))
	case *ast.RawHTML:
		return lineBreakTag.ReplaceAllString(string(node.Segments.Value(w.source)), "\n")
	case *gfm.TaskCheckBox:
		if node.IsChecked {
			return "☑ "
		}
		return "☐ "
	}
	return w.inlines(node)
}

// isLiteral tells the stars of 2*3*4, a*b*c and a masked ***.456.789-** from those of emphasis.
func (w marksWriter) isLiteral(node *ast.Emphasis, before rune) bool {
	first, isText := node.FirstChild().(*ast.Text)
	masks := isText && strings.IndexAny(string(first.Value(w.source)), ".-") == 0 && before == '*'
	return masks || unicode.IsDigit(before) || unicode.IsLetter(before) && node.Level == 1
}

// marked puts a mark around each line, since WhatsApp's do not reach across lines.
func (w marksWriter) marked(node ast.Node, mark string) string {
	if strings.Contains(w.open, mark) {
		return w.inlines(node)
	}
	w.open += mark
	lines := strings.Split(w.inlines(node), "\n")
	for i, line := range lines {
		if line != "" {
			lines[i] = mark + line + mark
		}
	}
	return strings.Join(lines, "\n")
}

func unescape(value []byte) []byte {
	return util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(value)))
}

func link(label, address string) string {
	address = strings.TrimPrefix(strings.TrimPrefix(address, "mailto:"), "tel:")
	if label == "" || address == "" || label == address {
		return cmp.Or(address, label)
	}
	return label + " (" + address + ")"
}
