package tuple

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAShownValueHasItsType(t *testing.T) {
	for want, x := range map[string]any{
		`13`: 13, `"13"`: "13", `13.0`: 13.0, `0.5`: 0.5, `NaN`: math.NaN(), `bytes "13\xff"`: []byte("13\xff"), `null`: nil, `true`: true,
		`1970-01-01T00:00:13Z`: time.Unix(13, 0), `[1, "1", 1.0]`: []any{1, "1", 1.0}, `{"a": 1, "b": ["2"]}`: map[string]any{"a": 1, "b": []string{"2"}},
	} {
		v, err := Of(x)
		if got := Show([]Field{{Name: "v"}}, []Value{v}); err != nil || got != "{v: "+want+"}" {
			t.Errorf("got %s and %v, want %s", got, err, want)
		}
	}
}

func TestAShownRowIsBounded(t *testing.T) {
	long := String(strings.Repeat("长", 1<<20))
	got := Show([]Field{{Name: "text"}, {Name: "list"}, {Name: "line"}}, []Value{long, List(slices.Repeat([]Value{long}, 1000)), Int(7)})
	if len(got) > 2*maxShownValue+40 || !strings.HasSuffix(got, "长…, line: 7}") {
		t.Errorf("got %d bytes: %s", len(got), got)
	}
	if got := Show(make([]Field, 100), make([]Value, 100)); !strings.HasSuffix(got, "… and 68 more fields}") {
		t.Errorf("got %s", got)
	}
}
