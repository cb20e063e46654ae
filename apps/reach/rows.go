package reach

import (
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/width"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/internal/fieldname"
)

// A layout says where a file has its two columns.
type layout struct {
	Line               int64 // Line is the last line that was read.
	Width, Key, Member int
}

// headless is the layout of a file with no header, as most edge lists are.
var headless = layout{Width: 2, Key: 0, Member: 1}

// A rowReader turns rows into pairs. It runs in the spout's task, so it sees
// each file's rows in order.
type rowReader struct {
	relation
	source  *file.Source
	out     *core.Out[pair]
	headers map[string]*layout // headers is keyed by file name.
}

func (r relation) rowsBolt(source *file.Source) core.BoltSpec {
	const saved = "headers"
	return core.BoltSpec{
		Streams: []core.Stream{core.StreamOf[pair](core.DefaultStream)},
		Open: func(t *core.Task) (bolt core.Bolt, err error) {
			reader := &rowReader{r, source, core.Output[pair](t, core.DefaultStream), map[string]*layout{}}
			if data, found := t.Restored()[saved]; found {
				err = json.Unmarshal(data, &reader.headers)
			}
			bolt.Execute = core.Each(t, func(row file.Row) error {
				at, err := reader.layoutOf(t.Context(), row)
				if err != nil {
					return err
				}
				if err := reader.read(row, at); err != nil {
					return core.Reject(fmt.Errorf("%s, line %d: %w", row.Source, row.Line, err))
				}
				return nil
			})
			if index, _ := t.Index(); index == 0 { // The other tasks read nothing.
				bolt.Save = func(uint64) (map[string][]byte, error) {
					data, err := json.Marshal(reader.headers)
					return map[string][]byte{saved: data}, err
				}
			}
			return bolt, err
		},
	}
}

// layoutOf returns the layout of a row's file. The spout identifies a file by its contents, so it may resume
// one under a name that is new here. The header is then among the rows that an earlier run read.
func (r *rowReader) layoutOf(ctx context.Context, row file.Row) (*layout, error) {
	at := r.headers[row.Source]
	if at == nil || row.Line <= at.Line { // A line number that goes back means a new file under the same name.
		at = new(headless)
		if info, err := os.Stat(row.Source); err == nil && info.Mode().IsRegular() && row.Line > 1 {
			for earlier, err := range r.source.Rows(ctx, row.Source) {
				if err = cmp.Or(err, ctx.Err()); err != nil {
					return nil, err
				} else if earlier.Line >= row.Line {
					break
				}
				_, _ = r.cells(earlier.Text, at) // Errors in this row were reported when it was first read.
			}
		}
		r.headers[row.Source] = at
	}
	at.Line = row.Line
	return at, nil
}

func (r *rowReader) read(row file.Row, at *layout) error {
	if row.Fault != "" {
		return errors.New(row.Fault)
	}
	cells, err := r.cells(row.Text, at)
	if cells == nil {
		return err
	}
	return r.emit(cells[at.Key], cells[at.Member])
}

// cells splits a row. It returns no cells for a comment or a header. A header changes the layout.
func (r *rowReader) cells(row string, at *layout) (fitting []string, err error) {
	if text := strings.Trim(row, " \t,;|\""); text == "" || strings.HasPrefix(text, "#") || strings.HasPrefix(text, "sep=") {
		return nil, nil
	}
	for _, cells := range readings(row) {
		if key, member := column(cells, r.keyNames), column(cells, r.memberNames); key >= 0 && member >= 0 {
			at.Width, at.Key, at.Member = len(cells), key, member
			return nil, nil
		}
		if fitting == nil && max(at.Key, at.Member) < len(cells) && len(cells) <= at.Width {
			fitting = cells
		}
	}
	if fitting == nil {
		err = fmt.Errorf("want %d columns, with %s in column %d and %s in column %d; a header can name others",
			at.Width, r.keyNames[0], at.Key+1, r.memberNames[0], at.Member+1)
	}
	return fitting, err
}

func (r *rowReader) emit(key, member string) error {
	p, err := r.clean(pair{Key: key, Member: member})
	if err != nil {
		return err
	}
	for _, name := range []*string{&p.Key, &p.Member} {
		if *name, err = unformatted(*name); err != nil {
			return err
		}
	}
	r.out.Emit(p)
	return nil
}

// column returns the index of the cell that matches the earliest of names, or -1.
func column(cells, names []string) int {
	folded := make([]string, len(cells))
	for i, cell := range cells {
		folded[i] = strings.TrimSuffix(fieldname.Fold(cell), "id")
	}
	for _, name := range names {
		if i := slices.Index(folded, name); i >= 0 {
			return i
		}
	}
	return -1
}

// readings returns one way to split a row for each separator that the row contains. Spaces come last, since
// names may contain them.
func readings(text string) (all [][]string) {
	for _, separator := range "\t;|, " {
		if !strings.ContainsRune(text, separator) {
			continue
		}
		// Tabs are not trimmed, because the tab after an empty cell would be lost.
		reader := csv.NewReader(strings.NewReader(strings.Trim(text, " ")))
		reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = separator, true, separator != '\t'
		cells, _ := reader.Read()
		for len(cells) > 2 && strings.TrimSpace(cells[len(cells)-1]) == "" {
			cells = cells[:len(cells)-1]
		}
		all = append(all, cells)
		if separator == '\t' {
			break // No name contains a tab.
		}
	}
	return all
}

var (
	wholeNumber = regexp.MustCompile(`^(\d+)(?:\.00?)?$`)
	shownNumber = regexp.MustCompile(`^\d([.,]\d+[eE]\+?|[eE]\+)\d+$|^\d{1,3}([,.'\pZ]\d{3})+$`)
)

// unformatted undoes what pandas does to a numeric id, and refuses what a
// spreadsheet does. Either would match no id in the other file.
func unformatted(name string) (string, error) {
	if match := wholeNumber.FindStringSubmatch(width.Fold.String(name)); match != nil {
		return match[1], nil
	}
	if _, err := netip.ParseAddr(name); err != nil && shownNumber.MatchString(name) {
		return "", fmt.Errorf("%.40q looks like an id that a spreadsheet has formatted as a number: save the column as text", name)
	}
	return name, nil
}
