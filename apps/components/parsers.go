package components

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/core/registry"
	"github.com/gust-stream/gust/internal/fieldname"
	"github.com/gust-stream/gust/internal/jsonvalue"
	"github.com/gust-stream/gust/internal/nearest"
)

// A splitter belongs to one task. It fills a cell for each parsed field.
type splitter func(in *core.Tuple, text string, cells []any) error

// parser returns a bolt that emits the named cells, converted to their types, and then the kept fields.
func parser(o parserOptions, at *registry.Site, names []string, open func(*core.Task) splitter) (core.BoltSpec, error) {
	for _, usual := range []string{"text", "value", "args"} {
		if o.Input == "" && slices.Contains(at.Fields, usual) {
			o.Input = usual
		}
	}
	if o.Input == "" {
		return core.BoltSpec{}, optionError("input", "name the field to parse: one of %q", at.Fields)
	}
	typed, err := o.converters(names)
	keep := withPassThrough(at, o.Keep)
	// The field "fault" is a file source's report of a broken row only if the input also has "layout".
	fromFile := slices.Contains(at.Fields, "layout")
	return core.BoltSpec{Streams: emits(names, keep), Open: func(t *core.Task) (core.Bolt, error) {
		split, cells, out := open(t), make([]any, len(names)), core.Output[core.Values](t, core.DefaultStream)
		absent := &absences{task: t, names: slices.Clone(names)}
		var row core.Values
		return core.Bolt{Close: absent.report, Execute: func(in *core.Tuple) (err error) {
			if fault := in.Get("fault"); fromFile && !fault.IsNull() && fault.String() != "" {
				return core.Reject(errors.New(fault.String()))
			}
			var text string
			if err := in.Get(o.Input).Decode(&text); err != nil {
				return core.Reject(err)
			}
			if err := split(in, text, cells); err != nil {
				return core.Reject(err)
			}
			absent.note(cells)
			if row, err = typed.row(row[:0], cells); err != nil {
				return core.Reject(err)
			}
			row = pick(row, in, keep)
			out.Emit(row)
			return nil
		}}, nil
	}}, cmp.Or(at.Need("input", o.Input), at.Need("keep", o.Keep...), err)
}

// absences detects a field that no row has, since its name is probably misspelt.
type absences struct {
	task  *core.Task
	names []string // A name becomes "" once the field has been seen or reported.
	rows  int
}

func (a *absences) note(cells []any) {
	const enough = 1000
	a.rows++
	if a.rows > enough {
		return
	}
	for i, cell := range cells {
		if cell != nil {
			a.names[i] = ""
		}
	}
	if a.rows == enough {
		_ = a.report()
	}
}

func (a *absences) report() error {
	if never := without(a.names, ""); len(never) > 0 && a.rows > 0 {
		a.task.Logger().Warn("no row so far has these fields, so they are null", "fields", never, "rows", a.rows)
	}
	clear(a.names)
	return nil
}

type jsonOptions struct {
	Fields registry.Pairs `required:"true" doc:"keys, or a map from field to a path such as user.name or tags.0"`
	parserOptions
}

func parseJSON(o jsonOptions, at *registry.Site) (core.BoltSpec, error) {
	byPosition := slices.ContainsFunc(valuesOf(o.Fields), func(path string) bool { return strings.IndexAny(path, "0123456789") == 0 })
	split := func(_ *core.Tuple, text string, cells []any) (err error) {
		object, err := jsonvalue.Parse(text)
		if err != nil {
			return err
		}
		if object.Type != gjson.JSON || object.IsArray() && !byPosition {
			return errors.New("not a JSON object")
		}
		for i, f := range o.Fields {
			if cells[i], err = jsonvalue.At(object, f.Value); err != nil {
				return fmt.Errorf("field %q: %w", f.Name, err)
			}
		}
		return nil
	}
	return parser(o.parserOptions, at, namesOf(o.Fields), func(*core.Task) splitter { return split })
}

type csvOptions struct {
	Fields    registry.Pairs `required:"true" doc:"columns, or a map from field to column"`
	Columns   []string       `doc:"the names of all columns, for rows with no header; by default, the fields"`
	Separator string         `default:"," doc:"the separator between the cells of rows with no header"`
	parserOptions
}

func parseCSV(o csvOptions, at *registry.Site) (core.BoltSpec, error) {
	if o.Separator == `\t` {
		o.Separator = "\t"
	}
	if len(o.Separator) != 1 || !strings.Contains(",;|\t", o.Separator) {
		return core.BoltSpec{}, optionError("separator", `want one of , ; | and \t, not %q`, o.Separator)
	}
	var header []string
	for _, f := range o.Fields {
		header = append(header, f.Value)
		if o.Columns != nil && columnOf(o.Columns, f.Value) < 0 {
			return core.BoltSpec{}, &registry.Error{Option: "fields", Err: nearest.Unknown("column", f.Value, o.Columns)}
		}
	}
	if o.Columns != nil {
		header = slices.Clone(o.Columns)
	}
	for i, name := range header {
		header[i] = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	layout := o.Separator + strings.Join(header, o.Separator)
	return parser(o.parserOptions, at, namesOf(o.Fields), func(t *core.Task) splitter {
		return (&csvSplitter{task: t, fields: o.Fields, given: layout}).split
	})
}

type csvSplitter struct {
	task   *core.Task
	fields registry.Pairs
	given  string // given is the layout for rows that have none.
	table  file.Table
	layout string // layout is the layout that places was computed for.
	places []int
}

func (s *csvSplitter) split(in *core.Tuple, text string, cells []any) error {
	layout, fromFile := in.Get("layout").Any().(string)
	row := file.Row{Text: text, Layout: cmp.Or(layout, s.given)}
	all, err := s.table.Split(&row)
	if err != nil {
		return err
	}
	if fromFile && layout == "" && s.isHeader(in, all) { // The rows would be read by position, and the header ignored.
		return core.Fatal(fmt.Errorf(`%s:1: this row is a header: leave "columns" out, and put the parser straight after the source`, in.Get("source")))
	}
	if row.Layout != s.layout {
		s.places = s.places[:0]
		for _, f := range s.fields {
			place := columnOf(s.table.Columns(), f.Value)
			if place < 0 { // Every row of the file would be a dead letter.
				return core.Fatal(fmt.Errorf("%s: %w", in.Get("source"), nearest.Unknown("column", f.Value, s.table.Columns())))
			}
			if columns := s.table.Columns(); slices.Contains(columns[place+1:], columns[place]) {
				s.task.Logger().Warn("several columns have this name, and the first is read", "column", columns[place], "source", in.Get("source").String())
			}
			s.places = append(s.places, place)
		}
		s.layout = row.Layout
	}
	for i, place := range s.places {
		cells[i] = all[place]
	}
	return nil
}

// isHeader reports whether a file's first row names every wanted column.
func (s *csvSplitter) isHeader(in *core.Tuple, cells []string) bool {
	return in.Get("line").Any() == int64(1) && !slices.ContainsFunc(valuesOf(s.fields), func(name string) bool { return columnOf(cells, name) < 0 })
}

func columnOf(columns []string, name string) int {
	if exact := slices.Index(columns, name); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(columns, func(column string) bool { return fieldname.Fold(column) == fieldname.Fold(name) })
}

type regexOptions struct {
	Pattern string `required:"true" doc:"a regular expression in RE2's syntax; each (?P<name>…) is a field"`
	parserOptions
}

var errNoMatch = errors.New("the text does not match the pattern")

func parseRegex(o regexOptions, at *registry.Site) (core.BoltSpec, error) {
	// A YAML block ends with a line break, which no row has.
	pattern, err := regexp.Compile(strings.TrimSuffix(o.Pattern, "\n"))
	if err != nil {
		return core.BoltSpec{}, optionError("pattern", "%w", err)
	}
	var names []string
	var groups []int
	for i, name := range pattern.SubexpNames() {
		if name != "" {
			names = append(names, name)
			groups = append(groups, i)
		}
	}
	if len(names) == 0 {
		return core.BoltSpec{}, optionError("pattern", "it has no named group, such as (?P<word>\\w+)")
	}
	split := func(_ *core.Tuple, text string, cells []any) error {
		match := pattern.FindStringSubmatchIndex(text)
		if match == nil {
			return errNoMatch
		}
		for i, group := range groups {
			cells[i] = nil
			if match[2*group] >= 0 {
				cells[i] = text[match[2*group]:match[2*group+1]]
			}
		}
		return nil
	}
	return parser(o.parserOptions, at, names, func(*core.Task) splitter { return split })
}
