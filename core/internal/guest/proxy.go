package guest

import (
	"context"
	"sync/atomic"

	"github.com/gust-stream/gust/core/internal/task"
)

// A proxy is the engine's side of one Java task. Unless a method says otherwise, it runs on the task's goroutine.
type proxy struct {
	task.Guest
	host  *host
	link  *link // link is nil while the task is not open in any JVM.
	state state
	output

	// attend takes the output that has come outside a call, and opens the task in a new JVM.
	attend    func() error
	executing atomic.Bool // executing says that a bolt has tuples in the JVM, or had when the JVM was lost.
	posted    atomic.Bool
	buffer    []byte
}

// open starts the task in the attempt's first JVM. If that JVM is lost, open fails and does not
// wait for a restart, so that a topology that cannot start reports it.
func (p *proxy) open(t *task.Task, attend func() error) error {
	p.Guest = task.NewGuest(t, p.tellWatched)
	p.attend = attend
	p.output.open(t)
	p.posted.Store(true) // This blocks posts until the task can take them.
	p.host = join(p)
	err := p.state.open(t)
	for err == nil && !p.link.alive() {
		j, changed, failure := p.host.running()
		err = failure
		if err == nil && (j == nil || !p.connect(j)) {
			err = p.await(changed)
		}
	}
	if err != nil {
		p.host.leave()
		return err
	}
	p.posted.Store(false)
	p.notify()
	return nil
}

func (p *proxy) await(event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-p.Context.Done():
		return context.Cause(p.Context)
	}
}

// reconnect opens the task again if a new JVM runs, and reports whether it is open. With
// wait, it returns false only when the attempt has stopped.
func (p *proxy) reconnect(wait bool) bool {
	for !p.link.alive() {
		j, changed, _ := p.host.running()
		if j != nil && p.connect(j) {
			p.notify() // The task may have emitted while it opened.
		} else if !wait || p.await(changed) != nil {
			return false
		}
	}
	return true
}

// connect makes a JVM prepare the task, and reports whether it did.
func (p *proxy) connect(j *jvm) bool {
	p.link = nil
	p.state.forgetUnsaved()
	l := dial(p.Context, j)
	open := appendBool(le.AppendUint32(appendText(beginFrame(nil, frameOpen), j.dir), uint32(p.ID)), p.Watched())
	if l == nil || !l.send(open) || !p.state.sendTo(l) || !l.call(beginFrame(nil, frameState), l.keepEarly) {
		return false
	}
	p.link = l
	if p.Node.Spout {
		l.frames = make(chan frame, 2)
		go l.listen(p.notify)
	}
	return true
}

// notify schedules a call of attend. Any goroutine may call it.
func (p *proxy) notify() {
	if !p.posted.Swap(true) {
		p.Post(p.runAttend)
	}
}

func (p *proxy) runAttend() error {
	p.posted.Store(false)
	return p.attend()
}

// tellWatched tells the JVM to start or stop sending its tuples for the taps. Any goroutine may call it.
func (p *proxy) tellWatched() {
	shared, found := p.Worker.Shared.Load(hostKey{})
	if !found {
		return // The task has not opened yet, and will send the flag when it does.
	}
	if j, _, _ := shared.(*host).running(); j != nil {
		j.send(appendBool(le.AppendUint32(beginFrame(nil, frameWatch), uint32(p.ID)), p.Watched()))
	}
}

// close makes the Java task clean up. What it emits meanwhile is dropped.
func (p *proxy) close() error {
	defer p.host.leave()
	if p.link.alive() {
		go p.link.jvm.send(le.AppendUint32(beginFrame(nil, frameClose), uint32(p.ID)))
		p.link.close()
	}
	return nil
}
