package engine

import (
	"slices"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// letterMessage is the name of the message that gives a task a dead letter to replay.
const letterMessage = "__dead_letter"

// A letterInput is a dead letter as its task gets it.
type letterInput struct {
	ID    uint64
	Input int // Input is an index into a bolt's inputs, or into a spout's streams.
	Hash  uint32
	Row   []byte // Row is an encoded list, so that this struct does not count towards its depth.
}

func (in letterInput) message() tuple.Value {
	message, _ := tuple.Of(in) // Numbers and bytes cannot fail.
	return message
}

// queueLetter may be called from any goroutine.
func (r *runner) queueLetter(message tuple.Value) {
	var in letterInput
	if err := message.Decode(&in); err != nil {
		r.attempt.stop(r.Failure(errBadFrame))
		return
	}
	r.Inbox.Call(func() { r.toReplay = append(r.toReplay, in) })
}

// replayLetters executes the dead letters that wait, for a short time, so that other input and barriers get their turn.
func (x *executor) replayLetters() {
	for _, r := range x.runners {
		// A bolt that is aligned has flushed for the barrier, and would not flush a tuple that it held now.
		if len(r.toReplay) == 0 || slices.ContainsFunc(x.bolts, func(b *bolt) bool { return b.aligned }) {
			continue
		}
		for until := x.clock() + flushEvery; len(r.toReplay) > 0 && x.clock() < until && !x.inbox.Stopped(); {
			in := r.toReplay[0]
			r.toReplay[0], r.toReplay = letterInput{}, r.toReplay[1:]
			r.replayLetter(in)
		}
		x.inbox.Poke()
	}
}

func (r *runner) replayLetter(in letterInput) {
	list, _, err := tuple.Read(in.Row)
	b, s := r.attempt.bolts[r.ID], r.attempt.spouts[r.ID]
	switch {
	case err != nil:
		r.attempt.stop(r.Failure(err))
	case b != nil && b.closed < len(b.links):
		b.executeLetter(in, tuple.Items(list))
	case s != nil && s.ending == tuple.NoMark:
		s.callback(func() { s.EmitLetter(in.ID, in.Input, tuple.Items(list)) }) // A custom grouping may panic.
	default:
		r.NoteReplay(in.ID).TooLate = true
	}
}

// executeLetter runs a dead letter as if it had come from its source. It moves no watermark.
func (b *bolt) executeLetter(in letterInput, row []tuple.Value) {
	source, batch := b.Node.In[in.Input].From, tuple.NewBatch()
	defer batch.Recycle()
	batch.Anchors = append(batch.Anchors, b.StartLetter(in.ID)...)
	batch.Add(tuple.Row{Hash: in.Hash, Input: uint16(in.Input), Anchors: uint16(len(batch.Anchors))}, row)
	b.admit(batch)
	b.In.Letter = in.ID
	b.execute(&b.links[slices.IndexFunc(b.links, func(l inlink) bool { return l.source == source })], batch)
	b.In.Letter = 0
}
