package container

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

// Checkpoints hold offsets in these texts, so they must not change.
const (
	maySheet = `,,,
Posts of May,,,
,,,
text,time,,
=.= #tired,2024-05-01 10:20:30,,
,,,
#picnic,2024-05-01 00:00:00,,01:02:03
`
	aprilSheet = "\"\"\none column\n"
	cellsSheet = `text,"#野餐# ""a"", b
c 😀"
return,"a` + "\r" + `b"
no escape,_x000D_
digits,007
id,4912345678901234
large,1500000000000000000000
small,0.0000001
thousands,1234567.5
percent,0.25
unit,45413
red,-3
true,true
false,false
day,2024-05-01 00:00:00
built-in 14,2024-05-01 10:20:30
built-in 16,2024-05-01 10:20:30
built-in 20,2024-05-01 10:20:30
built-in 22,2024-05-01 10:20:30
built-in 31,2024-05-01 10:20:30
built-in 58,2024-05-01 10:20:30
Chinese,2024-05-01 10:20:30
locale,2024-05-01 10:20:30
time,10:20:30
duration,30:00:05
Unix time,1714558830
sum,3
joined,#tea
error,
rich,#picnic
`
)

const spreadsheetML = ` xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`

// bookOf returns a workbook with one sheet, "s", and no styles.
func bookOf(t testing.TB, rows string, more ...entry) []byte {
	return zipOf(t, append(more,
		entry{"[Content_Types].xml", `<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"/>`},
		entry{"_rels/.rels", relationships("officeDocument", "xl/workbook.xml")},
		entry{"xl/_rels/workbook.xml.rels", relationships("worksheet", "worksheets/data.xml")},
		entry{"xl/workbook.xml", `<workbook` + spreadsheetML + ` xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships">` +
			`<sheets><sheet name="s" sheetId="1" r:id="one"/></sheets></workbook>`},
		entry{"xl/worksheets/data.xml", `<worksheet` + spreadsheetML + `><sheetData>` + rows + `</sheetData></worksheet>`},
	)...)
}

func relationships(kind, target string) string {
	return `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"><Relationship Id="one" ` +
		`Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/` + kind + `" Target="` + target + `"/></Relationships>`
}

func sharedStrings(items string) entry {
	return entry{"xl/sharedStrings.xml", `<sst` + spreadsheetML + `>` + items + `</sst>`}
}

func TestCellsGiveTheirTrueValues(t *testing.T) {
	for _, name := range []string{"cells.xlsx", "cells-1904-inline.xlsx"} {
		wantTexts(t, fixture(t, name), Choice{}, entry{"cells", cellsSheet})
	}
}

func TestChosenSheets(t *testing.T) {
	data := fixture(t, "sheets.xlsx")
	may, april := entry{"微博", maySheet}, entry{"April", aprilSheet}
	wantTexts(t, data, Choice{Prefer: []string{"April"}}, may, april)
	wantTexts(t, data, Choice{Only: []string{"*"}}, may, april)
	wantTexts(t, data, Choice{Only: []string{"A*"}}, april)
	wantTexts(t, data, Choice{Only: []string{"secret"}}, entry{"secret", "hidden\n"})
	wantError(t, data, Choice{Only: []string{"June"}}, `matches "June"; it has "微博", "empty", "secret", "chart", "April"`)
	wantError(t, data, Choice{Only: []string{"empty"}}, "sheets are empty")
}

func TestCellsOfUnusualWriters(t *testing.T) {
	shared := sharedStrings(`<si><t>#a_xD83D__xDE00_b _x005F_xD83D__x005F_xDE00_</t></si><si><t>東京</t><rPh sb="0" eb="2"><t>トウキョウ</t></rPh></si>`)
	for cell, want := range map[string]string{
		`<c><v>1234567890123456789</v></c>`:                    "1234567890123456789",
		`<c><v>1234567890123456789.0</v></c>`:                  "1234567890123456789",
		`<c><v>1.23456789012346E+18</v></c>`:                   "1234567890123460000",
		`<c><v>1.0E2</v></c>`:                                  "100",
		`<c s="9"><v>0.10000000000000001</v></c>`:              "0.1",
		`<c t="b"><v>true</v></c>`:                             "true",
		`<c t="d"><v>2024-05-01T10:20:30.000Z</v></c>`:         "2024-05-01T10:20:30.000Z",
		`<c t="str"><v>a_x0009__xd83d__xde00_b</v></c>`:        "a\t😀b",
		`<c t="str"><v>_x005F_x0009_</v></c>`:                  "_x0009_",
		`<c t="str"><f>""</f><v></v></c>`:                      "",
		`<c t="inlineStr"><is><t><![CDATA[<a>]]></t></is></c>`: "<a>",
		`<c t="s"><v>0</v></c>`:                                "#a😀b _xD83D__xDE00_",
		`<c t="s"><v>1</v></c>`:                                "東京",
	} {
		// Rows and cells need not state their positions.
		data := bookOf(t, `<row/><row>`+cell+`<c/><c><v>7</v></c></row><row r="4"><c r="B4"><v>8</v></c></row>`, shared)
		wantTexts(t, data, Choice{}, entry{"s", ",,\n" + want + ",,7\n,,\n,8,\n"})
	}
}

func TestCustomFormats(t *testing.T) {
	for want, codes := range map[cellKind][]string{
		kindDate: {
			`yyyy-mm-dd`, `YYYY-MM-DD HH:MM:SS`, `yyyy\-mm\-dd\ h:mm:ss.000`, `yyyy年m月d日`, `yyyy"年"m"月"d"日";@`, `mmm`, `dd.mm.yyyy`,
			`[DBNum1][$-804]m"月"d"日"`, `上午/下午h"时"mm"分"`, `[$-411]ggge"年"m"月"d"日"`, `[$-409]h:mm\ AM/PM;@`, `[$-x-sysdate]dddd`, `mm:ss.0`,
			`yyyy-mm-dd"T"hh:mm:ss"Z"`, `yyyy-mm-ddThh:mm:ss`, `[$-804]aaaa;@`,
		},
		kindDuration: {`[h]:mm:ss`, `[mm]:ss`},
		kindNumber: {
			``, `General`, `GENERAL`, `G/通用格式`, `G/標準`, `@`, `0`, `0_ `, `0.00E+00`, `##0.0e+0`, `0 "days"`, `0\d`, `0 m`, `[Red]0`, `[$USD] #,##0`,
			`0_);[Red]\(0\)`, `_-* #,##0\ _D_M_-`, `[$-409]General`, `"yes";"yes";"no"`,
		},
	} {
		for _, code := range codes {
			if got := customFormatKind(code); got != want {
				t.Errorf("%s has kind %d, want %d", code, got, want)
			}
		}
	}
}

func TestEverySecondOfADay(t *testing.T) {
	for second := range secondsPerDay {
		// Excel keeps 15 digits.
		stored := fmt.Sprintf("%.15g", 45413+float64(second)/secondsPerDay)
		want := fmt.Sprintf("2024-05-01 %02d:%02d:%02d", second/3600, second/60%60, second%60)
		if got := cellText(stored, kindDate, false); got != want {
			t.Fatalf("%s gives %s, want %s", stored, got, want)
		}
	}
}

func TestRefusedWorkbooks(t *testing.T) {
	const first = `<row r="2"><c r="B2"><v>1</v></c></row>`
	for rows, want := range map[string]string{
		``: "the workbook is empty",
		first + "<row><c t=\"str\"><v>\x08</v></c></row>": "at row 3: XML syntax error",
		first + `<row><c><v>1</c></row>`:                  "at row 3: XML syntax error",
		first + `<row r="1"/>`:                            "out of order",
		first + `<row r="1048577"/>`:                      "out of range",
		first + `<row><c r="B3"/><c r="A3"/></row>`:       `cell "A3" is out of order`,
		first + `<row><c s="x"><v>1</v></c></row>`:        "not the number of a style",
		first + `<row><c t="s"><v>x</v></c></row>`:        "not the number of a shared string",
		first + `<row><c t="s"><v>1</v></c></row>`:        "shared strings are missing",

		`<row r="99999"><c r="XFD99999"><v>1</v></c></row>`: "exceed 200 million",
	} {
		wantError(t, bookOf(t, rows, sharedStrings(`<si><t>a</t></si>`)), Choice{}, want)
	}
}

// withMember returns an archive with one more member, whose header need not be true.
func withMember(t *testing.T, data []byte, header zip.FileHeader) []byte {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	must(t, err)
	var changed bytes.Buffer
	w := zip.NewWriter(&changed)
	for _, file := range archive.File {
		must(t, w.Copy(file))
	}
	_, err = w.CreateRaw(&header)
	must(t, err)
	must(t, w.Close())
	return changed.Bytes()
}

func TestWorkbookIsCheckedBeforeItIsUnpacked(t *testing.T) {
	for want, header := range map[string]zip.FileHeader{
		"more than 1 GiB":     {Name: "xl/a.xml", UncompressedSize64: 1<<63 + 1},
		"more than 200 times": {Name: "xl/a.xml", UncompressedSize64: smallWorkbookSize},
		"checksum error":      {Name: "xl/a.xml", CRC32: 1},
	} {
		wantError(t, withMember(t, fixture(t, "cells.xlsx"), header), Choice{}, want)
	}
}

func TestLargeWorkbookUsesNoTemporaryFile(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	// By default, excelize moves shared strings of more than 16 MiB to a file.
	data := bookOf(t, `<row><c><v>1</v></c></row>`, sharedStrings(strings.Repeat(" ", 17<<20)))
	_, err := partsOf(data, Choice{})
	must(t, err)
	files, err := os.ReadDir(folder)
	must(t, err)
	if len(files) > 0 {
		t.Errorf("found %v", files)
	}
}

func TestSheetsOpenAgainAndAtOnce(t *testing.T) {
	parts, err := partsOf(fixture(t, "cells.xlsx"), Choice{})
	must(t, err)
	runtime.GC() // This drops the unpacked workbook.
	var readers errgroup.Group
	for range 4 {
		readers.Go(func() error {
			text, err := textOf(parts[0])
			if err == nil && text != cellsSheet {
				return fmt.Errorf("got %q", text)
			}
			return err
		})
	}
	must(t, readers.Wait())

	r, err := parts[0].Open()
	must(t, err)
	must(t, r.Close())
	if _, err := io.ReadAll(r); err == nil {
		t.Error("a closed sheet can be read")
	}
}
