package supervisor

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// Each line of a transcript is an event, and after "=>" what the slot does about
// it. An action that comes while time passes is written with its time.
var transcripts = map[string]string{
	"starts once the code is there": `
		assign a => fetch
		wait 5s =>
		fetched => start
		beat 10m =>`,
	"restarts at once, then backs off, up to a bound": `
		run a =>
		exit => fetch
		fetched => start
		exit =>
		wait 1s => fetch@100ms
		fetched => start
		exit =>
		wait 1s => fetch@200ms
		lost =>
		wait 1s => fetch@400ms
		lost =>
		wait 1s => fetch@800ms
		lose 40 =>
		wait 1m => fetch@10s`,
	"a steady worker's crashes are forgotten": `
		run a =>
		exit => fetch
		fetched => start
		beat 61s =>
		exit => fetch`,
	"another worker does not inherit the back-off": `
		assign a => fetch
		lose 9 =>
		assign b => fetch`,
	"kills a worker that never beats": `
		run a =>
		wait 1m => hung@20s
		exit => fetch`,
	"kills a worker that stops beating": `
		run a =>
		beat 30s =>
		wait 1m => hung@3s`,
	"stops, then kills, and starts the next only after the end": `
		run a =>
		assign b => fetch stop
		fetched =>
		beat 10s => kill@3s
		exit => start`,
	"an emptied slot stays empty": `
		run a =>
		assign => stop
		exit =>
		wait 1m =>`,
	"adopts without a restart": `
		adopt a =>
		assign a => fetch
		fetched =>
		beat 1m =>`,
}

func TestSlotTranscripts(t *testing.T) {
	for name, transcript := range transcripts {
		s := &slot{limits: slotLimits{start: 20 * time.Second, silence: 3 * time.Second}}
		for line := range strings.Lines(strings.TrimSpace(transcript)) {
			event, want, _ := strings.Cut(line, "=>")
			verb, arg, _ := strings.Cut(strings.TrimSpace(event), " ")
			if got := strings.Join(play(s, verb, arg), " "); got != strings.TrimSpace(want) {
				t.Errorf("%s: %s: got %q", name, strings.TrimSpace(line), got)
				break
			}
		}
	}
}

func play(s *slot, verb, arg string) (did []string) {
	switch verb {
	case "assign":
		s.assign(arg)
	case "adopt":
		s.started(arg)
		return nil
	case "run":
		play(s, "assign", arg)
		play(s, "fetched", "")
	case "fetched", "lost":
		s.fetched(verb == "fetched")
	case "lose":
		var times int
		_, _ = fmt.Sscan(arg, &times)
		for range times {
			s.fetched(false)
		}
	case "exit":
		s.exited()
	case "wait", "beat":
		length, _ := time.ParseDuration(arg)
		for passed := tick; passed <= length; passed += tick {
			beat := s.beat
			if verb == "beat" {
				beat = passed.String()
			}
			s.tick(beat)
			did = append(did, actions(s, "@"+passed.String())...)
		}
	}
	return append(did, actions(s, "")...)
}

func actions(s *slot, suffix string) (did []string) {
	names := map[action]string{doFetch: "fetch", doStart: "start", doStop: "stop", doKill: "kill", doKillHung: "hung"}
	for a := s.next(); a != doNothing; a = s.next() {
		did = append(did, names[a]+suffix)
	}
	return did
}
