package topics

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	// enclosed matches a Weibo topic, whose # signs show where it ends, as quotes would.
	enclosed = regexp.MustCompile(`^[#＃][^#＃]+[#＃]$`)
	// follower matches a second entry or a comment on the same line.
	follower = regexp.MustCompile(`\s([#＃@＠]|//)`)
)

// ParseBlockList reads a topic or an @author from each line of a list. It returns the topics' keys, and the
// authors as typed. name is the list's name in errors.
func (e *Extractor) ParseBlockList(name string, data []byte) (keys, authors []string, err error) {
	err = eachEntry(name, data, func(line string) error {
		entry, err := soleEntry(line)
		if err != nil || entry == "" {
			return err
		}
		if author := strings.TrimLeft(entry, "@＠"); author == entry {
			keys = append(keys, e.Key(entry))
		} else if author != "" {
			authors = append(authors, author)
		}
		return nil
	})
	// A line of invisible characters is a blank line.
	keys = slices.DeleteFunc(keys, func(key string) bool { return key == "" })
	return keys, authors, err
}

func soleEntry(line string) (string, error) {
	if enclosed.MatchString(line) {
		return line, nil
	}
	entry, rest, err := cutItem(line)
	if err != nil || strings.Trim(rest, listSeparators+" ") != "" || strings.HasPrefix(line, entry) && follower.MatchString(entry) {
		return "", fmt.Errorf("%.60q may be one entry or several: give each topic, @author and comment a line, or put this one in double quotes", line)
	}
	return entry, nil
}

// CanFind reports whether some post could have a topic with this key.
func (e *Extractor) CanFind(key string) bool {
	sign := map[Syntax]string{Hashtag: "#", Douyin: "#", Cashtag: "$"}[e.syntax]
	if sign == "" || e.keywords != nil && e.keywords.byTag[key].Key == key {
		return key != ""
	}
	found := New(e.syntax, nil).Extract(sign + key)
	return len(found) == 1 && found[0].Key == key
}
