package supervisor

import "time"

// A slot decides when its worker process starts and stops. It reads no clock
// and touches no process: events go in, and next says what to do.
//
// Time passes only in ticks. So a machine that was frozen, or too busy to run
// its Supervisor, does not wake to find all its workers late.
type slot struct {
	limits slotLimits

	wanted string // the id of the worker that should run, or ""
	code   codeState

	running  string        // the id of the one that does
	age      time.Duration // of the process
	beat     string        // its last sign of life, or "" before the first
	silence  time.Duration // since then
	stopping bool
	grace    time.Duration // left before a process that is stopping is killed
	killed   bool

	crashes int           // in a row
	wait    time.Duration // left before the next try
}

type codeState int

const (
	codeMissing codeState = iota
	codeFetching
	codeReady
)

type slotLimits struct {
	start   time.Duration // until the first sign of life
	silence time.Duration // between later ones
}

const (
	tick = 100 * time.Millisecond
	// stopGrace covers a worker's Close, which waits two seconds for its hooks.
	stopGrace = 3 * time.Second

	// The first restart is at once, and later ones back off between these.
	minDelay, maxDelay = 100 * time.Millisecond, 10 * time.Second
	// steadyAge is how long a process must live for earlier deaths to be forgotten.
	steadyAge = time.Minute
)

type action int

const (
	doNothing action = iota
	doFetch
	doStart
	doStop
	doKill     // it did not stop when asked
	doKillHung // it gave no sign of life
)

// assign sets the worker that should run.
func (s *slot) assign(worker string) {
	if worker != s.wanted {
		s.wanted, s.code, s.crashes, s.wait = worker, codeMissing, 0, 0
	}
}

// fetched records the outcome of doFetch for the wanted worker.
func (s *slot) fetched(ok bool) {
	s.code = codeReady
	if !ok {
		s.code = codeMissing
		s.failed()
	}
}

// started records a process that was started or adopted.
func (s *slot) started(worker string) {
	s.running, s.age, s.beat, s.silence, s.stopping, s.killed = worker, 0, "", 0, false, false
}

// exited records the end of the process, and reports whether it was meant to go on.
func (s *slot) exited() (unexpected bool) {
	unexpected = s.running == s.wanted && !s.stopping
	if unexpected {
		s.failed()
		s.code = codeMissing // in case that was the cause; if it is there, this costs nothing
	}
	s.running = ""
	return unexpected
}

// failed records a crash, or a failure to fetch the code.
func (s *slot) failed() {
	s.crashes++
	if s.crashes > 1 {
		s.wait = min(minDelay<<min(s.crashes-2, 16), maxDelay)
	}
}

// tick lets time pass, and notes the process's latest sign of life.
func (s *slot) tick(beat string) {
	s.wait, s.grace, s.age, s.silence = s.wait-tick, s.grace-tick, s.age+tick, s.silence+tick
	if beat != "" && beat != s.beat {
		s.beat, s.silence = beat, 0
	}
	if s.running == s.wanted && s.age >= steadyAge && s.silence == 0 {
		s.crashes = 0
	}
}

// next returns what to do now: call it until it says nothing. After doStart the process counts as started.
func (s *slot) next() action {
	due := s.wanted != "" && s.wait <= 0
	switch {
	case due && s.code == codeMissing:
		s.code = codeFetching
		return doFetch
	case s.running == "":
		if due && s.code == codeReady {
			s.started(s.wanted)
			return doStart
		}
	case s.killed:
	case s.stopping:
		s.killed = s.grace <= 0
		if s.killed {
			return doKill
		}
	case s.running != s.wanted:
		s.stopping, s.grace = true, stopGrace
		return doStop
	case s.silence >= s.patience():
		s.killed = true
		return doKillHung
	}
	return doNothing
}

func (s *slot) patience() time.Duration {
	if s.beat == "" {
		return s.limits.start
	}
	return s.limits.silence
}
