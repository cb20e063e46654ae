package topics

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxListBytes = 4 << 20

var (
	lineEnd = regexp.MustCompile(`\r\n?|\n`)
	control = regexp.MustCompile(`[^\P{Cc}\t]`)
	comment = regexp.MustCompile(`^(//|[#＃]+(\s|$)|##)`)
	bullet  = regexp.MustCompile(`^([-*•]\s+|\d{1,3}([.)]\s+|、))`)
)

// ReadList returns a keyword or block list's file, or enough of it to tell that
// it is too long.
func ReadList(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, maxListBytes+1))
}

// eachEntry visits the lines of a typed list, without comments and bullets.
func eachEntry(name string, data []byte, visit func(line string) error) error {
	if len(data) > maxListBytes {
		return fmt.Errorf("%s: a list may hold at most %d MiB", name, maxListBytes>>20)
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	for i, line := range lineEnd.Split(text, -1) {
		err := checkText(line)
		line = strings.TrimSpace(line)
		if err == nil && line != "" && !comment.MatchString(line) {
			err = visit(bullet.ReplaceAllString(line, ""))
		}
		if err != nil {
			return fmt.Errorf("%s, line %d: %w", name, i+1, err)
		}
	}
	return nil
}

func checkText(line string) error {
	if !utf8.ValidString(line) || strings.ContainsAny(line, "\x00\ufffd") {
		return errors.New("this is not UTF-8 text: save the file as UTF-8")
	}
	if sign := control.FindString(line); sign != "" {
		return fmt.Errorf("remove the control character %q", sign)
	}
	return nil
}
