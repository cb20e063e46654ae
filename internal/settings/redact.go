package settings

import (
	"fmt"
	"regexp"
	"strings"
)

const secretWords = `(?i:passw|secret|token|credential|auth\.payload|(?:api|access|private).?key)`

var (
	secretKey   = regexp.MustCompile(secretWords)
	secretArg   = regexp.MustCompile(`(?s)^([-\w.= ]*?` + secretWords + `[-\w.]*[=:]).*`)
	secretInURL = regexp.MustCompile(`(://[^/:@\s]*:)[^/\s]*(@)|((?i:password|secret|token)\s*=\s*)(?:'[^']*'|[^&\s]*)`)
)

const hidden = "(hidden)"

// Redact returns a copy of a setting's value, in which all that looks like a secret is hidden.
func Redact(key string, value any) any {
	if value != nil && IsSecret(key) {
		return hidden
	}
	switch value := value.(type) {
	case string:
		return secretInURL.ReplaceAllString(value, "${1}${3}"+hidden+"${2}")
	case []string:
		return RedactArgs(value)
	case map[string]string:
		shown := map[string]string{}
		for name, item := range value {
			shown[name] = Redact(name, item).(string)
		}
		return shown
	case []any:
		shown, words := make([]any, len(value)), make([]string, len(value))
		for i, item := range value {
			words[i] = fmt.Sprint(item)
		}
		for i, word := range RedactArgs(words) { // The list may be a command line.
			if _, text := value[i].(string); text || word == hidden {
				shown[i] = word
			} else {
				shown[i] = Redact(key, value[i])
			}
		}
		return shown
	case map[string]any:
		shown := map[string]any{}
		for name, item := range value {
			shown[name] = Redact(name, item)
		}
		return shown
	}
	return value
}

// IsSecret reports whether a key, a variable or a flag is named like a secret's.
func IsSecret(name string) bool { return secretKey.MatchString(name) }

// RedactArgs is [Redact] for a command line.
func RedactArgs(args []string) []string {
	shown := make([]string, len(args))
	secretFollows := false
	for i, arg := range args {
		shown[i] = secretArg.ReplaceAllString(Redact("", arg).(string), "${1}"+hidden)
		if secretFollows && !strings.HasPrefix(arg, "--") {
			shown[i] = hidden
		}
		secretFollows = strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=") && IsSecret(arg)
	}
	return shown
}
