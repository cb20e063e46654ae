// Package memtest checks how many bytes a test of a limit allocates. Unlike time, that
// does not depend on the machine's load. It counts the whole process,
// so its tests must not be parallel.
package memtest

import (
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
)

// maxStack makes recursion without end crash a test, since stacks are not counted.
const maxStack = 64 << 20

// Allocated returns the bytes that are allocated while work runs, freed or not.
func Allocated(work func()) int {
	defer debug.SetMaxStack(debug.SetMaxStack(maxStack))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

// Within checks that work allocates at most this many bytes.
func Within(t testing.TB, bytes int, work func()) {
	t.Helper()
	if got := Allocated(work); got > bytes {
		t.Errorf("allocated %d bytes, want at most %d", got, bytes)
	}
}

// Refused checks that work fails with an error that contains want, and allocates at most this many bytes.
func Refused(t testing.TB, want string, bytes int, work func() error) {
	t.Helper()
	var err error
	if got := Allocated(func() { err = work() }); got > bytes {
		t.Errorf("allocated %d bytes to say %q, want at most %d", got, want, bytes)
	}
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %.300v, want an error with %q", err, want)
	}
}

// Proportional checks that an input of size 10n costs at most 15 times what one of
// size n does. prepare makes the input, which is not counted, and returns the work.
func Proportional(t testing.TB, n int, prepare func(n int) func() error) {
	t.Helper()
	cost := func(n int) int {
		t.Helper()
		work := prepare(n)
		var err error
		bytes := Allocated(func() { err = work() })
		if err != nil {
			t.Fatalf("size %d: %.300v", n, err)
		}
		return bytes
	}
	cost(1) // This first run pays for what is set up only once.
	small, large := cost(n), cost(10*n)
	if large > 15*small+slack {
		t.Errorf("size %d allocated %d bytes, and ten times that %d", n, small, large)
	}
}

// slack covers the steps in which buffers grow, and other goroutines.
const slack = 256 << 10
