package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gust-stream/gust/internal/testing/memtest"
)

func TestLimitsCostLittle(t *testing.T) {
	const emit = `{"command": "emit", "tuple": [`
	for _, c := range []struct {
		want, text string
		mib        int
	}{
		{"over 16 MiB", strings.Repeat("x", MaxMessage+1<<20), 128},
		{"too deeply", emit + strings.Repeat("[", 1<<20) + "\nend\n", 16},
		{"10000 digits", emit + strings.Repeat("9", 1<<20) + "]}\nend\n", 16},
		{"cannot be read", strings.Repeat(`{"a":`, 90) + "[" + strings.Repeat("0,", 1<<15) + "\nend\n", 96},
	} {
		data := []byte(c.text)
		memtest.Refused(t, c.want, c.mib<<20, func() (err error) {
			s := Splitter{Stray: func(string) {}}
			for piece := range slices.Chunk(data, 1<<20) {
				if _, err = s.Split(nil, piece); err != nil {
					break
				}
			}
			return err
		})
	}
	for _, item := range []string{"1,", `"\n",`, `{"a":[]},`} {
		memtest.Proportional(t, 2000, func(n int) func() error {
			text := emit + "[" + strings.Repeat(item, n) + "0]]}\nend\n"
			return func() error { _, err := split(text, 4096); return err }
		})
	}
}

// FuzzMessages checks that the messages and the failure are the same, however the pipe splits the output.
func FuzzMessages(f *testing.F) {
	for _, seed := range []string{
		"{\"pid\": 7}\nend\nprint\r\n{\"command\": \"sync\"}\r\nend\r\n",
		`{"cut": "{"command":"emit","id":[1],"anchors":["1",2],"stream":"s","task":3,"tuple":[1e3,NaN,{"a":null}],"need_task_ids":false}` + "\nend\n",
		`{"pid":1,"keyed":{"version":1,"queries":["q"],"timers":true}}` + "\nend\n" +
			`{"command":"ack","id":"1","set":{"a":[1]},"delete":["b"],"timers":[{"at":1,"tag":"t","event_time":true,"cancel":true}]}` + "\nend\n",
		`{"command":"metrics","name":"n","params":{}}` + "\nend\n" + `{"command":"log","msg":[1],"level":2}` + "\nend\n{\"command\"\nend\n",
	} {
		f.Add(seed, uint8(3))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		var whole []string
		var wholeErr error
		memtest.Within(t, 1024*len(text)+64<<20, func() { whole, wholeErr = split(text, len(text)+1) })
		cut, cutErr := split(text, int(size)+1)
		if !slices.Equal(whole, cut) || fmt.Sprint(wholeErr) != fmt.Sprint(cutErr) {
			t.Fatalf("whole: %q, %v\nin pieces: %q, %v", whole, wholeErr, cut, cutErr)
		}
	})
}

// FuzzValues compares the parser with encoding/json, and writes what it read.
func FuzzValues(f *testing.F) {
	for _, seed := range []string{`{"a":[1,-0,1.0,2E+3,"\u00e9\n"],"a":null,"":{}}`, "123456789012345678901234567890", `[NaN,-Infinity,1e999,"\ud83d"]`} {
		f.Add(seed)
	}
	surrogate := regexp.MustCompile(`(?i)\\ud[89a-f]`)
	f.Fuzz(func(t *testing.T, text string) {
		p := parser{text: text}
		ours := p.value()
		read := p.fault == "" && p.peek() == 0 && p.at == len(text)
		if read && utf8.ValidString(text) {
			once := appendValue(nil, ours)
			again := parser{text: string(once)}
			if twice := appendValue(nil, again.value()); again.fault != "" || !bytes.Equal(once, twice) {
				t.Fatalf("written as %s, and then as %s: %v", once, twice, again.err())
			}
		}
		// The library replaces broken text, and has other limits.
		if !json.Valid([]byte(text)) || !utf8.ValidString(text) || surrogate.MatchString(text) ||
			len(text) > maxDigits || strings.Count(text, "[")+strings.Count(text, "{") > maxDepth {
			return
		}
		var theirs any
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&theirs); err != nil || !read || !reflect.DeepEqual(ours, withNumbers(theirs)) {
			t.Fatalf("got %#v, %v; want %#v, %v", ours, p.err(), theirs, err)
		}
	})
}

func withNumbers(value any) any {
	switch v := value.(type) {
	case []any:
		for i := range v {
			v[i] = withNumbers(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = withNumbers(v[key])
		}
	case json.Number:
		if i, whole := new(big.Int).SetString(string(v), 10); whole && i.IsInt64() {
			return i.Int64()
		} else if whole {
			return i
		}
		f, _ := v.Float64()
		return f
	}
	return value
}
