// Calls is a user's program, for tests of DRPC on a cluster. Its function "note" has two tasks. It appends its
// arguments and its process id to notes.txt, and answers with the process id. If the arguments begin with "hold",
// it first waits for its call to end. With "slow", it first waits for two seconds.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/drpc"
)

func main() {
	t := core.NewTopology("calls")
	drpc.Handle(t, "note", note).Parallelism(2)
	drpc.NewInput[int](t, "idle") // A source that never ends keeps the topology running.
	launch.Main(t)
}

func note(c *drpc.Call, args string) (string, error) {
	notes, err := os.OpenFile("notes.txt", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return "", err
	}
	_, err = fmt.Fprintln(notes, args, os.Getpid())
	if strings.HasPrefix(args, "hold") {
		<-c.Done()
	} else if strings.HasPrefix(args, "slow") {
		time.Sleep(2 * time.Second)
	}
	return fmt.Sprint(os.Getpid()), errors.Join(err, notes.Close(), c.Err())
}
