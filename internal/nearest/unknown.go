package nearest

import (
	"fmt"
	"strings"
)

// maxName is the longest name that is compared, since that takes quadratic time.
const maxName = 256

// Unknown returns the error for an unknown name of some kind, such as "field". The error suggests
// the nearest valid name. If none is near, it lists all valid names.
func Unknown(kind, typed string, names []string) error {
	if len(names) == 0 {
		return fmt.Errorf("unknown %s %q: there is none", kind, typed)
	}
	if len(typed) <= maxName {
		if name := Name(typed, names, min(len(typed)-1, 1+len(typed)/4)); name != "" {
			return fmt.Errorf("unknown %s %q: did you mean %q?", kind, typed, name)
		}
	}
	return fmt.Errorf("unknown %s %q: choose from %s", kind, typed, strings.Join(names, ", "))
}
