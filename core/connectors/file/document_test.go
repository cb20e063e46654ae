package file

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
)

var testLists = []List{
	{Path: "data", Links: map[string]string{"author": "includes.users", "refs.#.id": "includes.tweets", "mentions": "includes.users"}},
	{Path: "data.replies"},
	{Path: "chats.list.messages"},
	{Path: "days.*.posts"},
	{Path: "items"},
}

var padding = strings.Repeat("x", MaxRowSize)

// long makes a document too long for a row: it puts a long string in place of each @.
func long(text string) string { return strings.ReplaceAll(text, "@", `"`+padding+`"`) }

// showItems writes each row as line:text, followed by a word for its fault.
func showItems(rows []Row) string {
	words := map[string]string{
		faultSize: "!size", faultBroken: "!broken", faultLineEnd: "!line", faultDocCut: "!cut",
		faultBytes: "!bytes", faultDeep: "!deep", faultLongKey: "!key", "": "",
	}
	var shown []string
	for _, row := range rows {
		shown = append(shown, fmt.Sprintf("%d:%.300s%s", row.Line, row.Text, words[row.Fault]))
	}
	return strings.Join(shown, " ")
}

var documents = []struct{ name, text, want string }{
	{"short", `{"items":[1,2]}`, `1:{"items":[1,2]}`},
	{"one line", `{"p":@,"items":[{"a":"}"},null,7,"s",[{}]]}`, `1:{"items":[{"a":"}"}]} 1:{"items":[7]} 1:{"items":["s"]} 1:{"items":[[{}]]}`},
	{"among lines", "{}\n {\"items\":[1],\"p\":@},\r\n{\"a\":1}\n", `1:{} 2:{"items":[1]} 3:{"a":1}`},
	{"joined on a line", `{"items":[1],"p":@}{"items":[2],"p":@}`, `1:{"items":[1]} 1:{"items":[2]}`},
	{"in an array", "[{},\n{\"p\":@,\n\"items\":[\n{\n}]},{}]", "1:{} 4:{\"items\":[{\n}]} 5:{}"},
	{"behind an assignment", `var x = {"p":@,"items":[1]};`, `1:{"items":[1]}`},
	{"opened on the first line", "{\"items\":[\n{},\n{}\n],\"p\":@}", `2:{"items":[{}]} 3:{"items":[{}]}`},
	{"arrays on the way", `{"p":@,"chats":{"list":[{"messages":[1]},2,{"a":[3],"messages":[4]}]}}`,
		`1:{"chats":{"list":[{"messages":[1]}]}} 1:{"chats":{"list":[{"messages":[4]}]}}`},
	{"any key", `{"p":@,"days":{"mon":{"posts":{"a":1}},"t\"e":{"p\u006fsts":[2],"Posts":[3]}}}`,
		`1:{"days":{"mon":{"posts":{"a":1}}}} 1:{"days":{"t\"e":{"p\u006fsts":[2]}}}`},
	{"an array at the shorter path", `{"p":@,"data":[{"replies":[1]}]}`, `1:{"data":[{"replies":[1]}]}`},
	{"an object at the shorter path", `{"p":@,"data":{"replies":[1,2]}}`, `1:{"data":{"replies":[1]}} 1:{"data":{"replies":[2]}}`},
	{"lenient", "{\n\"n\":NaN,\"p\":@,\n// a note\n\"items\":[{\"a\":NaN,},],}", `4:{"items":[{"a":NaN,}]}`},
	{"a long item", "{\n\"items\":[1,\n{\"a\":\n@},2]}", `2:{"items":[1]} 3:!size 4:{"items":[2]}`},
	{"no list", "{\"u\":[{\"a\":1}],\"v\":{\"w\":[0,{\"b\":[{}]},{\"p\":@}]},\"items\":3}\n{}", `1:{"v":{"w":[{"b":[{}]}]}}!size 2:{}`},
	{"no list, inside a long object", `{"t":[{"m":[{"a":1},{}],"p":@}]}`, `1:{"t":[{"m":[{"a":1}]}]}!size`},
	{"no array", "[{\"p\":@},\n{}]", `1:!size 2:{}`},
	{"an empty list", `{"items":[],"p":@}`, `1:!size`},
	{"text after a short object", "{}@\n{}", `1:!size 2:{}`},
	{"cut in an item", "{\n\"p\":@,\"items\":[1,\n{\"a\":\n", `2:{"items":[1]} 3:!cut`},
	{"cut after the list", `{"items":[1],"p":@`, `1:{"items":[1]} 1:!cut`},
	{"cut before the list", `{"p":@,"it`, `1:!cut`},
	{"a cut line", "{\"p\":@,\"items\":[1,{\"a\":\"\\\n{}\n", `1:{"items":[1]} 1:!line 2:{}`},
	{"a broken line", "{\"p\":@,\"items\":[1},2]}\n{}\n", `1:{"items":[1]} 1:!broken 2:{}`},
	{"a broken document", "{\n\"p\":@,\"items\":[1],\noops:{},\n\"items\":[2]}\n{}", `2:{"items":[1]} 3:!broken 5:{}`},
	{"too deep", `{"p":@,"items":` + strings.Repeat("[", 200), `1:!deep`},
	{"a long key", `{"items":[1],@:2}`, `1:{"items":[1]} 1:!key`},
	{"bad bytes", "{\"话题\":@,\"items\":[\"\xff\",1]}", "1:{\"items\":[\"\uFFFD\"]}!bytes 1:{\"items\":[1]}"},
	{"links that follow", `{"data":[{"author":"1","mentions":[2,1,9],"refs":[{"id":"1"}]},{"author":2},{}],"p":@,` +
		`"includes":{"users":[{"id":"1"},{"id":"2"}],"tweets":[{"id":1,"t":1}]}}`,
		`1:{"data":[{"author":"1","mentions":[2,1,9],"refs":[{"id":"1"}]}],"includes":{"tweets":[{"id":1,"t":1}],"users":[{"id":"1"},{"id":"2"}]}} ` +
			`1:{"data":[{"author":2}],"includes":{"users":[{"id":"2"}]}} 1:{"data":[{}]}`},
	{"links that precede", `{"includes":{"users":[{"id":1}]},"items":[0],"p":@,"data":[{"author":1},{"author":1}]}` + "\n" + `{"p":@,"data":[{"author":1}]}`,
		`1:{"items":[0]}` + strings.Repeat(` 1:{"data":[{"author":1}],"includes":{"users":[{"id":1}]}}`, 2) + ` 2:{"data":[{"author":1}]}`},
	{"links that are cut", `{"p":@,"data":[{"author":1}],"includes":{"users":[{"id":1},{"i`, `1:{"data":[{"author":1}],"includes":{"users":[{"id":1}]}} 1:!cut`},
}

// readInSteps resumes after every few rows, and reads some more that are rolled back.
func readInSteps(t *testing.T, config Config, step func() int) (rows []Row) {
	t.Helper()
	source := must(New(config))
	var saved []byte
	for {
		r := must(resume(t, source, saved))
		n := step()
		more, err := r.take(n)
		if err != nil {
			t.Fatal(err)
		}
		rows, saved = append(rows, more...), must(r.encodePositions())
		source.release(r.positions())
		must(r.take(step()))
		r.close()
		if len(more) < n {
			return rows
		}
	}
}

func TestDocuments(t *testing.T) {
	for i, c := range documents {
		t.Run(c.name, func(t *testing.T) {
			text := long(c.text)
			config := Config{Paths: []string{putTemp(t, "f", text)}, Lists: testLists}
			if got := showItems(must(readAll(t, config, nil))); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			if i%2 == 1 {
				config.Paths, config.Stdin = []string{"-"}, strings.NewReader(text)
			}
			if got := showItems(readInSteps(t, config, func() int { return 1 })); got != c.want {
				t.Errorf("resumed: got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestTheLimitAppliesToAnItem(t *testing.T) {
	longest := `"` + padding[2:] + `"`
	config := Config{Paths: []string{putTemp(t, "f", `{"items":[`+longest+`,"x`+longest[1:]+`]}`)}, Lists: testLists}
	if got := texts(must(readAll(t, config, nil))); !slices.Equal(got, []string{`{"items":[` + longest + `]}`, "!"}) {
		t.Errorf("got %.50q", got)
	}
	config.Paths[0] = putTemp(t, "f", long(`{"data":[{}],"includes":{"users":[{"id":@}]}}`))
	_, err := readAll(t, config, nil)
	wantError(t, err, "f: the lists", "longer than 1 MiB")
}

func TestWithoutListsALongObjectIsNoDocument(t *testing.T) {
	config := Config{Paths: []string{putTemp(t, "f", long("{\"p\":@,\"items\":[1,2]}\n{}"))}}
	if got := showItems(must(readAll(t, config, nil))); got != "1:!size 2:{}" {
		t.Errorf("got %s", got)
	}
	r := start(t, Config{Paths: config.Paths, Lists: testLists}, nil)
	must(r.take(1))
	_, err := readAll(t, config, r.stop())
	wantError(t, err, `{"items":[`, "no longer chosen")
}

func TestBadListsAreRefused(t *testing.T) {
	for want, list := range map[string]List{
		"empty key":      {Path: "a..b"},
		"cannot link to": {Path: "a.b", Links: map[string]string{"id": "a.c"}},
	} {
		_, err := New(Config{Lists: []List{list}})
		wantError(t, err, want)
	}
}

func TestACutDocumentGrows(t *testing.T) {
	path := putTemp(t, "f", long(`{"p":@,"ite`))
	config := Config{Paths: []string{path}, Lists: testLists}
	saved := finish(t, config, nil, "!")
	extend(path, `ms":[1,2`)
	saved = finish(t, config, saved, `{"items":[1]}`, "!")
	extend(path, "3]}")
	saved = finish(t, config, saved, `{"items":[23]}`)
	extend(path, long("\n{\"items\":[4],\"p\":@"))
	saved = finish(t, config, saved, `{"items":[4]}`, "!")
	extend(path, "\n{}\n")
	finish(t, config, saved, "{}")

	saved = finish(t, Config{Paths: []string{put(path, long(`{"p":@`))}, Lists: testLists}, nil, "!")
	put(path, "{}\n")
	_, err := readAll(t, config, saved)
	wantError(t, err, "was replaced")
}

func TestFollowsADocument(t *testing.T) {
	text := long(`{"p":@,"items":[1,2`)
	path := putTemp(t, "f.log", text)
	config := Config{Paths: []string{path}, Lists: testLists, Follow: true}
	r := start(t, config, nil)
	grow := func(more string) { extend(path, more); text += more }
	r.expect(`{"items":[1]}`)
	grow(`3],"data":[{"author":1}],"includes":{"users":[{"id"`)
	r.expect(`{"items":[23]}`)

	r = start(t, config, r.stop())
	defer r.close()
	r.expect()
	grow(`:1}]}}`)
	r.expect(`{"data":[{"author":1}],"includes":{"users":[{"id":1}]}}`)
	grow(long("\n{\"p\":@,\"items\":[4,"))
	r.expect(`{"items":[4]}`)

	// It is compressed and truncated in the middle of a document.
	age(put(path+".1.gz", compressed(text+"5]}\n")), 1)
	put(path, "{}\n")
	r.expect(`{"items":[5]}`, "{}")
	if r.warnings.Len() > 0 {
		t.Error(r.warnings.String())
	}
}

func TestLinksReadACompressedFileOnlyTwice(t *testing.T) {
	page := long(`{"data":[{"author":1}],"p":@,"includes":{"users":[{"id":1}]}}`) + "\n"
	accesses := func(links map[string]string) (n int) {
		source := must(New(Config{Paths: []string{putTemp(t, "f", strings.Repeat(compressed(page), 12))}, Lists: []List{{"data", links}}}))
		source.onAccess = func() { n++ }
		for _, err := range source.Rows(t.Context(), source.config.Paths[0]) {
			check(err)
		}
		return n
	}
	if with, without := accesses(testLists[0].Links), accesses(nil); with > 2*without {
		t.Errorf("%d accesses with links, and %d without", with, without)
	}
}

func TestADocumentIsNotKeptInMemory(t *testing.T) {
	const items = 24 << 10
	item := `{"author":1,"text":"` + padding[:1000] + `"},`
	path := putTemp(t, "f", compressed(`{"data":[`)+strings.Repeat(compressed(strings.Repeat(item, 1024)), items/1024)+compressed(`],"includes":{"users":[{"id":1}]}}`))
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before := heap()
	r := start(t, Config{Paths: []string{path}, Lists: testLists}, nil)
	defer r.close()
	for i := range items {
		var row Row
		if err := r.next(&row); err != nil || !strings.HasSuffix(row.Text, `[{"id":1}]}}`) {
			t.Fatalf("got %q, %v", row.Text, err)
		}
		if i%(items/4) == 0 && heap()-before > 8*MaxRowSize {
			t.Fatalf("%d bytes are in use after %d items", heap()-before, i)
		}
	}
	if err := r.next(new(Row)); !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}
