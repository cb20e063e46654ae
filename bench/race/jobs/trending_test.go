package main

import (
	"encoding/json"
	"testing"
	"time"
	"unicode/utf8"
)

// The peers' parser refuses a fault anywhere in a post, so this one must too.
func TestAPostIsCheckedWhole(t *testing.T) {
	const post = `{"time":"2025-01-01T02:03:04Z","author":"a\tb","likes":12,"tags":[true,{}],"text":"caf\u00e9 #x"}`
	var r postReader
	if err := r.read(post); err != nil || r.text != "café #x" || !r.at.Equal(time.Date(2025, 1, 1, 2, 3, 4, 0, time.UTC)) {
		t.Fatalf("got %q at %v, and %v", r.text, r.at, err)
	}
	for i := range len(post) {
		for _, damage := range []string{"", "\x01", "\xff", `"`, `\`, ":", "x"} {
			damaged := post[:i] + damage + post[i+1:]
			valid := json.Valid([]byte(damaged)) && utf8.ValidString(damaged)
			if err := new(postReader).read(damaged); err == nil && !valid {
				t.Errorf("%q is accepted", damaged)
			}
		}
	}
}
