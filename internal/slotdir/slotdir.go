// Package slotdir is the folder that a Supervisor shares with the worker in one
// of its slots. The two have no other connection. So either can end without affecting
// the other, and a new Supervisor finds everything that the last one knew.
package slotdir

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/disk"
)

// Env is the variable that makes a program a worker. It holds the folder's path.
const Env = "GUST_WORKER"

// These are the file descriptors that a worker inherits.
const (
	// LockFD is the locked file [Lock]. The kernel frees the lock when the worker ends. So the lock
	// shows whether the worker is alive. A process id cannot show that, since ids are reused.
	LockFD = 3
	// TieFD, if [Order.Tied], is a pipe that closes when the Supervisor ends.
	TieFD = 4
)

// These are the folder's entries.
const (
	// Lock holds the worker's process id.
	Lock = "lock"
	// OrderFile is written before each start. A worker that is dismissed removes it.
	OrderFile = "order.json"
	// Assignment is the worker's last assignment, for a restart while Nimbus is down.
	Assignment = "assignment.json"
	// Beat is the heartbeat. The worker changes it every second.
	Beat = "beat"
	// Fault says why the worker ended.
	Fault = "fault"
	// Inspect holds the loopback address at which the worker serves its metrics.
	Inspect = "inspect"
	// Data holds the worker's local state.
	Data = "data"
)

// An Order is the order from Nimbus, with the settings that this machine adds to it.
type Order struct {
	protocol.Order
	// Seeds are the addresses of the Nimbuses.
	Seeds []string
	// Security holds the settings of this machine's policy.
	Security config.Values
	// Bind is the host to listen on.
	Bind string
	// Resources is the folder of unpacked resources.
	Resources string
	// Classpath lists the fetched archive and jars.
	Classpath []string
	Log       Log
	LogJSON   bool
	Tied      bool
}

// A Dir is a slot's folder.
type Dir string

// Path returns the path of an entry.
func (d Dir) Path(name string) string { return filepath.Join(string(d), name) }

type stored struct {
	Version string
	Value   json.RawMessage
}

// Write stores a value as JSON, whole or not at all.
func (d Dir) Write(name string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	file, err := os.Create(d.Path(name + ".new"))
	if err != nil {
		return err
	}
	err = json.NewEncoder(file).Encode(stored{protocol.Version, text})
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return disk.Explain(errors.Join(err, os.Remove(file.Name())))
	}
	return os.Rename(file.Name(), d.Path(name))
}

// Read loads what Write stored.
func (d Dir) Read(name string, value any) error {
	text, err := os.ReadFile(d.Path(name))
	if err != nil {
		return err
	}
	var s stored
	if err := json.Unmarshal(text, &s); err != nil {
		return fmt.Errorf("%s: %w", d.Path(name), err)
	}
	if s.Version != protocol.Version {
		return fmt.Errorf("%s is written for %q, and this program speaks %q", d.Path(name), s.Version, protocol.Version)
	}
	return json.Unmarshal(s.Value, value)
}

// Remove removes entries, if they exist.
func (d Dir) Remove(names ...string) (err error) {
	for _, name := range names {
		err = errors.Join(err, os.RemoveAll(d.Path(name)))
	}
	return err
}
