package main

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/file"
)

// A Trade is one row of the input.
type Trade struct {
	Time   time.Time
	Symbol string
	Price  float64
	Size   int64
}

var columns = [...]string{"DT", "SYMBOL", "PRICE", "SIZE"}

// parser returns a bolt that turns rows into trades. A row that is not a trade becomes a dead letter.
func parser() core.BoltSpec {
	return core.BoltSpec{
		Reads:   core.FieldsOf[file.Row](),
		Streams: []core.Stream{core.StreamOf[Trade](core.DefaultStream)},
		Open: func(t *core.Task) (core.Bolt, error) {
			var table file.Table
			out := core.Output[Trade](t, core.DefaultStream)
			return core.Bolt{Execute: core.Each(t, func(row file.Row) error {
				trade, err := readTrade(&table, &row)
				if errors.Is(err, errNoColumn) {
					return core.Fatal(fmt.Errorf("%s: %w", row.Source, err))
				} else if err != nil {
					return core.Reject(fmt.Errorf("%s, line %d: %w", row.Source, row.Line, err))
				}
				out.Emit(trade)
				return nil
			})}, nil
		},
	}
}

var (
	errNoColumn = errors.New("no column")
	symbol      = regexp.MustCompile(`^\^?[\pL\pN]+([-./=: ][\pL\pN]+)*$`)
)

func readTrade(table *file.Table, row *file.Row) (t Trade, err error) {
	all, err := table.Split(row)
	if err != nil {
		return t, err
	}
	var cells [len(columns)]string
	for i, name := range columns {
		at := table.Index(name)
		if at < 0 {
			return t, fmt.Errorf("%w %s among %q", errNoColumn, name, table.Columns())
		}
		cells[i] = strings.TrimSpace(norm.NFKC.String(all[at]))
	}
	if t.Time, err = parseTime(cells[0]); err != nil {
		return t, err
	}
	t.Symbol = strings.ToUpper(cells[1])
	if !symbol.MatchString(t.Symbol) {
		return t, fmt.Errorf("SYMBOL %q is not a symbol like BRK.B", cells[1])
	}
	if t.Price, err = strconv.ParseFloat(cells[2], 64); err != nil || !(t.Price > 0) || math.IsInf(t.Price, 0) {
		return t, fmt.Errorf("PRICE %q is not a positive number like 1234.56", cells[2])
	}
	if t.Size, err = strconv.ParseInt(strings.TrimSuffix(cells[3], ".0"), 10, 64); err != nil || t.Size < 0 {
		return t, fmt.Errorf("SIZE %q is not a whole number like 1200", cells[3])
	}
	return t, nil
}

var (
	separators  = strings.NewReplacer("/", "-", "T", " ")
	timeLayouts = []string{"2006-1-2 15:04:05", "2006-1-2 15:04:05Z07:00", "2006-1-2 15:04"}
)

// parseTime accepts only dates that begin with the year, since 01/02 is ambiguous. A time with no zone is taken
// as UTC, so bars show the file's own hours.
func parseTime(text string) (time.Time, error) {
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, separators.Replace(text)); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("DT %q is not a time like 2014-09-17 09:30:00.5", text)
}
