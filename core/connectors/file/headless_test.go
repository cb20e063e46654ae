package file

import (
	"slices"
	"testing"
)

// namesText stands for a reader that knows the names of its columns.
func namesText(cells []string) bool { return slices.Contains(cells, "text") }

var headlessTables = []struct{ name, text, want string }{
	{"a header", "a,text\n1,x\n", "[a|text] 2:1|x"},
	{"commas", "1,x\n2,y\n", "[1|2] 1:1|x 2:2|y"},
	{"quotes and a BOM", "\uFEFF\"1\",\"x\ny\"\r\n\"2\",\"z\"\r\n", "[1|2] 1:1|x\ny 3:2|z"},
	{"tabs", "1\tx, y\n2\tz\n", "[1|2] 1:1|x, y 2:2|z"},
	{"Excel's tip", "sep=;\n1;x\n2;y\n", "[1|2] 2:1|x 3:2|y"},
	{"a single row", "1|x|y", "[1|2|3] 1:1|x|y"},
	{"a single cell", "x\n", "[1] 1:x"},
	{"a single column", "x\ny\n\"z, w\"\n", "[1] 1:x 2:y 3:z, w"},
	{"a single column with commas", "x\ny\nz, w\n", "[1] 1:x 2:y 3:z, w"},
	{"a single column that begins with a comma", "x,y\nz\nw\n", "[1] 1:x,y 2:z 3:w"},
	{"a header above commas", "text\nx\ny\nz, w\n", "[text] 2:x 3:y 4:z, w"},
	{"a title", "Export\n\n1,x\n2,y\n", "[1|2] 3:1|x 4:2|y"},
	{"a title and a single row", "Export\n1,x,y\n", "[1|2|3] 2:1|x|y"},
	{"a padded title", "Export,,\n1,x,y\n2,z,w\n", "[1|2|3] 2:1|x|y 3:2|z|w"},
	{"empty cells in the first row", "1,x,\n2,y,z\n3,v,w\n", "[1|2|3] 1:1|x| 2:2|y|z 3:3|v|w"},
	{"a last column that is mostly empty", "1,x,\n2,y,\n3,v,w\n", "[1|2|3] 1:1|x| 2:2|y| 3:3|v|w"},
	{"a row like the numbers", "0,x\n1,2\n", "[1|2] 1:0|x 2:1|2"},
}

func TestTablesWithoutAHeader(t *testing.T) {
	for _, c := range headlessTables {
		t.Run(c.name, func(t *testing.T) { wantRows(t, Config{IsHeader: namesText}, c.text, c.want) })
	}
}

// A pipe that pauses after the notes looks like a whole table, so only a file is tested.
func TestANoteThatNamesAColumnIsNoHeader(t *testing.T) {
	path := putTemp(t, "f", "text,all\nMade,1 May\n1,x,y\n2,z,w\n3,u,v\n")
	rows := must(readAll(t, Config{Paths: []string{path}, Columns: []string{"text"}, IsHeader: namesText}, nil))
	if got := show(rows); got != "[1|2|3] 3:1|x|y 4:2|z|w 5:3|u|v" {
		t.Errorf("got %q", got)
	}
}

func TestNumberedColumnsAreSaved(t *testing.T) {
	config := Config{Paths: []string{putTemp(t, "f", "0,x\n1,2\n")}, IsHeader: namesText}
	r := start(t, config, nil)
	must(r.take(1))
	config.IsHeader = nil
	if got := show(must(readAll(t, config, r.stop()))); got != "[1|2] 2:1|2" {
		t.Errorf("got %q", got)
	}
}

var scripts = []struct{ name, text, want string }{
	{"an array", "window.YTD.tweets.part0 = [ {\"a\":1}, {\"a\":2} ]", `1:{"a":1} 1:{"a":2}`},
	{"on the next line", "Grailbird.data.tweets_2015_08 = \n [ {\n\"a\":1}\n]\n", "2:{\n\"a\":1}"},
	{"an object", "\uFEFFvar x = {\"a\":1};", `1:{"a":1}`},
	{"an indented object", "const x={\n \"a\":1\n};\n", "1:{\n \"a\":1\n}"},
	{"an empty list", "window.YTD.like.part0 = [ ]", ""},
	{"joined", "a.b0 = [{\"a\":1}]a.b1 = [ ];\uFEFFa['b2'] =\n[{\"a\":2}];\nvar c = {};", `1:{"a":1} 2:{"a":2} 3:{}`},
	{"other code", "a = [{}];\nalert(1)\n", "1:{} 2:alert(1)"},
	{"cut short", "a = [{},{\"a\"", "1:{} 1:!"},
}

func TestJSONBehindAnAssignment(t *testing.T) {
	for _, c := range scripts {
		t.Run(c.name, func(t *testing.T) {
			wantRows(t, Config{}, c.text, c.want)
			wantRows(t, Config{Format: JSON}, c.text, c.want)
		})
	}
	wantRows(t, Config{}, "a=b,c\n1,2\n", "[a=b|c] 2:1|2")
}
