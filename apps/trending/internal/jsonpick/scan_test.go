package jsonpick

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func everything([]string) (wanted, enter bool) { return true, true }

func TestPicksOnlyWhatIsWanted(t *testing.T) {
	s := New(func(path []string) (wanted, enter bool) {
		last := path[len(path)-1]
		return last == "b" || last == "1", last == "a"
	})
	for _, c := range []struct {
		object, want string
		same         bool
	}{
		{`{"a":{"b":"x\u0041"},"c":{"b":2},"b":[1]}`, `a.b="x\u0041" b=[1] `, false},
		{`{"c":0, "a":{"b":NaN,}, "b":true},`, `a.b=NaN b=true `, true},
		{`{"b":1,"a":{"b"`, "broken JSON: the row ends too soon", false},
		{`{"a":{"b":1},"b":2}`, `a.b=1 b=2 `, false},
		{`{"b":3,"a":{"b":4}}`, `a.b=4 b=3 `, false},
		{`{"\u0061":[5,6]}`, `a.1=6 `, false},
		{`{"a":[1}}`, `broken JSON at byte 8: "}}"`, false},
		{`{"c":` + strings.Repeat("[", MaxDepth), "JSON nested deeper than 200 levels", false},
	} {
		same, err := s.Scan(c.object)
		got := ""
		if err != nil {
			got, same = err.Error(), false
		}
		for i := 0; i < s.Len() && err == nil; i++ {
			got += strings.Join(s.Path(i), ".") + "=" + s.Raw(i) + " "
		}
		if got != c.want || same != c.same {
			t.Errorf("%.40s: got %q, %v; want %q, %v", c.object, got, same, c.want, c.same)
		}
	}
}

var slips = regexp.MustCompile(`NaN|Infinity|[\x00-\x1f]|, *([]}]|$)`)

// FuzzJSON compares the scanner with encoding/json.
func FuzzJSON(f *testing.F) {
	f.Add(`{"te\u0078t":"\ud83d\u0041\/\b","n":[-0.1e+2,{}]}`)
	f.Add(`{"text":"\u8bdd \"\ud83d\ude00\"","x":[NaN,-Infinity,null,false],},`)
	s := New(everything)
	f.Fuzz(func(t *testing.T, text string) {
		var object map[string]json.RawMessage
		valid := json.Unmarshal([]byte(text), &object) == nil && object != nil
		_, err := s.Scan(text)
		if valid && err != nil && len(text) < MaxDepth || !valid && err == nil && !slips.MatchString(text) {
			t.Fatalf("valid is %v, but got %v", valid, err)
		}
		for i := 0; i < s.Len() && err == nil && utf8.ValidString(text); i++ {
			var want string
			if value := s.Raw(i); value[0] == '"' && json.Unmarshal([]byte(value), &want) == nil {
				if got, _ := s.Text(i); got != want {
					t.Errorf("%s: got %q; want %q", value, got, want)
				}
			}
		}
	})
}
