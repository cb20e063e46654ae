package container

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// maxListed is how many names an error lists.
const maxListed = 20

// A Choice says which members or sheets to read. Each glob is matched with the
// whole name and with its last element, and a name also matches itself. A Parquet
// file has one part, whatever the choice.
type Choice struct {
	// Only holds the user's globs. If none matches, the error lists the names.
	Only []string
	// Prefer holds globs of known exports, such as **/tweets.js. If Only is empty
	// and any member of an archive matches, only those members are read.
	Prefer []string
}

// A ChoiceError says that a container has members or sheets, but that none was
// chosen. The caller can add how to set Choice.Only.
type ChoiceError struct {
	reason string
	names  []string
}

func (e *ChoiceError) Error() string { return e.reason + "; it has " + listNames(e.names) }

func listNames(names []string) string {
	var quoted []string
	for _, name := range names[:min(len(names), maxListed)] {
		quoted = append(quoted, strconv.Quote(name))
	}
	list := strings.Join(quoted, ", ")
	if len(names) > maxListed {
		list += fmt.Sprintf(" and %d more", len(names)-maxListed)
	}
	return list
}

// matches reports whether any glob matches name. A glob that is not valid can
// still be a name, such as "posts [1.csv".
func matches(globs []string, name string) bool {
	for _, glob := range globs {
		for _, candidate := range []string{name, path.Base(name)} {
			matched, _ := doublestar.Match(glob, candidate)
			if matched || glob == candidate {
				return true
			}
		}
	}
	return false
}

var digits = regexp.MustCompile(`[0-9]+`)

// naturalKey returns a key by which tweets.js sorts before tweets-part2.js, which sorts before tweets-part10.js.
func naturalKey(name string) string {
	padded := digits.ReplaceAllStringFunc(name, func(number string) string {
		return fmt.Sprintf("%020s", number)
	})
	return strings.ReplaceAll(padded, ".", "\x00")
}

func compareMembers(a, b member) int {
	return cmp.Or(strings.Compare(a.key, b.key), strings.Compare(a.name, b.name))
}
