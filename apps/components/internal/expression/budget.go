package expression

// The limits on the expressions for one tuple.
const (
	maxItems = 1_000_000
	maxText  = 16 << 20 // bytes
	// maxSteps allows about a second of work. A step is one term that is evaluated in
	// a loop, one item that is visited, or bytesPerStep of text that is read.
	maxSteps     = 50_000_000
	bytesPerStep = 32
	// maxDepth bounds recursion. It is above the 64 levels that a tuple can carry.
	maxDepth = 100
)

// A budget counts what has been used for one tuple.
type budget struct {
	items, text, steps int
	// The results count apart from what is built, and with shared parts expanded.
	resultItems, resultText int
}

func (b *budget) chargeItems(n int) {
	if n > maxItems-b.items {
		failf("memory budget exceeded: the expression builds over %d items", maxItems)
	}
	b.items += n
}

func (b *budget) chargeText(bytes int) {
	b.needText(bytes)
	b.text += bytes
}

// needText fails unless so many bytes can still be charged.
func (b *budget) needText(bytes int) {
	if bytes > maxText-b.text {
		failf("memory budget exceeded: the expression builds over %d MiB of text", maxText>>20)
	}
}

// built charges for a text that is at most a few times as long as its source.
func (b *budget) built(text string) string {
	b.chargeText(len(text))
	return text
}

func (b *budget) chargeSteps(n int) {
	if n > maxSteps-b.steps {
		failf("the expression takes over %d steps", maxSteps)
	}
	b.steps += n
}

func (b *budget) chargeReading(bytes int) { b.chargeSteps(bytes / bytesPerStep) }

// visit charges for one value of a walk through nested values.
func (b *budget) visit(depth int) {
	if depth > maxDepth {
		failf("a value has over %d levels", maxDepth)
	}
	b.chargeSteps(1)
}

// chargeResult counts a value as a tuple will hold it: a part that is shared counts each time.
func (m *Machine) chargeResult(value any, depth int) {
	m.visit(depth)
	m.resultText += textSize(value)
	m.resultItems += size(value)
	if m.resultItems > maxItems {
		failf("memory budget exceeded: the result has over %d items", maxItems)
	}
	if m.resultText > maxText {
		failf("memory budget exceeded: the result has over %d MiB of text", maxText>>20)
	}
	eachPart(value, func(part any) { m.chargeResult(part, depth+1) })
}
