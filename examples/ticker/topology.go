package main

import (
	"fmt"
	"math"
	"path/filepath"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/core/window"
)

type options struct {
	trades, out string
	jump        float64
	follow      bool
	tasks       int
}

// A Bar sums up one symbol's trades in one minute.
type Bar struct {
	Symbol                 string
	Minute                 time.Time
	Open, High, Low, Close float64
	Volume, Trades         int64
}

// An Alert reports a bar whose closing price is far from the symbol's previous closing price.
type Alert struct {
	Symbol            string
	Minute            time.Time
	From, To, Percent float64
}

func topology(o options) (*core.Topology, error) {
	if !(o.jump > 0) {
		return nil, fmt.Errorf("--jump %v: give a positive percentage", o.jump)
	}
	source, err := file.New(file.Config{Paths: []string{o.trades}, Format: file.CSV, Columns: columns[:], Follow: o.follow})
	if err != nil {
		return nil, err
	}
	top := core.NewTopology("ticker").Set(core.Guarantee, core.ExactlyOnce).Pin("--jump", fmt.Sprint(o.jump))
	top.Spout("rows", source.Spout())
	top.Bolt("trades", parser()).From("rows", core.None())
	top.Bolt("time", window.Assign(window.EventTime[Trade]{Time: tradeTime, Delay: 5 * time.Second, MaxAhead: 24 * time.Hour})).
		From("trades", core.Global())
	top.Bolt("bars", bars()).From("time", core.Fields("symbol")).Parallelism(o.tasks)
	top.Bolt("alerts", alerts(o.jump)).From("bars", core.Fields("symbol")).Parallelism(o.tasks)
	top.Bolt("write-bars", sink[Bar](o.out, "bars.csv")).From("bars", core.Global())
	top.Bolt("write-alerts", sink[Alert](o.out, "alerts.csv")).From("alerts", core.Global())
	top.Bolt("write-late", sink[Trade](o.out, "late.csv")).FromStream("bars", window.Late, core.Global())
	return top, nil
}

func sink[T any](dir, name string) core.BoltSpec {
	return file.Sink(file.SinkConfig{Path: filepath.Join(dir, name), Fields: core.FieldsOf[T]()})
}

func tradeTime(t Trade) time.Time { return t.Time }

// An openBar is the aggregate of a minute that has not closed yet. Trades may come out of order, so it keeps
// the times of the first and the last trade.
type openBar struct {
	First, Last Trade
	High, Low   float64
	Volume      int64
}

func (b openBar) add(t Trade) openBar {
	if b.First.Time.IsZero() {
		return openBar{First: t, Last: t, High: t.Price, Low: t.Price, Volume: t.Size}
	}
	if t.Time.Before(b.First.Time) {
		b.First = t
	}
	if !t.Time.Before(b.Last.Time) {
		b.Last = t
	}
	b.High = max(b.High, t.Price)
	b.Low = min(b.Low, t.Price)
	b.Volume = b.Volume + t.Size
	return b
}

func bars() core.BoltSpec {
	return window.Bolt(window.Spec[Trade, openBar, Bar]{
		Shape: window.Tumbling(time.Minute),
		Time:  tradeTime,
		Add:   openBar.add,
		Emit: func(w window.Window, b openBar, out *core.Out[Bar]) {
			out.Emit(Bar{b.First.Symbol, w.Start, b.First.Price, b.High, b.Low, b.Last.Price, b.Volume, w.Count})
		},
	})
}

// alerts relies on a symbol's bars closing in order.
func alerts(jump float64) core.BoltSpec {
	return core.Keyed("close", func(b Bar, previous *float64, out *core.Out[Alert]) error {
		if *previous > 0 {
			if percent := math.Round((b.Close / *previous - 1)*1e6) / 1e4; math.Abs(percent) >= jump {
				out.Emit(Alert{b.Symbol, b.Minute, *previous, b.Close, percent})
			}
		}
		*previous = b.Close
		return nil
	})
}
