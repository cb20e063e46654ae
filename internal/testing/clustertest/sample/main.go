// Sample is a user's program, for tests and benchmarks of the cluster. It follows a
// file and counts each line in keyed state. Its DRPC functions, whose names begin
// with the topology's, are:
//
//	NAME-count LINE   how often the line has come
//	NAME-about        its --tag, and the settings a, b and c
//	NAME-do WHAT      misbehave: spin, shout, spawn, hoard or panic
package main

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/drpc"
)

type sample struct {
	flags            *launch.Flags
	copy, tag, fault string
	ballast          int
}

type tally struct {
	Count   int
	Ballast []byte
}

func main() {
	s := &sample{}
	root := &cobra.Command{Use: "sample FILE", Args: cobra.ExactArgs(1), RunE: s.run}
	root.Flags().StringVar(&s.copy, "copy", os.DevNull, "append each line to this file")
	root.Flags().StringVar(&s.tag, "tag", "", "stands for the program's version")
	root.Flags().StringVar(&s.fault, "fault", "", "how a worker goes wrong: open, graph or exit")
	root.Flags().IntVar(&s.ballast, "ballast", 0, "bytes of state for each line")
	s.flags = launch.NewFlags(root)
	launch.Execute(root)
}

func (s *sample) run(cmd *cobra.Command, args []string) error {
	source, err := file.New(file.Config{Paths: args, Format: file.Lines, Follow: true})
	if err != nil {
		return err
	}
	name := cmp.Or(s.flags.Name, "sample")
	t := core.NewTopology(name).Set("b", "program").Set("c", "program")
	t.Spout("lines", source.Spout())
	t.Bolt("count", core.BoltSpec{Keyed: true, Open: s.open}).From("lines", core.Fields("text")).Parallelism(2)
	drpc.Handle(t, name+"-count", func(c *drpc.Call, line string) (string, error) {
		tallies, err := drpc.Get[tally](c, "count", "tally", line)
		if err != nil {
			return "", err
		}
		return fmt.Sprint(tallies[0].Count), nil
	})
	drpc.Handle(t, name+"-about", func(c *drpc.Call, _ string) (string, error) {
		answers, err := drpc.AskAll[string](c, "count", "about", struct{}{})
		return cmp.Or(answers...), err
	})
	drpc.Handle(t, name+"-do", misbehave)
	if s.flags.Mode == launch.Working && s.fault == "graph" {
		t.Spout("stowaway", core.FromSlice([]int{1}))
	}
	if s.flags.Mode == launch.Working && s.fault == "exit" {
		log.Fatal("the licence has run out")
	}
	return launch.Run(cmd.Context(), t, s.flags)
}

func (s *sample) open(t *core.Task) (core.Bolt, error) {
	if s.fault == "open" {
		return core.Bolt{}, errors.New("the database is on fire")
	}
	out, err := os.OpenFile(s.copy, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return core.Bolt{}, err
	}
	state := core.OpenState(t, core.StateSpec[tally]{Name: "tally"})
	core.Serve(t, "about", func(struct{}) (string, error) {
		return fmt.Sprintf("%s %v %v %v", s.tag, t.Config("a"), t.Config("b"), t.Config("c")), nil
	})
	return core.Bolt{Close: out.Close, Execute: core.Each(t, func(row file.Row) error {
		if strings.HasPrefix(row.Text, "reject") {
			return core.Reject(errors.New(row.Text))
		}
		old, _ := state.Get()
		ballast := make([]byte, s.ballast)
		_, _ = rand.Read(ballast)
		state.Set(tally{old.Count + 1, ballast})
		_, err := fmt.Fprintln(out, row.Text)
		return err
	})}, nil
}

// misbehave returns the id of the process that it has used, or started.
func misbehave(_ *drpc.Call, what string) (string, error) {
	switch what {
	case "spin":
		until := time.Now().Add(4 * time.Second)
		spin := func() {
			for time.Now().Before(until) {
				_ = make([]byte, 1<<20)
			}
		}
		for range 4 * runtime.NumCPU() {
			go spin()
		}
		spin()
	case "shout":
		fmt.Print(strings.Repeat(strings.Repeat("x", 999)+"\n", 600), "shouted \x1b[2J\n")
	case "spawn":
		child := exec.Command("sleep", "600")
		if err := child.Start(); err != nil {
			return "", err
		}
		return fmt.Sprint(child.Process.Pid), nil
	case "hoard":
		var hoard [][]byte
		for range 1000 {
			hoard = append(hoard, bytes.Repeat([]byte{1}, 1<<20))
			time.Sleep(time.Millisecond)
		}
		return fmt.Sprint(len(hoard)), nil
	case "panic":
		time.AfterFunc(50*time.Millisecond, func() { panic("a stray goroutine") })
	}
	return fmt.Sprint(os.Getpid()), nil
}
