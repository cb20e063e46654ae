package supervisor

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/gust-stream/gust/internal/disk"
	"github.com/gust-stream/gust/internal/slotdir"
)

// maxCause bounds the text that explains a worker's end.
const maxCause = 4 << 10

// starting lets only one child start at a time. Between its fork and its exec, a child holds every
// open file. If a program was still being written at that fork, it cannot be run until that exec.
var starting sync.Mutex

// A process is a worker that this Supervisor started, or adopted.
//
// It leads a session of its own, so that no signal to the Supervisor's group
// reaches it, and one signal reaches all of its children.
type process struct {
	dir     slotdir.Dir
	log     slotdir.Log
	pid     int         // pid is 0 if an adopted process has not written its pid yet.
	ended   chan string // ended gets a description of how the process ended. It is nil for an adopted process.
	logFrom int64       // logFrom is the offset in the log where its output begins, or -1 if unknown.
	verdict string      // verdict is why the Supervisor killed it, if it did.
}

// startProcess starts a worker. If tie is not nil, the worker ends when that pipe closes.
func startProcess(dir slotdir.Dir, order slotdir.Order, argv []string, tie *os.File) (*process, error) {
	lock, err := tryLock(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = lock.Close() }() // The worker's copy of the file stays locked.
	if err := errors.Join(lock.Truncate(0), dir.Remove(slotdir.Beat, slotdir.Fault, slotdir.Inspect), dir.Write(slotdir.OrderFile, order)); err != nil {
		return nil, err
	}
	log, err := order.Log.Open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	p := &process{dir: dir, log: order.Log, ended: make(chan string, 1)}
	if p.logFrom, err = log.Seek(0, io.SeekEnd); err != nil {
		return nil, err
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{lock, tie}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	release, err := chooseFolder(cmd, dir, order)
	if err != nil {
		return nil, err
	}
	defer release()
	cmd.Env = cmd.Environ()
	for name, value := range order.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.Env = append(cmd.Env, slotdir.Env+"="+string(dir))
	starting.Lock()
	defer starting.Unlock()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p.pid = cmd.Process.Pid
	_, _ = lock.WriteAt([]byte(strconv.Itoa(p.pid)), 0) // The worker writes the same pid.
	go func() {
		_ = cmd.Wait()
		p.ended <- cmd.ProcessState.String()
	}()
	return p, nil
}

// chooseFolder makes a worker run in the folder where it was submitted, so that relative paths
// mean the same. On a machine without that folder, the worker runs in a folder that is removed
// at once. Every relative path then fails with an error that names it. A real folder
// would silently collect the topology's output.
func chooseFolder(cmd *exec.Cmd, dir slotdir.Dir, order slotdir.Order) (release func(), err error) {
	cmd.Dir = cmp.Or(order.Launch.Dir, string(dir))
	if info, err := os.Stat(cmd.Dir); err == nil && info.IsDir() {
		return func() {}, nil
	}
	cmd.Dir = dir.Path("nowhere")
	return func() { _ = os.Remove(cmd.Dir) }, os.MkdirAll(cmd.Dir, 0o500)
}

var errLocked = errors.New("an earlier worker in this slot has not yet ended")

func tryLock(dir slotdir.Dir) (*os.File, error) {
	lock, err := os.OpenFile(dir.Path(slotdir.Lock), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = lock.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errLocked
		}
		return nil, err
	}
	return lock, nil
}

// adoptProcess returns the worker that lives in a slot, or nil.
func adoptProcess(dir slotdir.Dir, log slotdir.Log) *process {
	if p := (&process{dir: dir, log: log, logFrom: -1}); p.alive() {
		return p
	}
	return nil
}

// alive reports whether an adopted process still holds its lock. Such a process cannot be waited for.
func (p *process) alive() bool {
	lock, err := tryLock(p.dir)
	if err == nil {
		// Closing alone would leave it locked by a child that is being forked just now.
		_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_UN)
		_ = lock.Close()
		return false
	}
	if p.pid == 0 {
		text, _ := os.ReadFile(p.dir.Path(slotdir.Lock))
		p.pid, _ = strconv.Atoi(string(text))
	}
	return true
}

// beat returns the worker's last heartbeat, or "" before the first. On a full disk,
// only the file's time may change.
func (p *process) beat() string {
	info, err := os.Stat(p.dir.Path(slotdir.Beat))
	if err != nil {
		return ""
	}
	text, _ := os.ReadFile(p.dir.Path(slotdir.Beat))
	return fmt.Sprintf("%s at %d", text, info.ModTime().UnixNano())
}

// stop asks the worker to close.
func (p *process) stop() {
	if p.pid > 1 {
		_ = syscall.Kill(p.pid, syscall.SIGTERM)
	}
}

// kill ends the worker and whatever it has started.
func (p *process) kill() {
	if p.pid > 1 {
		_ = syscall.Kill(-p.pid, syscall.SIGKILL)
	}
}

// cause explains the worker's end. It returns the worker's own error if it wrote one. Otherwise it says
// how the worker ended and, unless a signal killed it, what it printed last.
func (p *process) cause(how string) string {
	if p.verdict != "" {
		return p.verdict
	}
	fault, _ := readAt(p.dir.Path(slotdir.Fault), 0, maxCause)
	fault = bytes.TrimSpace(fault)
	if len(fault) > 0 {
		return string(fault)
	}
	cause := "the worker ended"
	if how != "" {
		cause += " with " + how
	}
	if err := disk.Check(string(p.dir), maxCause); disk.Full(err) { // On a full disk, it could write no error and no log.
		return fmt.Sprintf("%s, and %v", cause, err)
	}
	if info, err := os.Stat(p.log.Path); err == nil && p.logFrom >= 0 && !strings.HasPrefix(how, "signal") {
		output, _ := readAt(p.log.Path, max(p.logFrom, info.Size()-maxCause), maxCause)
		output = bytes.TrimSpace(lastLines(output, 10))
		if len(output) > 0 {
			cause = fmt.Sprintf("%s, after printing:\n%s", cause, output)
		}
	}
	return cause
}

func readAt(path string, offset, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.NewSectionReader(file, offset, limit))
}
