package posts

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/html"
)

// A markup is a way in which a platform writes a text.
type markup string

const (
	markupEntities markup = "entities" // markupEntities is text with entities such as &amp;.
	markupHTML     markup = "html"     // markupHTML is text with entities, and perhaps HTML elements.
	markupPieces   markup = "pieces"   // markupPieces is a JSON list of strings, and of objects with a "text".
	markupSegments markup = "segments" // markupSegments is a string that holds JSON objects with a "text".
)

func (p *platform) uses(m markup) bool { return slices.Contains(p.Markup, m) }

// entities decodes only the entities that HTML escaping writes. Others, such as "&copy=1" in a link, stay as
// text.
var entities = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">",
	"&quot;", `"`, "&#34;", `"`, "&apos;", "'", "&#39;", "'", "&#039;", "'", "&#x27;", "'")

// plainText returns what a reader of the post sees.
func (r *record) plainText(text string) string {
	p := r.platform
	if r.of[roleEscaped] != nil {
		text = strings.ReplaceAll(text, `\n`, "\n")
	}
	switch {
	// Every fediverse server starts a post like this.
	case strings.HasPrefix(text, "<p>") || strings.HasPrefix(text, "<p "):
		return fromHTML(text)
	case p.Markup == nil && (!r.hasEntities || strings.IndexByte(text, '&') < 0):
		return text
	case p.uses(markupHTML) && hasElements(text):
		return fromHTML(text)
	case p.uses(markupSegments) && strings.HasPrefix(text, `{"takeoutSegments":`):
		return joinPieces(gjson.Get(text, "takeoutSegments").Raw)
	case p.uses(markupSegments) && strings.HasPrefix(text, `{"text":`):
		return joinPieces("[" + text + "]")
	case p.uses(markupHTML):
		return html.UnescapeString(text)
	case r.hasEntities && strings.Contains(text, "&"):
		return entities.Replace(text)
	}
	return text
}

// hasElements distinguishes HTML from plain text such as "</3", since crawlers put both in one field.
func hasElements(text string) bool {
	return slices.ContainsFunc([]string{"</a>", "</p>", "</span>", "</b>", "<br"}, func(s string) bool { return strings.Contains(text, s) })
}

// fromHTML returns the text of some HTML. It puts no space in place of an inline element, since Mastodon
// writes a hashtag as #<span>tag</span>.
func fromHTML(source string) string {
	var text strings.Builder
	text.Grow(len(source))
	tokens := html.NewTokenizer(strings.NewReader(source))
	for {
		switch tokens.Next() {
		case html.ErrorToken:
			return strings.TrimSpace(text.String())
		case html.TextToken:
			text.Write(tokens.Text())
		case html.StartTagToken, html.EndTagToken, html.SelfClosingTagToken:
			switch name, _ := tokens.TagName(); string(name) {
			case "p", "br", "div", "li", "blockquote", "pre", "h1", "h2", "h3", "h4", "h5", "h6":
				if !strings.HasSuffix(text.String(), "\n") {
					text.WriteByte('\n')
				}
			}
		}
	}
}

func joinPieces(list string) string {
	var text strings.Builder
	for _, piece := range gjson.Parse(list).ForEach {
		text.WriteString(piece.Str + piece.Get("text").Str)
	}
	return text.String()
}
