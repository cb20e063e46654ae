package posts

import (
	"cmp"

	"github.com/tidwall/gjson"
)

// A tweet of Twitter's API v2 names its author, and the tweet that it retweets, only by id. The page of
// results has their details under "includes".

// include returns an item of the row's "includes".
func (p *Parser) include(list, id string) gjson.Result {
	if p.doc.included == nil {
		p.doc.included = map[string]gjson.Result{}
		for name, items := range gjson.Get(p.row.Text, "includes").ForEach {
			for _, item := range items.ForEach {
				p.doc.included[name.Str+"/"+item.Get("id").String()] = item
			}
		}
	}
	return p.doc.included[list+"/"+id]
}

// includedHandle returns the handle of an author that a tweet names only by id.
func (p *Parser) includedHandle(author string) string {
	if r := &p.record; r.platform.Links == nil || r.isTable || author == "" || p.schema.flags[roleAuthor] != "" {
		return ""
	}
	return p.include("users", author).Get("username").Str
}

// followRetweet returns the original's text for a retweet of Twitter's API v2, if the row includes the
// original. The retweet's own text is truncated.
func (p *Parser) followRetweet(text string, repost bool) (string, bool) {
	original := p.record.retweeted()
	if !original.Exists() || p.schema.named(roleText) {
		return text, repost || original.Exists()
	}
	if included := p.include("tweets", original.Get("id").String()); included.Exists() {
		original = included
	}
	return cmp.Or(original.Get("note_tweet.text").Str, original.Get("text").Str, text), true
}

// retweeted returns the reference to the tweet that the record retweets, if there is one.
func (r *record) retweeted() gjson.Result {
	if r.of[roleReferences] == nil {
		return gjson.Result{}
	}
	return gjson.Get(r.raw(r.of[roleReferences][0]), `#(type=="retweeted")`)
}
