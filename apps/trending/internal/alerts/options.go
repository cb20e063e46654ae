package alerts

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gust-stream/gust/internal/nearest"
)

// parseOptions reads text such as "score=8 words=power cut,flood", and calls each
// name's setter. A value runs up to the next name, so it may have spaces.
func parseOptions(text string, setters map[string]func(value string) error) error {
	names := slices.Sorted(maps.Keys(setters))
	text = strings.TrimSpace(text)
	// The pattern also matches operators that are refused, so that "posts>5" is not taken as part of the value
	// before it.
	starts := regexp.MustCompile(`(?:^|[\s,;]+)([A-Za-z][\w-]*)\s*([<>=!]*[<>=])`).FindAllStringSubmatchIndex(text, -1)
	if len(starts) == 0 || starts[0][0] != 0 {
		return errors.New("write NAME=VALUE, with the names " + strings.Join(names, ", "))
	}
	seen := map[string]bool{}
	for i, at := range starts {
		end := len(text)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		name, sign, value := strings.ToLower(text[at[2]:at[3]]), text[at[4]:at[5]], strings.TrimSpace(text[at[1]:end])
		switch {
		case setters[name] == nil:
			return nearest.Unknown("name", name, names)
		case sign != "=" && sign != ">=":
			return fmt.Errorf("write = after %s, not %s", name, sign)
		case seen[name]:
			return fmt.Errorf("%s is given twice", name)
		case value == "":
			return fmt.Errorf("%s needs a value", name)
		}
		seen[name] = true
		if err := setters[name](value); err != nil {
			return err
		}
	}
	return nil
}
