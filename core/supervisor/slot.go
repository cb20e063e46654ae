package supervisor

import "time"

// A slot decides when its worker process starts and stops. It reads no clock
// and touches no process: events go in, and next says what to do.
//
// Time passes only in ticks. So a machine that was frozen, or too busy to run
// its Supervisor, does not wake to find all its workers late.
type slot struct {
	limits slotLimits

	wanted string // wanted is the id of the worker that should run, or "".
	code   codeState

	running  string        // running is the id of the worker that runs.
	age      time.Duration // age is how long the process has run.
	beat     string        // beat is its last heartbeat, or "" before the first.
	silence  time.Duration // silence is the time since that heartbeat.
	stopping bool
	grace    time.Duration // grace is the time left before a stopping process is killed.
	killed   bool

	crashes int           // crashes counts the failures in a row.
	wait    time.Duration // wait is the time left before the next try.
}

type codeState int

const (
	codeMissing codeState = iota
	codeFetching
	codeReady
)

type slotLimits struct {
	start   time.Duration // start limits the time until the first heartbeat.
	silence time.Duration // silence limits the time between later heartbeats.
}

const (
	tick = 100 * time.Millisecond
	// stopGrace covers a worker's Close, which waits two seconds for its hooks.
	stopGrace = 3 * time.Second

	// The first restart is immediate. Later ones back off from minDelay to maxDelay.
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
	doKill     // The worker did not stop when asked.
	doKillHung // The worker sent no heartbeat.
)

// assign sets the worker that should run.
func (s *slot) assign(worker string) {
	if worker != s.wanted {
		s.wanted = worker
		s.code = codeMissing
		s.crashes, s.wait = 0, 0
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
	s.running = worker
	s.age, s.beat, s.silence = 0, "", 0
	s.stopping, s.killed = false, false
}

// exited records the end of the process, and reports whether it was meant to go on.
func (s *slot) exited() (unexpected bool) {
	unexpected = s.running == s.wanted && !s.stopping
	if unexpected {
		s.failed()
		s.code = codeMissing // Missing code may be the cause. If the code is there, the check costs nothing.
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

// tick lets time pass, and records the process's latest heartbeat.
func (s *slot) tick(beat string) {
	s.wait -= tick
	s.grace -= tick
	s.age += tick
	s.silence += tick
	if beat != "" && beat != s.beat {
		s.beat, s.silence = beat, 0
	}
	if s.running == s.wanted && s.age >= steadyAge && s.silence == 0 {
		s.crashes = 0
	}
}

// next returns what to do now. Call it until it returns doNothing. After doStart the process counts as started.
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
	case s.silence >= s.silenceLimit():
		s.killed = true
		return doKillHung
	}
	return doNothing
}

func (s *slot) silenceLimit() time.Duration {
	if s.beat == "" {
		return s.limits.start
	}
	return s.limits.silence
}
