package wire

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/gust-stream/gust/core"
)

// split feeds text in pieces of a size, and describes what comes of it.
func split(text string, size int) (heard []string, err error) {
	s := Splitter{Stray: func(line string) { heard = append(heard, "stray "+line) }}
	var said []string
	for piece := range slices.Chunk([]byte(text), size) {
		var messages []Message
		messages, err = s.Split(nil, piece)
		for _, m := range messages {
			said = append(said, fmt.Sprint(m.Command, " ", m.Tuple))
		}
		if err != nil {
			return append(heard, said...), err
		}
	}
	s.Close()
	return append(heard, said...), nil
}

func TestStrayOutputIsSetApart(t *testing.T) {
	const emit = `{"command": "emit", "tuple": ["end"]}` + "\nend\n"
	for before, stray := range map[string][]string{
		"":                               nil,
		"\n\n":                           nil,
		"hello\nworld\n":                 {"hello", "world"},
		"no line break":                  {"no line break"},
		"end\n":                          {"end"},
		"{'a': 1}\n":                     {"{'a': 1}"},
		"{'a': 1}\nend\n":                {"{'a': 1}"},
		"{\n":                            {"{"},
		"[1, 2]\n42\n":                   {"[1, 2]", "42"},
		`{"a": 1}` + "\n":                {`{"a": 1}`},
		`{"a": 1}`:                       {`{"a": 1}`},
		`{"cut": `:                       {`{"cut":`},
		`{"cut": "`:                      {`{"cut": "`},
		`{"command": "ls"}` + "\n":       {`{"command": "ls"}`},
		`{"pid": 7, "task": "x"}` + "\n": {`{"pid": 7, "task": "x"}`},
		"\xff\x00\n":                     {"\xff\x00"},
	} {
		var want []string
		for _, line := range stray {
			want = append(want, "stray "+line)
		}
		want = append(want, "emit [end]", "emit [end]")
		for _, size := range []int{1, 7, 1000} {
			if got, err := split(emit+before+emit, size); err != nil || !slices.Equal(got, want) {
				t.Errorf("after %q, in pieces of %d: got %q, %v; want %q", before, size, got, err, want)
			}
		}
	}
}

func TestFraming(t *testing.T) {
	for text, want := range map[string][]string{
		"{\n  \"command\": \"emit\",\n\n  \"tuple\": [\n1]\n}\nend\n": {"emit [1]"},
		"{\"command\": \"sync\"}\r\nend\r\n":                          {"sync []"},
		"{\"command\": \"sync\"}\nfrom a thread\nend\n":               {"stray from a thread", "sync []"},
		"{\"pid\": 12}\nend\nlast words":                              {"stray last words", "pid []"},
	} {
		if got, err := split(text, 3); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestABrokenMessageIsNeverTakenForStrayOutput(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	for fields, want := range map[string]string{
		`"tuple": [1, 2}`:                                     "want ]",
		`"tuple": "word"}`:                                    "want [",
		`"tuple": [1,]}`:                                      "want a value",
		`"tuple": [1], "task": "3"}`:                          `"task" has the wrong type`,
		`"tuple": ["\x"]}`:                                    "unknown escape",
		`"tuple": ["cut]}`:                                    "does not end",
		`"tuple": [1]} and more`:                              "end of the line",
		`"tuple": [1]}` + "\n" + `{"command": "sync"}`:        `no line "end"`,
		`"tuple": [` + nested(70) + `]}`:                      "deeper than 64",
		`"tuple": [` + nested(1e6) + `]}`:                     "too deeply",
		`"tuple": [` + strings.Repeat("9", 1e6) + `]}`:        "10000 digits",
		`"tuple": ["` + strings.Repeat("x", MaxMessage) + `"`: "over 16 MiB",
	} {
		got, err := split(`{"command": "emit", `+fields+"\nend\n", 64<<10)
		if err == nil || !strings.Contains(err.Error(), want) || len(got) > 0 {
			t.Errorf("%.40s: got %.40q, %v; want an error with %q", fields, got, err, want)
		}
	}
}

func parse(t *testing.T, text string) Message {
	t.Helper()
	messages, err := new(Splitter).Split(nil, []byte(text+"\nend\n"))
	if err != nil || len(messages) != 1 {
		t.Fatalf("%s: got %v, %v", text, messages, err)
	}
	return messages[0]
}

func TestFieldsOfAnEmit(t *testing.T) {
	for fields, want := range map[string]Message{
		``:                                  {NeedTasks: true},
		`,"need_task_ids":false`:            {},
		`,"need_task_ids":true,"task":4`:    {Task: 4},
		`,"task":0,"id":null,"stream":null`: {NeedTasks: true},
		`,"anchors":"-5","x":{"y":[1]}`:     {NeedTasks: true, Anchors: []int64{-5}},
		`,"anchors":["9007199254740993",2]`: {NeedTasks: true, Anchors: []int64{9007199254740993, 2}},
		`,"id":{"k":[1.0]}`:                 {NeedTasks: true, ID: map[string]any{"k": []any{1.0}}},
	} {
		want.Command, want.Stream = Emit, core.DefaultStream
		if got := parse(t, `{"command":"emit"`+fields+`}`); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", fields, got, want)
		}
	}
}

func written(values core.Values) string {
	_, text, _ := strings.Cut(string(AppendInput(nil, Input{Values: values})), `"tuple":[`)
	return strings.TrimSuffix(text, "]}\nend\n")
}

func TestValuesSurviveTheTrip(t *testing.T) {
	for text, want := range map[string]string{
		`1,1.0,-0.0,1e2,0.1,1e21,5e-324`:           `1,1.0,-0.0,100.0,0.1,1e+21,5e-324`,
		`9007199254740993,-9223372036854775809`:    "",
		`340282366920938463463374607431768211456`:  "",
		`NaN,Infinity,-Infinity,1e999`:             `NaN,1e999,-1e999,1e999`,
		`null,true,false,[],{},{"a":[1,{"b":""}]}`: "",
		`"é中😀","\u00e9\u4E2D\ud83d\ude00"`:         `"\u00e9\u4e2d\ud83d\ude00","\u00e9\u4e2d\ud83d\ude00"`,
		`"\ud800","\udc80x","\ud83d\u0041"`:        `"\ud800","\udc80x","\ud83dA"`,
		`"\nend\n\"\\\/\u0000\u2028"`:              `"\u000aend\u000a\"\\/\u0000\u2028"`,
		"\"\xff\"":                                 `"\ufffd"`,
	} {
		if want == "" {
			want = text
		}
		if got := written(parse(t, `{"command":"emit","tuple":[`+text+`]}`).Tuple); got != want {
			t.Errorf("%s came back as %s, want %s", text, got, want)
		}
	}
}

func TestValuesThatJSONLacks(t *testing.T) {
	when, _ := core.ValueOf(time.Date(2015, 8, 7, 2, 0, 0, 5e8, time.UTC))
	data, _ := core.ValueOf([]byte{0xff, 0})
	if got, want := written(core.Values{when, data}), `"2015-08-07T02:00:00.5Z","/wA="`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// FuzzStrings compares the codec with encoding/json, and feeds the splitter noise.
func FuzzStrings(f *testing.F) {
	for _, seed := range []string{"", "a\tb", "\U0010ffff\ufffd", `{"command":{"a":["\u12`, "{\"pid\":1}\nend\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		_, _ = split(s+"\nend\n", 5)
		if !utf8.ValidString(s) {
			return
		}
		theirs, _ := json.Marshal(s)
		var back string
		err := json.Unmarshal(appendString(nil, s), &back)
		if p := (parser{text: string(theirs)}); err != nil || back != s || p.value() != s {
			t.Errorf("%q was written as %s and read as %q: %v", s, appendString(nil, s), back, err)
		}
	})
}
