package container

import (
	"bytes"
	"encoding/binary"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Checkpoints hold offsets in these texts, so they must not change.
const (
	postsText = `text,time
#picnic,2024-05-01T10:20:30.123456Z
,1970-01-01T00:00:00Z
#野餐#,1969-12-31T23:59:59Z
`
	scalarsText = "text,binary,bool,i8,i64,u32,u64,f16,f32,f64,d32,d128,uuid,date,time_ms,time_ns,utc_ms,utc_ns,local_us,null\n" +
		"\"#野餐# \"\"a\"\", b\r\nc\",old text,true,-128,-9223372036854775808,4294967295,18446744073709551615," +
		"-1.5,0.1,1152921504606846976,-0.05,-123456789012345678901234.567,00123456-789a-bcde-f000-000000000000," +
		"2024-05-01,10:20:30.5,00:00:00.000000001,2024-05-01T10:20:30.123Z,2024-05-01T10:20:30.123456789Z,2024-05-01T10:20:30,\n" +
		",,false,127,9223372036854775807,0,0,2048,,0.0000001,123.40,0.000,00000000-0000-0000-0000-000000000000," +
		"1969-12-31,00:00:00,23:59:59,1969-12-31T23:59:59.999Z,1970-01-01T00:00:00Z,9999-12-31T00:00:00,\n" +
		",,,,,,,,,,,,,,,,,,,\n"
	nestedText = `user.screen_name,user.place.city,entities.hashtags,grid,map,numbered
ann,武汉,"[{""text"":""<a\""\n"",""at"":[0,7]},null,{""text"":null,""at"":[]}]","[[1,null],[],null,[null,2.5]]",` +
		`"{""z"":[""2024-05-01""],""a"":null}","{""2"":true,""1"":false}"
bo,,[],[[]],{},"{""3"":null}"
,,,,,
`
)

func TestParquetTypes(t *testing.T) {
	for name, want := range map[string]string{"scalars": scalarsText, "nested": nestedText, "no-rows": "text,time\n"} {
		wantTexts(t, fixture(t, name+".parquet"), Choice{}, entry{"", want})
	}
}

func TestParquetWritersAndCodecs(t *testing.T) {
	for _, name := range []string{"none", "snappy", "gzip", "brotli", "lz4", "zstd", "int96", "v2", "fastparquet", "duckdb"} {
		t.Run(name, func(t *testing.T) {
			wantTexts(t, fixture(t, "posts-"+name+".parquet"), Choice{}, entry{"", postsText})
		})
	}
}

func parquetOf[Row any](t *testing.T, rows []Row, options ...parquet.WriterOption) []byte {
	var data bytes.Buffer
	must(t, parquet.Write(&data, rows, options...))
	return data.Bytes()
}

func TestParquetOfManyPagesAndGroups(t *testing.T) {
	type tag struct {
		Text string  `parquet:"text" json:"text"`
		At   []int32 `parquet:"at" json:"at"` // A repeated field with no list around it.
	}
	type post struct {
		ID   int64  `parquet:"id"`
		Text string `parquet:"text"`
		Tags []tag  `parquet:"tags,list"`
	}
	random := rand.New(rand.NewPCG(1, 2))
	words := []string{"", "a,b", `"`, "野餐\n", "#picnic"}
	var posts []post
	var want strings.Builder
	plain := csv.NewWriter(&want)
	must(t, plain.Write([]string{"id", "text", "tags"}))
	for range 3000 {
		p := post{ID: random.Int64(), Text: strings.Repeat(words[random.IntN(len(words))], random.IntN(9)), Tags: []tag{}}
		for range random.IntN(4) {
			p.Tags = append(p.Tags, tag{words[random.IntN(len(words))], []int32{random.Int32(), 2, 3}[:random.IntN(4)]})
		}
		tags, err := json.Marshal(p.Tags)
		must(t, err)
		must(t, plain.Write([]string{strconv.FormatInt(p.ID, 10), p.Text, string(tags)}))
		posts = append(posts, p)
	}
	plain.Flush()
	data := parquetOf(t, posts, parquet.MaxRowsPerRowGroup(10*rowsPerBatch), parquet.PageBufferSize(512))
	wantTexts(t, data, Choice{}, entry{"", want.String()})
}

func TestParquetStringsAreValidUTF8(t *testing.T) {
	type post struct{ Text string }
	wantTexts(t, parquetOf(t, []post{{"#tea \xf0\x9f"}, {""}}), Choice{}, entry{"", "Text\n#tea \uFFFD\n\"\"\n"})
}

// withFooter returns a Parquet file whose metadata has been changed.
func withFooter(t *testing.T, data []byte, change func(*format.FileMetaData)) []byte {
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	must(t, err)
	change(file.Metadata())
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), file.Metadata())
	must(t, err)
	body := data[:len(data)-8-int(binary.LittleEndian.Uint32(data[len(data)-8:]))]
	return slices.Concat(body, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte(parquetMagic))
}

func TestListsOfOldWriters(t *testing.T) {
	type post struct {
		Tags []string `parquet:"tags,list"`
	}
	data := parquetOf(t, []post{{Tags: []string{"a"}}})
	for repeatedName, want := range map[string]string{
		"bag":        `"[""a""]"`,
		"array":      `"[{""element"":""a""}]"`,
		"tags_tuple": `"[{""element"":""a""}]"`,
	} {
		old := withFooter(t, data, func(m *format.FileMetaData) { m.Schema[2].Name = repeatedName })
		wantTexts(t, old, Choice{}, entry{"", "tags\n" + want + "\n"})
	}
}

func TestRepeatedFieldOfANullStruct(t *testing.T) {
	type entities struct{ Tags []string }
	type post struct{ Entities *entities }
	data := parquetOf(t, []post{{nil}, {&entities{}}, {&entities{Tags: []string{"a"}}}})
	wantTexts(t, data, Choice{}, entry{"", "Entities.Tags\n\"\"\n[]\n" + `"[""a""]"` + "\n"})
}

func TestRefusedParquet(t *testing.T) {
	data := fixture(t, "posts-none.parquet")
	wantError(t, data[:len(data)-1], Choice{}, "cut short")
	wantError(t, data[:4], Choice{}, "cut short")
	wantError(t, bytes.Replace(data, []byte("#picnic"), []byte("#panics"), 1), Choice{}, "checksum")
	for want, change := range map[string]func(*format.FileMetaData){
		"fewer rows": func(m *format.FileMetaData) { m.RowGroups[0].NumRows++ },
		"more rows":  func(m *format.FileMetaData) { m.RowGroups[0].NumRows-- },
		"LZO":        func(m *format.FileMetaData) { m.RowGroups[0].Columns[0].MetaData.Codec = format.LZO },
		"same rows":  func(m *format.FileMetaData) { m.RowGroups[0].Columns[1] = m.RowGroups[1].Columns[1] },
	} {
		wantError(t, withFooter(t, data, change), Choice{}, want)
	}
}

func TestLargeParquetPages(t *testing.T) {
	type post struct{ Text string }
	text := strings.Repeat("a", 2*smallPage)
	for _, codec := range []compress.Codec{&parquet.Snappy, &parquet.Zstd} {
		data := parquetOf(t, []post{{text}}, parquet.Compression(codec), parquet.SkipPageBounds("Text"), parquet.SkipPageStatistics("Text"))
		got, err := readAll(data, Choice{})
		if err != nil || got[0].content != "Text\n"+text+"\n" {
			t.Errorf("a large page of %v is misread: %v", codec, err)
		}
		damaged := withFooter(t, data, func(m *format.FileMetaData) { m.RowGroups[0].Columns[0].MetaData.TotalUncompressedSize = 9 })
		wantError(t, damaged, Choice{}, "impossible size")
	}
	for _, codec := range []compress.Codec{checkedSnappy{&parquet.Snappy}, checkedZstd{&parquet.Zstd}} {
		packed, err := codec.Encode(nil, []byte(text))
		must(t, err)
		if _, err := codec.Decode(make([]byte, 9), packed); !errors.Is(err, errPageSize) {
			t.Errorf("%v unpacks more than the page declares: %v", codec, err)
		}
	}
}

func TestLongParquetRow(t *testing.T) {
	type post struct {
		Words []string `parquet:"words,dict"`
	}
	words := slices.Repeat([]string{strings.Repeat("\x01", 1<<20)}, 12) // Each byte takes six in JSON.
	wantError(t, parquetOf(t, []post{{words}}), Choice{}, "more than 64 MiB")
}

// checkTables fails unless data is refused, or gives tables that keep the promises of Part.
func checkTables(t *testing.T, data []byte) {
	parts, _ := partsOf(data, Choice{})
	for _, part := range parts {
		text, err := textOf(part)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%v could be taken for the end of the text", err)
		}
		if !part.Table {
			continue
		}
		if _, err := csv.NewReader(strings.NewReader(text)).ReadAll(); err != nil || !utf8.ValidString(text) {
			t.Errorf("%q is not UTF-8 CSV: %v", text, err)
		}
	}
}

func TestDamagedParquetNeverPanics(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, name := range []string{"scalars", "nested", "posts-v2"} {
		whole := fixture(t, name+".parquet")
		for range 300 {
			data := slices.Clone(whole)
			data[random.IntN(len(data))] = byte(random.Uint32())
			checkTables(t, data)
		}
	}
}

func FuzzParts(f *testing.F) {
	for _, name := range []string{"scalars.parquet", "nested.parquet", "posts-v2.parquet", "posts-int96.parquet", "methods.zip"} {
		f.Add(fixture(f, name))
	}
	f.Fuzz(checkTables)
}
