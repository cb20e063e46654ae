package guest

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"
)

// A link is a task's connection to one JVM.
//
// A bolt's goroutine reads its own answers, since a reader goroutine would cost one more wake-up for
// each batch. Outside a call nobody reads, so the JVM uses the control connection to say that output waits.
type link struct {
	*jvm
	conn   net.Conn
	reader *bufio.Reader
	early  []frame    // early holds the frames that came before the task could emit.
	frames chan frame // frames carries a spout's frames from listen.

	interrupted chan struct{} // interrupted is closed once the attempt's end has interrupted any call.
	closing     atomic.Bool
}

// dial connects a task to a JVM, or returns nil if the JVM is lost. A call on the link returns when attempt ends.
func dial(attempt context.Context, j *jvm) *link {
	conn, err := net.Dial("unix", j.socket)
	if err != nil {
		j.broken(err)
		return nil
	}
	l := &link{jvm: j, conn: conn, reader: bufio.NewReaderSize(conn, readBuffer), interrupted: make(chan struct{})}
	stop := context.AfterFunc(attempt, func() {
		_ = conn.SetReadDeadline(time.Now())
		close(l.interrupted)
	})
	context.AfterFunc(j.ctx, func() {
		if stop() {
			close(l.interrupted)
		}
		_ = conn.Close()
	})
	return l
}

func (l *link) alive() bool { return l != nil && l.ctx.Err() == nil }

// call sends a request and passes each frame of the answer to take. It reports whether
// the answer was complete before the JVM was lost or the attempt ended.
func (l *link) call(request []byte, take func(frame)) bool {
	if !l.send(request) {
		return false
	}
	for {
		f, ok := l.read()
		if !ok {
			return false
		}
		take(f)
		if f.kind == frameDone {
			return l.alive()
		}
	}
}

func (l *link) read() (frame, bool) {
	f, err := readFrame(l.reader)
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) && !l.closing.Load() {
		l.broken(err)
	}
	return f, err == nil
}

// send writes a frame. It never waits for user code: the JVM reads a spout's frames on a thread of their
// own, and a bolt is sent nothing while it works.
func (l *link) send(frame []byte) bool {
	err := writeFrame(l.conn, frame)
	if errors.As(err, new(*net.OpError)) {
		l.broken(err)
	} else if err != nil {
		l.lose(err)
	}
	return err == nil
}

// listen passes a spout's frames on, until the attempt ends. It runs on a goroutine of its own.
func (l *link) listen(notify func()) {
	for f, ok := l.read(); ok; f, ok = l.read() {
		select {
		case l.frames <- f:
			notify()
		case <-l.interrupted:
			return
		}
	}
}

// keepEarly keeps a frame that came while the task opened, to be handled later as ordinary output.
func (l *link) keepEarly(f frame) {
	f.kind = frameOutput
	l.early = append(l.early, f)
}

// next returns a frame that is waiting, if there is one.
func (l *link) next() (f frame, found bool) {
	if len(l.early) > 0 {
		f, l.early = l.early[0], l.early[1:]
		return f, true
	}
	select {
	case f = <-l.frames:
		return f, true
	default:
		return f, false
	}
}

// close makes the Java task clean up, after its attempt has ended. The JVM then closes the connection.
// What it sends meanwhile is dropped.
func (l *link) close() {
	l.closing.Store(true)
	<-l.interrupted
	_ = l.conn.SetDeadline(time.Now().Add(closeGrace))
	if writeFrame(l.conn, beginFrame(nil, frameClose)) == nil {
		_, _ = io.Copy(io.Discard, l.conn)
	}
}
