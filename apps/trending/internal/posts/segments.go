package posts

import (
	"strings"

	"golang.org/x/text/unicode/norm"
)

// SegmentKey is the form in which segments are compared: a value is the same in
// any letter case, any Unicode form and any spacing. field is as in the flag.
func SegmentKey(field, value string) string {
	return field + ":" + strings.Join(strings.Fields(strings.ToLower(norm.NFKC.String(value))), " ")
}
