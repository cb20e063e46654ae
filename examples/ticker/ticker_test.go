package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

const header = "DT,SYMBOL,PRICE,SIZE\n"

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// generate returns two hours of trades, up to three seconds out of order.
func generate() (lines []string) {
	r, at := rand.New(rand.NewPCG(1, 2)), time.Date(2024, 5, 6, 9, 30, 0, 0, time.UTC)
	cents := []int{2000, 9800, 17000}
	for range 7200 {
		s := r.IntN(len(cents))
		at, cents[s] = at.Add(time.Second), cents[s]+r.IntN(11)-5
		made := at.Add(-time.Duration(r.IntN(4)) * time.Second).Format(time.DateTime)
		lines = append(lines, fmt.Sprintf("%s,S%d,%v,%d\n", made, s, float64(cents[s])/100, 1+r.IntN(500)))
	}
	return lines
}

// plain computes the rows of bars.csv and alerts.csv by sorting.
func plain(lines []string) (bars, alerts []string) {
	var rows [][]string
	for _, line := range lines {
		rows = append(rows, strings.Split(strings.TrimSpace(line), ","))
	}
	slices.SortStableFunc(rows, func(a, b []string) int { return strings.Compare(a[1]+" "+a[0], b[1]+" "+b[0]) })
	closes := map[string]float64{}
	for len(rows) > 0 {
		symbol, minute, volume := rows[0][1], rows[0][0][:16], 0
		var prices []float64
		for ; len(rows) > 0 && rows[0][1] == symbol && rows[0][0][:16] == minute; rows = rows[1:] {
			prices, volume = append(prices, must(strconv.ParseFloat(rows[0][2], 64))), volume+must(strconv.Atoi(rows[0][3]))
		}
		name, last := symbol+","+strings.Replace(minute, " ", "T", 1)+":00Z", prices[len(prices)-1]
		bars = append(bars, fmt.Sprintf("%s,%v,%v,%v,%v,%d,%d", name, prices[0], slices.Max(prices), slices.Min(prices), last, volume, len(prices)))
		if from, ok := closes[symbol]; ok {
			if percent := must(strconv.ParseFloat(fmt.Sprintf("%.4f", 100*(last-from)/from), 64)); math.Abs(percent) >= 0.25 {
				alerts = append(alerts, fmt.Sprintf("%s,%v,%v,%v", name, from, last, percent))
			}
		}
		closes[symbol] = last
	}
	return bars, alerts
}

// A desk is a folder with a file of trades, in which the real program runs.
type desk struct {
	*testing.T
	binary, dir string
}

func (d desk) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(d.Context(), d.binary, append(args, "--data-dir", "state", "-c", "topology.state.checkpoint.interval.ms=20")...)
	cmd.Dir = d.dir
	return cmd
}

func (d desk) add(lines ...string) {
	f := must(os.OpenFile(filepath.Join(d.dir, "trades.csv"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600))
	must(f.WriteString(strings.Join(lines, "")))
	check(f.Close())
}

// rows returns the whole rows of an output file, sorted.
func (d desk) rows(name string) []string {
	data, _ := os.ReadFile(filepath.Join(d.dir, name)) // it may not exist yet
	lines := strings.Split(string(data), "\n")
	return slices.Sorted(slices.Values(lines[min(1, len(lines)-1) : len(lines)-1]))
}

// follow starts the program, and returns once it has published more bars.
func (d desk) follow(tasks int) *exec.Cmd {
	before, cmd := len(d.rows("bars.csv")), d.command("trades.csv", "--follow", "--tasks", strconv.Itoa(tasks))
	cmd.Stderr = d.Output()
	check(cmd.Start())
	for deadline := time.Now().Add(time.Minute); len(d.rows("bars.csv")) == before; time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.Fatal("no bar was published")
		}
	}
	return cmd
}

func (d desk) finish(file string, lines []string) {
	if out, err := d.command(file).CombinedOutput(); err != nil {
		d.Fatalf("%v: %s", err, out)
	}
	bars, alerts := plain(lines)
	if len(alerts) == 0 {
		d.Fatal("the trades hold no jump")
	}
	for name, want := range map[string][]string{"bars.csv": bars, "alerts.csv": alerts, "late.csv": nil} {
		if got := d.rows(name); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			d.Errorf("%s has %d rows, want %d; these are wrong: %.500q", name, len(got), len(want),
				strings.Join(slices.DeleteFunc(got, func(row string) bool { return slices.Contains(want, row) }), " "))
		}
	}
}

// survive feeds the trades in parts, and stops the program in the middle of each.
func (d desk) survive(lines []string) {
	const rounds = 6
	r := rand.New(rand.NewPCG(3, 4))
	bars, _ := plain(lines)
	parts := slices.Collect(slices.Chunk(lines, len(lines)/(2*rounds)))
	d.add(header)
	for round := range rounds {
		d.add(parts[2*round]...)
		cmd := d.follow(1 + round%3)
		d.add(parts[2*round+1]...)
		time.Sleep(time.Duration(r.IntN(40)) * time.Millisecond) // picks the moment; any is right
		if round == 2 {
			check(cmd.Process.Signal(os.Interrupt))
			check(cmd.Wait())
		} else {
			check(cmd.Process.Kill())
			_ = cmd.Wait() // "killed"
		}
		for _, bar := range d.rows("bars.csv") {
			if !slices.Contains(bars, bar) {
				d.Fatalf("round %d published a wrong or unfinished bar: %s", round, bar)
			}
		}
	}
	d.add(slices.Concat(parts[2*rounds:]...)...)
	d.finish("trades.csv", lines)
}

func (d desk) refuses(want string, args ...string) {
	if out, err := d.command(args...).CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
		d.Errorf("%q: got %v, %s; want a failure with %q", args, err, out, want)
	}
}

func TestTicker(t *testing.T) {
	binary := testenv.Build(t, "examples/ticker")

	t.Run("generated trades", func(t *testing.T) {
		d, lines := desk{t, binary, t.TempDir()}, generate()
		d.survive(lines)
		d.finish("trades.csv", lines) // a finished run adds nothing
		d.refuses("--jump", "trades.csv", "--jump", "1")
		d.add("2024-05-06 12:00:00,S0,20,1\n")
		d.refuses("trades.csv has new rows", "trades.csv")
	})

	t.Run("real trades", func(t *testing.T) {
		path := must(filepath.Abs(testenv.Data(t, "trades-2014-09-17.csv.gz")))
		text := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(path)))))))
		lines := slices.Collect(strings.Lines(string(text)))[1:]
		desk{t, binary, t.TempDir()}.finish(path, lines)
		desk{t, binary, t.TempDir()}.survive(lines)
	})

	t.Run("late and broken rows", func(t *testing.T) {
		d := desk{t, binary, t.TempDir()}
		d.add("Trades\n\ndt;symbol;price;size\n", "2024/5/6 9:31;ａ;2;1.0\n", "2024-05-06T09:32:05Z;A;2,5;1\n", "2024-05-06 09:32:05;A;2;1\n", "2024-05-06 09:31:59;A;3;1\n")
		d.refuses(`line 5: PRICE \"2,5\"`, "trades.csv")
		got := slices.Concat(d.rows("bars.csv"), d.rows("late.csv"))
		if want := []string{"A,2024-05-06T09:31:00Z,2,2,2,2,1,1", "A,2024-05-06T09:32:00Z,2,2,2,2,1,1", "2024-05-06T09:31:59Z,A,3,1"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})

	t.Run("a missing column", func(t *testing.T) {
		d := desk{t, binary, t.TempDir()}
		d.add("DT,SYMBOL,PRICE\n2024-05-06 09:31:00,A,2\n")
		d.refuses("no column SIZE", "trades.csv")
	})
}
