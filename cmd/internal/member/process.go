package member

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	ossignal "os/signal"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/disk"
	"github.com/gust-stream/gust/internal/slotdir"
)

// logCheck is the time between checks of the log's size.
const logCheck = 250 * time.Millisecond

// slot is the folder that a Supervisor has started this process in, or "". Its environment variable
// is read and removed before main runs, so that no child of the program thinks that it is a worker.
var slot = takeSlot()

func takeSlot() slotdir.Dir {
	dir := slotdir.Dir(os.Getenv(slotdir.Env))
	if dir == "" {
		return ""
	}
	_ = os.Unsetenv(slotdir.Env)
	syscall.CloseOnExec(slotdir.LockFD)
	syscall.CloseOnExec(slotdir.TieFD)
	// The Supervisor writes this too, unless it has died just now.
	_ = writePID()
	if fault, err := os.OpenFile(dir.Path(slotdir.Fault), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		_ = debug.SetCrashOutput(fault, debug.CrashOptions{})
		_ = fault.Close()
	}
	var order slotdir.Order
	if dir.Read(slotdir.OrderFile, &order) == nil && order.Launch.Program.SHA256 != "" { // Join reports a failed read.
		os.Args = append(os.Args[:1], order.Launch.Args...)
	}
	return dir
}

func writePID() error {
	_, err := syscall.Pwrite(slotdir.LockFD, []byte(strconv.Itoa(os.Getpid())), 0)
	return err
}

// LogsJSON reports whether a Supervisor has started this process, and asks for logs in JSON.
func LogsJSON() bool {
	var order slotdir.Order
	return Supervised() && slot.Read(slotdir.OrderFile, &order) == nil && order.LogJSON
}

// Supervised reports whether a Supervisor has started this process.
func Supervised() bool { return slot != "" }

// startHousekeeping starts the background jobs that last as long as the process.
func startHousekeeping(order slotdir.Order) {
	if lacksWorkingDir() {
		slog.Warn("this machine lacks the folder that the topology was submitted from, so no relative path will work", "folder", order.Launch.Dir)
	}
	_ = writeWhenPossible(writePID) // Without the PID, a later Supervisor could not stop this worker.
	go rotate(order.Log)
	if order.Tied {
		go func() {
			_, _ = io.Copy(io.Discard, os.NewFile(slotdir.TieFD, "tie"))
			_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL)
		}()
	}
}

// writeWhenPossible returns the outcome of write. If the disk was full, it also goes on
// calling write in the background until there is room.
func writeWhenPossible(write func() error) error {
	err := write()
	if disk.Full(err) {
		go func() {
			_, _ = disk.Retry(context.Background(), slog.New(slog.DiscardHandler), func() (any, error) { return nil, write() })
		}()
	}
	return disk.Explain(err)
}

// lacksWorkingDir reports whether the working folder is gone.
func lacksWorkingDir() bool {
	_, err := syscall.Getwd()
	return err != nil
}

func rotate(log slotdir.Log) {
	for range time.Tick(logCheck) {
		if !log.Full() {
			continue
		}
		if file, err := log.Open(); err == nil {
			_ = unix.Dup2(int(file.Fd()), syscall.Stdout)
			_ = unix.Dup2(int(file.Fd()), syscall.Stderr)
			_ = file.Close()
		}
	}
}

// beat shows the Supervisor that the process is alive, however busy its tasks are. If the disk
// is too full to write the number, beat changes the file's time instead, which needs no space.
func beat(dir slotdir.Dir) {
	for n := 0; ; n++ {
		if file, err := os.OpenFile(dir.Path(slotdir.Beat), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
			if _, err := file.WriteString(strconv.Itoa(n)); err != nil {
				_ = os.Chtimes(file.Name(), time.Time{}, time.Now())
			}
			_ = file.Close()
		}
		time.Sleep(protocol.Beat)
	}
}

// Exit ends a supervised process, and leaves the cause for its Supervisor.
func Exit(cause error) {
	status := 1
	if cause == nil {
		cause = errors.New("the program ended without running its topology")
	}
	if errors.Is(cause, errDismissed) {
		slog.Info("stopped: Nimbus no longer needs this worker")
		status = 0
		_ = slot.Remove(slotdir.OrderFile)
	} else if errors.Is(cause, errSignalled) { // A Supervisor signals a worker that it has no order for.
		slog.Info("stopped by a signal")
		_ = os.WriteFile(slot.Path(slotdir.Fault), []byte(cause.Error()), 0o600)
	} else {
		if lacksWorkingDir() && errors.Is(cause, os.ErrNotExist) {
			cause = fmt.Errorf("%w (this machine lacks the folder that the topology was submitted from: give absolute paths)", cause)
		}
		slog.Error("stopped", "cause", cause)
		_ = os.WriteFile(slot.Path(slotdir.Fault), []byte(cause.Error()), 0o600)
	}
	// The program's children would outlive it if the Supervisor were down.
	ossignal.Ignore(syscall.SIGTERM)
	_ = syscall.Kill(-os.Getpid(), syscall.SIGTERM)
	os.Exit(status)
}
