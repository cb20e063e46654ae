package file

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/gust-stream/gust/core"
)

// A rowWriter turns tuples into the lines of one format.
type rowWriter struct {
	format Format
	names  []string
	keys   [][]byte // keys holds the names, encoded as JSON.
	header []byte

	line  bytes.Buffer
	table *csv.Writer // table writes into line.
	cells []string
}

func newRowWriter(config SinkConfig) (*rowWriter, error) {
	w := &rowWriter{format: config.Format, cells: make([]string, len(config.Fields))}
	if w.format == Auto {
		ext := Format(strings.TrimPrefix(strings.ToLower(filepath.Ext(config.Path)), "."))
		switch ext {
		case CSV, TSV:
			w.format = ext
		case "gz":
			return nil, fmt.Errorf("%s: a file sink does not compress", config.Path)
		default:
			w.format = JSON
		}
	}
	for _, f := range config.Fields {
		key, _ := json.Marshal(f.Name) // A string always encodes.
		w.names = append(w.names, f.Name)
		w.keys = append(w.keys, key)
	}
	switch w.format {
	case JSON:
	case Lines:
		if len(w.names) != 1 {
			return nil, fmt.Errorf("the format %q takes one field, not %q", Lines, w.names)
		}
	case CSV, TSV:
		w.table = csv.NewWriter(&w.line)
		if w.format == TSV {
			w.table.Comma = '\t'
		}
		err := w.writeCells(w.names)
		w.header = bytes.Clone(w.line.Bytes())
		return w, err
	default:
		return nil, fmt.Errorf("unknown format %q: use json, csv, tsv or lines", w.format)
	}
	return w, nil
}

// layout describes the rows. Checkpoints store it, to detect a change.
func (w *rowWriter) layout() string { return fmt.Sprintf("%s rows of %q", w.format, w.names) }

// row returns the tuple's line, valid until the next call. Its errors are rejections.
func (w *rowWriter) row(in *core.Tuple) ([]byte, error) {
	w.line.Reset()
	var err error
	switch w.format {
	case JSON:
		err = w.writeObject(in)
	case Lines:
		text := cellText(in.Get(w.names[0]))
		if strings.ContainsAny(text, "\r\n") {
			err = fmt.Errorf("field %q has a line break, so it would be two rows", w.names[0])
		}
		w.line.WriteString(text + "\n")
	default:
		for i, name := range w.names {
			w.cells[i] = escapeFormula(cellText(in.Get(name)))
		}
		err = w.writeCells(w.cells)
	}
	return w.line.Bytes(), core.Reject(err)
}

func (w *rowWriter) writeObject(in *core.Tuple) error {
	separator := byte('{')
	for i, name := range w.names {
		value, err := in.Get(name).MarshalJSON()
		if err != nil {
			return fmt.Errorf("field %q: %w", name, err)
		}
		w.line.WriteByte(separator)
		w.line.Write(w.keys[i])
		w.line.WriteByte(':')
		w.line.Write(value)
		separator = ','
	}
	w.line.WriteString("}\n")
	return nil
}

func (w *rowWriter) writeCells(cells []string) error {
	if len(cells) == 1 && cells[0] == "" {
		w.line.WriteString("\"\"\n") // Readers would skip an empty line.
		return nil
	}
	return w.table.WriteAll([][]string{cells})
}

func cellText(v core.Value) string {
	switch x := v.Any().(type) {
	case nil:
		return ""
	case string:
		return x
	case time.Time:
		return x.Format(time.RFC3339Nano)
	}
	text, err := v.MarshalJSON()
	if err != nil {
		return v.String()
	}
	return strings.Trim(string(text), `"`) // Bytes are quoted base64.
}

var plainNumber = regexp.MustCompile(`^[-+]?[0-9.]+([eE][-+]?[0-9]+)?$`)

// escapeFormula keeps a spreadsheet from running a cell as a formula.
func escapeFormula(cell string) string {
	if cell != "" && strings.IndexByte("=+-@\t\r", cell[0]) >= 0 && !plainNumber.MatchString(cell) {
		return "'" + cell
	}
	return cell
}
