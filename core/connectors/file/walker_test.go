package file

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

type object = map[string]any

// randomValue makes JSON whose keys often lie on the paths of testLists.
func randomValue(random *rand.Rand, depth int) any {
	switch kind := random.IntN(7); {
	case depth == 0 || kind == 0:
		return pick[any](random, nil, true, 1.5, "", "话题", `}]"{[`, `\`, "a\nb", padding[:random.IntN(300)])
	case kind < 3:
		values := []any{}
		for range random.IntN(5) {
			values = append(values, randomValue(random, depth-1))
		}
		return values
	}
	return randomObject(random, depth)
}

func randomObject(random *rand.Rand, depth int) object {
	members := object{"author": random.IntN(4)}
	for range random.IntN(7) {
		members[pick(random, "data", "replies", "chats", "list", "messages", "days", "posts", "items", "<other>")] = randomValue(random, depth-1)
	}
	return members
}

// plainItems finds the items of a decoded value, each inside the same objects and arrays.
func plainItems(value any, paths [][]string, inArray bool) (items []any) {
	isEnd := slices.ContainsFunc(paths, func(p []string) bool { return len(p) == 0 })
	goesOn := slices.ContainsFunc(paths, func(p []string) bool { return len(p) > 0 })
	array, isArray := value.([]any)
	members, isObject := value.(object)
	if !isArray && isEnd && value != nil && (inArray || isObject && !goesOn) {
		return []any{value}
	}
	for _, element := range array {
		for _, item := range plainItems(element, paths, true) {
			items = append(items, []any{item})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		var rest [][]string
		for _, p := range paths {
			if len(p) > 0 && (p[0] == key || p[0] == "*") {
				rest = append(rest, p[1:])
			}
		}
		for _, item := range plainItems(members[key], rest, false) {
			items = append(items, object{key: item})
		}
	}
	return items
}

// plainRows computes the rows of a document with encoding/json.
func plainRows(text []byte) []any {
	var document object
	check(json.Unmarshal(text, &document))
	var paths [][]string
	for _, l := range testLists {
		paths = append(paths, strings.Split(l.Path, "."))
	}
	rows := plainItems(document, paths, false)
	for _, row := range rows {
		item, isLinked := row.(object)["data"].([]any)
		for isLinked {
			if inner, ok := item[0].([]any); ok {
				item = inner
				continue
			}
			post, _ := item[0].(object)
			for _, user := range document["includes"].(object)["users"].([]any) {
				if user.(object)["id"] == post["author"] {
					row.(object)["includes"] = object{"users": []any{user}}
				}
			}
			break
		}
	}
	return rows
}

// randomDocument returns the text of a document that has items, with or without line ends.
func randomDocument(random *rand.Rand, indented bool) []byte {
	document := randomObject(random, 6)
	document["items"] = []any{"there is one", randomValue(random, 4)}
	document["includes"] = object{"users": []any{object{"id": 1, "n": random.Int32()}, object{"id": 2, "n": random.Int32()}}}
	text := must(json.Marshal(document))
	if indented {
		text = must(json.MarshalIndent(document, "", " "))
	}
	// Half of the pages have their linked lists first.
	if random.IntN(2) == 0 {
		first := fmt.Appendf(nil, `"includes":%s,`, must(json.Marshal(document["includes"])))
		text = bytes.Replace(text, []byte(`"includes"`), []byte(`"moved"`), 1)
		text = slices.Insert(text, bytes.IndexByte(text, '"'), first...)
	}
	return text
}

// choppedReader returns pieces of random sizes.
type choppedReader struct {
	io.Reader
	random *rand.Rand
}

func (r choppedReader) Read(p []byte) (int, error) {
	return r.Reader.Read(p[:min(len(p), 1+r.random.IntN(1<<r.random.IntN(18)))])
}

func TestItemsAreThoseOfEncodingJSON(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 5))
		var text []byte
		var want []any
		for range 2 {
			document := randomDocument(random, seed%2 == 0)
			want = append(want, plainRows(document)...)
			// The spaces move the ends of the blocks, and make the document long.
			spaces := bytes.Repeat([]byte(" "), MaxRowSize+pick(random, 0, MaxRowSize-random.IntN(len(document))))
			at := bytes.IndexByte(document, ':')
			text = slices.Concat(text, document[:at], spaces, document[at:], []byte("\n"))
		}
		config := Config{Paths: []string{"-"}, Lists: testLists, Stdin: choppedReader{bytes.NewReader(text), rand.New(rand.NewPCG(seed, 6))}}
		switch seed % 3 {
		case 1:
			config.Paths[0] = putTemp(t, "f", string(text))
		case 2:
			config.Paths[0] = putTemp(t, "f", compressed(string(text)))
		}
		rows := readInSteps(t, config, func() int { return 1 + random.IntN(1+len(want)/2) })
		var got []any
		lines := strings.Split(string(text), "\n")
		for _, row := range rows {
			var value any
			check(json.Unmarshal([]byte(row.Text), &value))
			got = append(got, value)
			if _, rest, spans := strings.Cut(row.Text, "\n"); spans && !strings.Contains(row.Text, "includes") {
				if second, _, _ := strings.Cut(rest, "\n"); second != lines[row.Line] {
					t.Fatalf("seed %d: the item %q does not start on line %d", seed, row.Text, row.Line)
				}
			}
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: got %v\nwant %v", seed, got, want)
		}
	}
}

// walkInPieces returns what a walker finds, with each item as its row. If
// reenters, a new walker takes over after every item.
func walkInPieces(text string, k kind, pieceSize int, reenters bool) (all []event) {
	l, lists := &layout{Kind: k, EOL: '\n'}, must(newCatalog(testLists)).rows
	w := newWalker(l, lists)
	for at, end := 1, 1; ; {
		used, found := w.walk(text[at:end], end == len(text))
		at += used
		found.list = nil
		switch found.kind {
		case nothingYet:
			end = min(len(text), end+pieceSize)
		case anItem:
			opening, line := w.opening(), w.line
			found.text = opening + found.text + w.closing() + "}"
			all = append(all, found)
			if reenters {
				w = newWalker(l, lists)
				w.reenter(opening, int64(at))
				w.line = line
			}
		default:
			return append(all, found)
		}
	}
}

func TestTheWalkerAgreesWithEncodingJSONInAnyPieces(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for i := range 200 {
		text := randomDocument(random, i%2 == 0)
		want := plainRows(text)
		found := walkInPieces(string(text), []kind{jsonObjects, jsonLines}[i%2], 1+random.IntN(40), i%3 == 0)
		if last := found[len(found)-1]; last != (event{kind: theEnd}) || len(found) != len(want)+1 {
			t.Fatalf("%s: got %d findings that end in %+v; want %d items", text, len(found), last, len(want))
		}
		for n, row := range want {
			var got any
			check(json.Unmarshal([]byte(found[n].text), &got))
			delete(row.(object), "includes")
			if !reflect.DeepEqual(got, row) {
				t.Fatalf("%s: got %v; want %v", text, got, row)
			}
		}
	}
}

// FuzzWalker checks that neither the pieces of any text, nor a resume, change what is found.
func FuzzWalker(f *testing.F) {
	for i, c := range documents {
		f.Add(strings.ReplaceAll(c.text, "@", `""`), uint8(i), i%2 == 0)
	}
	f.Fuzz(func(t *testing.T, text string, pieceSize uint8, isLine bool) {
		k := map[bool]kind{true: jsonLines, false: jsonObjects}[isLine]
		text = "{" + strings.TrimPrefix(text, "{")
		want := walkInPieces(text, k, len(text), false)
		if got := walkInPieces(text, k, 1+int(pieceSize), true); !slices.Equal(got, want) {
			t.Errorf("got %+v\nwant %+v", got, want)
		}
		if last := want[len(want)-1]; last.fault != "" && json.Valid([]byte(text)) && !isLine && len(text) < maxDepth {
			t.Errorf("valid JSON ends in %+v", last)
		}
	})
}

// FuzzDocuments checks that any long document can be read, and that a resume changes nothing.
func FuzzDocuments(f *testing.F) {
	f.Add(`"data":[{"author":1},2],"includes":{"users":[{"id":1}]}}`+"\n{}", false)
	f.Add("\"items\":[1,\n{\"a\"", true)
	f.Fuzz(func(t *testing.T, members string, indented bool) {
		text := long(map[bool]string{false: `{"p":@,`, true: "{\n\"p\":@,"}[indented]) + members
		config := Config{Paths: []string{putTemp(t, "f", text)}, Lists: testLists}
		want, err := readAll(t, config, nil)
		if err != nil {
			return
		}
		if got := readInSteps(t, config, func() int { return 1 + len(want)/4 }); len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("got %s\nwant %s", showItems(got), showItems(want))
		}
	})
}
