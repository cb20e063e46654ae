package guest

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// generationShift places a JVM's generation in the high bits of a message id, above the id that its spout chose.
const generationShift = 44

var errFailed = errors.New("the bolt failed the tuple")

// output is what a proxy needs while it applies its task's records.
type output struct {
	rows      [][]tuple.Value // rows has one buffer for each of Node.Out.
	anchors   []tuple.Anchor
	acks      []tuple.Anchor
	root      uint64        // root is the root of a spout's latest tree.
	reported  error         // reported is the error from reportError in the current frame.
	key       []tuple.Value // key is the latest sample of a key.
	unsettled bool          // unsettled says that the bolt has not acked some inputs that are in no tree.
}

func (o *output) open(t *task.Task) {
	for _, e := range t.Node.Out {
		o.rows = append(o.rows, make([]tuple.Value, len(e.Source().Fields)))
	}
}

// begin reads a frame's header, and returns the number of its emits.
func (p *proxy) begin(f *frame) int {
	emits := f.u32()
	p.Emitted += int64(emits)
	p.reported = nil
	p.unsettled = f.u8() != 0
	return emits
}

// apply carries out a frame's records. If pause is set, it returns between two emits when
// the goroutine has other work to do.
func (p *proxy) apply(f *frame, pause bool) {
	for len(f.rest) > 0 {
		kind := f.u8()
		switch kind {
		case recordDeliver:
			p.deliver(f)
		case recordAck:
			if a := (tuple.Anchor{Root: f.u64(), Edge: f.u64()}); p.Tracks(a.Root) {
				p.acks = append(p.acks, a)
			}
		case recordTree:
			id := uint64(p.link.generation)<<generationShift | f.u64()
			p.root = p.StartTree(id)
		default:
			p.applyRare(kind, f)
		}
		if pause && p.Inbox.Attention.Load() && !continuesTree(f.rest) {
			break
		}
	}
	if f.corrupt {
		p.link.lose(errCorrupt)
	} else if !p.state.withhold(p.acks) {
		p.Ack(p.acks)
	}
	p.acks = p.acks[:0]
}

// continuesTree reports whether the next record is a delivery with anchors. A pause before that
// could let the tree complete while it lacks an edge.
func continuesTree(records []byte) bool {
	const anchorsAt = 5
	return len(records) >= anchorsAt+2 && records[0] == recordDeliver && le.Uint16(records[anchorsAt:]) > 0
}

func (p *proxy) deliver(f *frame) {
	edge, to := int(f.u16()), int(int16(f.u16()))
	p.anchors = f.anchors(p.anchors)
	if edge >= len(p.rows) || to >= p.Node.Out[edge].To.Parallelism {
		f.rest, f.corrupt = nil, true
		return
	}
	row := p.rows[edge]
	switch f.u8() {
	case formLocal:
		row[0] = tuple.Int(p.link.generation)
	case formKryo:
		row[0] = tuple.String(f.text())
	case formPlain:
		for i := range row {
			row[i] = f.value()
		}
	}
	if f.corrupt {
		return
	}
	if p.Node.Spout && len(p.anchors) > 0 {
		p.anchors[0].Root = p.root
		p.Trees.Ack(p.root, p.anchors[0].Edge)
	}
	p.Deliver(edge, to, row, p.tracked())
}

// tracked drops the anchors that name no spout, as those of a tuple from stored state may.
func (p *proxy) tracked() []tuple.Anchor {
	if len(p.anchors) == 1 && p.Tracks(p.anchors[0].Root) {
		return p.anchors
	}
	return slices.DeleteFunc(p.anchors, func(a tuple.Anchor) bool { return !p.Tracks(a.Root) })
}

func (p *proxy) applyRare(kind byte, f *frame) {
	switch kind {
	case recordFail:
		failed := f.described()
		p.anchors = f.anchors(p.anchors)
		p.Failed++
		// A bolt usually reports an error and then fails its tuple, so that error is the cause.
		failure := p.Failure(cmp.Or(p.reported, errFailed))
		failure.Tuple = failed.show(p.Plan)
		p.Host.Fail(p.Task, failure, p.tracked())
	case recordRenew:
		if root := f.u64(); p.Tracks(root) {
			p.Renew(root)
		}
	case recordError:
		p.reported = errors.New(strings.Clone(f.text()))
		exception, stack, _ := strings.Cut(strings.Clone(f.text()), "\n")
		// Storm's tools expect an error to begin as a bare stack trace, so the tuple goes below it.
		if executing := f.described().show(p.Plan); executing != "" {
			stack = strings.TrimRight(stack, "\n") + "\nwhile executing the tuple " + executing
		}
		p.Logger.Error(exception, "stack", stack)
	case recordShow:
		stream, row := int(f.u16()), f.list()
		if stream < len(p.Node.Streams) {
			p.show(&p.Node.Streams[stream], row)
		}
	case recordKey:
		p.key = f.list()
	case recordPut:
		p.state.stage(f.text(), f.text(), true)
	case recordDelete:
		p.state.stage(f.text(), "", false)
	default:
		f.rest, f.corrupt = nil, true
	}
}

// show fits a row to its stream. Storm lets a tuple have more or fewer values than fields.
func (p *proxy) show(s *graph.Stream, values []tuple.Value) {
	row := make([]tuple.Value, len(s.Fields))
	copy(row, values)
	p.Show(s, row)
}
