package core_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
)

func runQuietly(t *core.Topology) {
	if err := worker.Run(context.Background(), t, worker.Options{Logger: slog.New(slog.DiscardHandler)}); err != nil {
		log.Fatal(err)
	}
}

func printer[T any]() core.BoltSpec {
	return core.Sink(func(in T) error {
		_, err := fmt.Println(in)
		return err
	})
}

func ExampleFunc() {
	type Word struct{ Word string }
	t := core.NewTopology("words")
	t.Spout("lines", core.FromSlice([]string{"to be", "or not"}))
	t.Bolt("split", core.Func(func(line string, out *core.Out[Word]) error {
		for word := range strings.FieldsSeq(line) {
			out.Emit(Word{word})
		}
		return nil
	})).From("lines", core.Shuffle())
	t.Bolt("print", core.Sink(func(w Word) error {
		_, err := fmt.Println(w.Word)
		return err
	})).From("split", core.Shuffle())
	if err := worker.Run(context.Background(), t, worker.Options{}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// to
	// be
	// or
	// not
}

func ExampleFieldsOf() {
	type Post struct {
		AuthorName string
		Text       string `gust:"body"`
		Draft      bool   `gust:"-"`
	}
	fmt.Println(core.FieldsOf[Post](), core.FieldsOf[int]())
	// Output: [{author_name string} {body string}] [{value int}]
}

// A bolt with a setting of its own, and a named stream beside the default one.
func ExampleBoltSpec() {
	t := core.NewTopology("sizes").Set("sizes.limit", 10)
	t.Spout("numbers", core.FromSlice([]int{3, 30, 4}))
	t.Bolt("sort", core.BoltSpec{
		Streams: []core.Stream{core.StreamOf[int](core.DefaultStream), core.StreamOf[int]("large")},
		Open: func(t *core.Task) (core.Bolt, error) {
			small, large := core.Output[int](t, core.DefaultStream), core.Output[int](t, "large")
			limit, _ := t.Config("sizes.limit").(int)
			return core.Bolt{Execute: core.Each(t, func(n int) error {
				if n > limit {
					large.Emit(n)
				} else {
					small.Emit(n)
				}
				return nil
			})}, nil
		},
	}).From("numbers", core.Shuffle())
	t.Bolt("print", printer[int]()).FromStream("sort", "large", core.Shuffle())
	runQuietly(t)
	// Output: 30
}

// Each id passes once, for as long as it is remembered.
func ExampleState() {
	t := core.NewTopology("dedupe")
	t.Spout("ids", core.FromSlice([]string{"a", "b", "a"}))
	t.Bolt("first", core.BoltSpec{Keyed: true, Open: func(t *core.Task) (core.Bolt, error) {
		seen := core.OpenState(t, core.StateSpec[bool]{Name: "seen", TTL: time.Hour})
		return core.Bolt{Execute: core.Each(t, func(id string) error {
			if _, found := seen.Get(); !found {
				seen.Set(true)
				fmt.Println(id)
			}
			return nil
		})}, nil
	}}).From("ids", core.Fields("value"))
	runQuietly(t)
	// Output:
	// a
	// b
}

func ExampleKeyed() {
	type Sale struct {
		Shop   string
		Amount int
	}
	t := core.NewTopology("sales")
	t.Spout("sales", core.FromSlice([]Sale{{"north", 5}, {"south", 1}, {"north", 2}}))
	t.Bolt("sum", core.Keyed("total", func(in Sale, total *int, out *core.Out[Sale]) error {
		*total += in.Amount
		out.Emit(Sale{in.Shop, *total})
		return nil
	})).From("sales", core.Fields("shop"))
	t.Bolt("print", printer[Sale]()).From("sum", core.None())
	runQuietly(t)
	// Output:
	// {north 5}
	// {south 1}
	// {north 7}
}

func ExampleTopology_Validate() {
	t := core.NewTopology("typo")
	t.Spout("words", core.FromSlice([]Word{}))
	t.Bolt("print", printer[Word]()).From("words", core.Fields("wrod"))
	fmt.Println(t.Validate())
	// Output: topology "typo": bolt "print": it groups by the field "wrod", but stream "default" of "words" has ["word"]
}

// A spout over something that blocks reads it on another goroutine, and is woken.
func ExampleSpoutSpec() {
	t := core.NewTopology("live")
	t.Spout("countdown", core.SpoutSpec{
		Streams: []core.Stream{core.StreamOf[int](core.DefaultStream)},
		Open: func(t *core.Task) (core.Spout, error) {
			out, arrived := core.Output[int](t, core.DefaultStream), make(chan int, 3)
			go func() {
				for n := 3; n > 0; n-- {
					arrived <- n
					t.Wake()
				}
				close(arrived)
				t.Wake()
			}()
			return core.Spout{Next: func() error {
				select {
				case n, more := <-arrived:
					if !more {
						return io.EOF
					}
					out.Emit(n)
					return nil
				default:
					return core.ErrIdle
				}
			}}, nil
		},
	})
	t.Bolt("print", printer[int]()).From("countdown", core.Shuffle())
	runQuietly(t)
	// Output:
	// 3
	// 2
	// 1
}

func ExampleReject() {
	t := core.NewTopology("numbers")
	t.Spout("text", core.FromSlice([]string{"1", "two"}))
	t.Bolt("parse", core.Func(func(text string, out *core.Out[int]) error {
		n, err := strconv.Atoi(text)
		if err != nil {
			return core.Reject(errors.New("not a number"))
		}
		out.Emit(n)
		return nil
	})).From("text", core.Shuffle())
	t.Bolt("report", core.Sink(func(d core.DeadLetter) error {
		fmt.Println(d.Component, d.Values, d.Cause)
		return nil
	})).FromStream("parse", core.DeadLetters, core.Shuffle())
	runQuietly(t)
	// Output: parse map[value:two] not a number
}

// A bolt that writes in batches acks only what it has written.
func ExampleTask_Hold() {
	t := core.NewTopology("batches")
	t.Spout("numbers", core.FromSlice([]int{1, 2, 3}))
	t.Bolt("write", core.BoltSpec{Open: func(t *core.Task) (core.Bolt, error) {
		var batch []*core.Held
		flush := func() error {
			if len(batch) > 0 {
				fmt.Println("writing", len(batch))
			}
			for _, held := range batch {
				held.Ack()
			}
			batch = nil
			return nil
		}
		return core.Bolt{Flush: flush, Execute: func(*core.Tuple) error {
			batch = append(batch, t.Hold())
			if len(batch) == 2 {
				return flush()
			}
			return nil
		}}, nil
	}}).From("numbers", core.Shuffle())
	runQuietly(t)
	// Output:
	// writing 2
	// writing 1
}

func ExampleTable() {
	type View struct{ Page, Day string }
	t := core.NewTopology("views")
	t.Spout("views", core.FromSlice([]View{{"home", "08-07"}, {"home", "08-05"}, {"home", "08-06"}, {"home", "08-07"}}))
	t.Bolt("daily", core.BoltSpec{Keyed: true, Open: func(t *core.Task) (core.Bolt, error) {
		days := core.OpenTable(t, core.StateSpec[int]{Name: "days", Merge: func(sum, n int) int { return sum + n }})
		core.Serve(t, "since", func(first string) (views []int, _ error) {
			for _, n := range days.Scan(first, "") {
				views = append(views, n)
			}
			return views, nil
		})
		return core.Bolt{Execute: core.Each(t, func(v View) error {
			days.Merge(v.Day, 1)
			return nil
		})}, nil
	}}).From("views", core.Fields("page")).Parallelism(4)

	ctx := context.Background()
	w, err := worker.Start(ctx, t, worker.Options{})
	if err != nil {
		log.Fatal(err)
	}
	if err := w.Wait(); err != nil {
		log.Fatal(err)
	}
	views, err := core.Ask[[]int](ctx, w, core.Query{Component: "daily", Name: "since", Keys: []any{"home"}, Args: "08-06"})
	fmt.Println(views[0], errors.Join(err, w.Close()))
	// Output: [1 2] <nil>
}

// Each order leaves a reminder for an hour later, by the orders' own times.
func ExampleTimer() {
	type Order struct {
		ID string
		At time.Time
	}
	t := core.NewTopology("reminders")
	t.Spout("orders", core.FromSlice([]Order{{"A1", time.Date(2020, 8, 1, 9, 0, 0, 0, time.UTC)}}))
	t.Bolt("remind", core.BoltSpec{Keyed: true, Open: func(t *core.Task) (core.Bolt, error) {
		return core.Bolt{
			Execute: core.Each(t, func(o Order) error {
				t.SetTimer(core.Timer{At: o.At.Add(time.Hour), EventTime: true})
				return nil
			}),
			Timer: func(timer core.Timer) error {
				fmt.Println(t.Key()[0], timer.At.Format(time.Kitchen))
				return nil
			},
		}, nil
	}}).From("orders", core.Fields("id"))
	runQuietly(t)
	// Output: A1 10:00AM
}
