package container

import (
	"archive/zip"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// named returns members that each hold their own name.
func named(names ...string) []entry {
	var entries []entry
	for _, name := range names {
		content := name
		if strings.HasSuffix(name, "/") {
			content = ""
		}
		entries = append(entries, entry{name, content})
	}
	return entries
}

func TestIs(t *testing.T) {
	for magic, want := range map[string]bool{
		"PK\x03\x04": true, "PK\x05\x06": true, "PAR1": true, "PAR1\x15": true,
		"": false, "PK": false, "PK,text": false, "PARENT_ID,text": false, "\x1f\x8b\x08\x00": false,
	} {
		if got := Is([]byte(magic)); got != want {
			t.Errorf("Is(%q) = %v", magic, got)
		}
	}
}

func TestChosenMembers(t *testing.T) {
	twitter := Choice{Prefer: []string{"**/tweets.js", "**/tweets-part*.js"}}
	for name, c := range map[string]struct {
		has, want []string
		choice    Choice
	}{
		"data files": {
			has:  []string{"d.tsv", "README.txt", "B.CSV", "a.jsonl.zst", "c.ndjson.gz", "e.json", "f.tar.gz"},
			want: []string{"B.CSV", "a.jsonl.zst", "c.ndjson.gz", "d.tsv", "e.json"},
		},
		"hidden files": {
			has:  []string{"x.csv/", "__MACOSX/._a.csv", ".git/b.json", "d/.c.csv", "~$book.xlsx", "d/a.csv"},
			want: []string{"d/a.csv"},
		},
		"a single file": {has: []string{"d/", ".DS_Store", "d/posts.txt"}, want: []string{"d/posts.txt"}},
		"a known export": {
			has:    []string{"data/tweets-part10.js", "x.json", "data/tweets-part2.js", "data/tweets.js", "data/like.js"},
			choice: twitter,
			want:   []string{"data/tweets.js", "data/tweets-part2.js", "data/tweets-part10.js"},
		},
		"no known export": {has: []string{"a.csv", "b.js"}, choice: twitter, want: []string{"a.csv"}},
		"the user's globs come first": {
			has:    []string{"data/tweets.js", "data/like.js", "x/y/z.txt"},
			choice: Choice{Only: []string{"like.*", "x/**"}, Prefer: twitter.Prefer},
			want:   []string{"data/like.js", "x/y/z.txt"},
		},
		"a name with a glob's signs": {
			has:    []string{"posts [1].csv", "a [.csv", "b.csv"},
			choice: Choice{Only: []string{"posts [1].csv", "a [.csv"}},
			want:   []string{"a [.csv", "posts [1].csv"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			entries := named(c.has...)
			wantTexts(t, zipOf(t, entries...), c.choice, named(c.want...)...)
			slices.Reverse(entries)
			wantTexts(t, zipOf(t, entries...), c.choice, named(c.want...)...)
		})
	}
}

func TestMemberNames(t *testing.T) {
	for stored, want := range map[string]string{
		"微博.csv":               "微博.csv",
		"\xce\xa2\xb2\xa9.csv": "微博.csv",
		"\xd5\x5c.csv":         "誠.csv", // The second byte is a backslash in ASCII.
		"caf\x82.csv":          "café.csv",
		`data\posts.csv`:       "data/posts.csv",
		"./posts.csv":          "posts.csv",
		"../posts.csv":         "../posts.csv",
	} {
		wantTexts(t, zipOf(t, entry{stored, "text"}), Choice{}, entry{want, "text"})
	}
}

func TestChoiceErrorListsLikelyNamesFirst(t *testing.T) {
	entries := named("z.csv")
	for i := range 25 {
		entries = append(entries, named(fmt.Sprintf("%d.jpg", i))...)
	}
	_, err := partsOf(zipOf(t, entries...), Choice{Only: []string{"*.json"}})
	if _, ok := errors.AsType[*ChoiceError](err); !ok {
		t.Fatalf("got %v, want a ChoiceError", err)
	}
	const start, end = `no member of the archive matches "*.json"; it has "z.csv", "0.jpg", `, `"18.jpg" and 6 more`
	if !strings.HasPrefix(err.Error(), start) || !strings.HasSuffix(err.Error(), end) {
		t.Error(err)
	}
}

func TestZstdMember(t *testing.T) {
	text := []byte("text\n#picnic\n")
	header := zip.FileHeader{Name: "a.csv", Method: zstd.ZipMethodWinZip, CRC32: crc32.ChecksumIEEE(text), UncompressedSize64: uint64(len(text))}
	encoder, err := zstd.NewWriter(nil)
	must(t, err)
	wantTexts(t, rawZip(t, header, encoder.EncodeAll(text, nil)), Choice{}, entry{"a.csv", string(text)})
}

func TestRefusedArchives(t *testing.T) {
	whole := zipOf(t, named("a.csv")...)
	text := []byte("0123456789")
	for _, c := range []struct {
		data []byte
		want string
	}{
		{zipOf(t), "has no files"},
		{zipOf(t, named("a.txt", "b.html")...), `it has "a.txt", "b.html"`},
		{zipOf(t, named("a.csv", "a.csv")...), `two members named "a.csv"`},
		{zipOf(t, entry{"inner.zip", string(whole)}), "unpack"},
		{whole[:len(whole)-10], "cut short"},
		{whole[:4], "cut short"},
		{rawZip(t, zip.FileHeader{Name: "a.csv", Flags: flagEncrypted}, text), "a.csv: it is encrypted"},
		{rawZip(t, zip.FileHeader{Name: "a.csv", Method: 9}, text), "Deflate64"},
		{rawZip(t, zip.FileHeader{Name: "a.csv", Method: 77}, text), "method 77"},
		{rawZip(t, zip.FileHeader{Name: "a.csv", CRC32: 1, UncompressedSize64: 10}, text), "damaged (zip: checksum error)"},
		{rawZip(t, zip.FileHeader{Name: "a.csv", UncompressedSize64: 5}, text), "damaged"},
		{rawZip(t, zip.FileHeader{Name: "a.csv", UncompressedSize64: 20}, text), "damaged"},
		{zipOf(t, named("[Content_Types].xml", "word/document.xml")...), "Word document"},
		{zipOf(t, named("[Content_Types].xml", "xl/workbook.bin")...), ".xlsb"},
		{zipOf(t, named("mimetype", "META-INF/manifest.xml")...), ".ods"},
		{zipOf(t, named("Index/Document.iwa", "preview.jpg")...), "Numbers"},
	} {
		wantError(t, c.data, Choice{}, c.want)
	}
}

func TestMethodsOfAnotherWriter(t *testing.T) {
	data := fixture(t, "methods.zip")
	const text = "text\n#picnic\n"
	wantTexts(t, data, Choice{Only: []string{"{stored,bzip2}.csv"}}, entry{"bzip2.csv", text}, entry{"stored.csv", text})
	wantError(t, data, Choice{}, "lzma.csv: it is compressed with LZMA")
}

func TestContainersInAnArchive(t *testing.T) {
	data := zipOf(t,
		entry{"d/book.xlsx", string(fixture(t, "sheets.xlsx"))},
		entry{"d/part-0.parquet", string(fixture(t, "posts-zstd.parquet"))},
		entry{"plain.csv", "text"},
	)
	may, april := entry{"d/book.xlsx/微博", maySheet}, entry{"d/book.xlsx/April", aprilSheet}
	wantTexts(t, data, Choice{}, may, april, entry{"d/part-0.parquet", postsText}, entry{"plain.csv", "text"})
	wantTexts(t, data, Choice{Only: []string{"*.xlsx"}}, may, april)
	wantTexts(t, data, Choice{Only: []string{"d/book.xlsx/April"}}, april)
	wantTexts(t, data, Choice{Only: []string{"book.xlsx/A*"}}, april)
	wantError(t, data, Choice{Only: []string{"book.xlsx/June"}}, `it has "d/book.xlsx/微博", `)

	parts, err := partsOf(data, Choice{})
	must(t, err)
	for _, part := range parts {
		if part.Table == (part.Name == "plain.csv") {
			t.Errorf("%s has Table %v", part.Name, part.Table)
		}
	}

	large := zip.FileHeader{Name: "a.parquet", UncompressedSize64: maxNestedSize + 1}
	wantError(t, rawZip(t, large, []byte("PAR1 and more")), Choice{}, "larger than 256 MiB")
}
