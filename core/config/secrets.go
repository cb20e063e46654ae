package config

import "github.com/gust-stream/gust/internal/settings"

// IsSecret reports whether a key, a variable or a flag has a name like that of a secret.
func IsSecret(name string) bool { return settings.IsSecret(name) }

// Concealed returns a copy that is safe to show. All that looks like a secret is redacted,
// at any depth.
func (v Values) Concealed() Values { return settings.Redact("", map[string]any(v)).(map[string]any) }

// ConcealArgs returns a copy of a command line, with its secrets redacted.
func ConcealArgs(args []string) []string { return settings.RedactArgs(args) }
