package feed

import (
	"math/rand/v2"
	"strings"
)

// A script tells one event in many wordings. They must differ in a third of
// their words, or they count as copies of each other.
type script struct {
	book              *phrasebook
	town, name, thing string
	// details are sentences without their full stop.
	details []string
}

// tell writes one of the leads, which name the event. It then adds sentences
// that differ from post to post.
func (s *script) tell(text *strings.Builder, r *rand.Rand, leads []string) {
	add := func(template string) {
		text.WriteString(s.book.space)
		s.sentence(text, r, template)
	}
	s.sentence(text, r, pick(r, leads))
	// An event with few details has them in few posts, or its posts would be alike.
	counts := []int{0, 1, 1, 1, 2}
	if len(s.details) <= 3 {
		counts = []int{0, 0, 1}
	}
	first, count := r.IntN(len(s.details)), pick(r, counts)
	for i := range count {
		add(s.details[(first+i)%len(s.details)])
	}
	add(pick(r, s.book.asides))
	if count < 2 {
		add(pick(r, s.book.doings))
	}
}

// sentence writes a template with a capital letter and, if it has none, a full stop.
func (s *script) sentence(text *strings.Builder, r *rand.Rand, template string) {
	var buffer [160]byte
	words := s.expand(buffer[:0], r, template)
	if 'a' <= words[0] && words[0] <= 'z' {
		words[0] -= 'a' - 'A'
	}
	text.Write(words)
	if strings.TrimRight(template, ".?!。？！") == template {
		text.WriteString(s.book.stop)
	}
}

// expand appends a template to b. It fills in {town}, {name} and {thing}, and
// picks one of the choices in each [a|b]. Brackets do not nest.
func (s *script) expand(b []byte, r *rand.Rand, template string) []byte {
	for {
		open := strings.IndexAny(template, "{[")
		if open < 0 {
			return append(b, template...)
		}
		end := open + strings.IndexAny(template[open:], "}]")
		b = append(b, template[:open]...)
		b = append(b, s.fill(r, template[open+1:end])...)
		template = template[end+1:]
	}
}

func (s *script) fill(r *rand.Rand, blank string) string {
	switch blank {
	case "town":
		return s.town
	case "name":
		return s.name
	case "thing":
		return s.thing
	}
	for range r.IntN(strings.Count(blank, "|") + 1) {
		_, blank, _ = strings.Cut(blank, "|")
	}
	choice, _, _ := strings.Cut(blank, "|")
	return choice
}
