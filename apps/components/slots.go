package components

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gust-stream/gust/core/registry"
)

// slots say at which index (its place) a stored row holds each aggregate, or each field that a table keeps.
// They are the value of a pin, so they are committed with the rows that they describe.
//
// A place is never used again. So no upgrade rewrites a row: an older one is only shorter,
// and what is dropped and added again starts empty.
//
// Version 1 is a list in the order of the places, and is only read. A program that knows only version 1
// compares the pin with its own list, and so it refuses version 2, which is JSON.
type slots struct {
	// Version also covers the bytes of sets and sketches.
	Version int    `json:"version"`
	Key     string `json:"key,omitempty"`
	Slots   []slot `json:"slots"`
	Places  int    `json:"places"` // Places counts the places that have ever been used.
	// Timers says that a table may have timers, which delete the sets of expired keys.
	Timers bool `json:"timers,omitempty"`
}

const slotsVersion = 2

type slot struct {
	call
	Place int  `json:"place"`
	Added bool `json:"added,omitempty"` // Added is true if an upgrade added the slot.
}

func (s slots) find(c call) (slot, bool) {
	i := slices.IndexFunc(s.Slots, func(stored slot) bool { return stored.equals(c) })
	if i < 0 {
		return slot{}, false
	}
	return s.Slots[i], true
}

// add gives a call a place. Percentiles of one argument share a place if they are added together. The places
// from firstNew on are being added now.
func (s *slots) add(c call, firstNew int, added bool) {
	kind, _ := c.kind()
	for _, other := range s.Slots {
		if !hasSet(kind) || other.Place < firstNew || !c.sameArgument(other.call) {
			continue
		}
		if otherKind, _ := other.kind(); otherKind == kind {
			s.Slots = append(s.Slots, slot{c, other.Place, added})
			return
		}
	}
	s.Slots = append(s.Slots, slot{c, s.Places, added})
	s.Places++
}

// wanted lists what a file asks for: a component's aggregates, or a table's fields.
type wanted struct {
	aggregateOptions
	noun    string // noun is "aggregate" or "field".
	key     string // key is set only for aggregates.
	calls   []call
	expires bool
}

// pin registers a pin that checks and extends the stored slots, and returns the pin's name.
func (w wanted) pin(at *registry.Site) (name string, _ error) {
	for _, c := range w.calls {
		if slices.ContainsFunc(w.Drop, c.isWritten) {
			return "", optionError("drop", "the %s %s is still in use; to reset it, drop it in one upgrade and add it in the next", w.noun, c)
		}
	}
	name = "the " + w.noun + "s of " + at.ID
	pinVersion(at)
	at.Topology.PinFunc(name, w.upgrade)
	return name, nil
}

// upgrade returns the new value of the pin. stored is empty on a fresh start.
func (w wanted) upgrade(stored string) (string, error) {
	s := slots{Version: slotsVersion, Key: w.key}
	if stored != "" {
		var err error
		s, err = parseSlots(stored)
		if err != nil {
			return "", err
		}
	}
	w.rename(&s)
	if s.Key != w.key {
		return "", fmt.Errorf(`the stored rows are by %s, not by %s: change "by" back, or if a field only has a new name, add renamed: {OLD: NEW}`, s.Key, w.key)
	}
	if err := w.dropUnwanted(&s); err != nil {
		return "", err
	}
	firstNew := s.Places
	for _, c := range w.calls {
		if _, found := s.find(c); !found {
			s.add(c, firstNew, stored != "")
		}
		kind, _ := c.kind()
		s.Timers = s.Timers || w.expires && hasSet(kind)
	}
	text, err := json.Marshal(s)
	return string(text), err
}

// rename gives the stored key and calls the new names of their fields. It leaves a call unchanged if the state
// also has the call that it would become.
func (w wanted) rename(s *slots) {
	newNames := map[string]string{}
	for _, r := range w.Renamed {
		newNames[r.Name] = r.Value
	}
	s.Key = quotedName.ReplaceAllStringFunc(s.Key, func(quoted string) string {
		field, _ := strconv.Unquote(quoted)
		return strconv.Quote(cmp.Or(newNames[field], field))
	})
	before := slots{Slots: slices.Clone(s.Slots)}
	for i, stored := range s.Slots {
		renamed := stored.renamed(newNames)
		_, taken := before.find(renamed)
		if j := slices.IndexFunc(w.calls, renamed.equals); j >= 0 && !taken {
			s.Slots[i].call = w.calls[j]
		}
	}
}

func (w wanted) dropUnwanted(s *slots) error {
	var lost []string
	s.Slots = slices.DeleteFunc(s.Slots, func(stored slot) bool {
		if slices.ContainsFunc(w.calls, stored.equals) {
			return false
		}
		if !slices.ContainsFunc(w.Drop, stored.isWritten) {
			lost = append(lost, stored.String())
		}
		return true
	})
	if lost == nil {
		return nil
	}
	var drop []string
	for _, text := range slices.Concat(w.Drop, lost) {
		drop = append(drop, strconv.Quote(text))
	}
	has, option := "none", strconv.Quote(w.noun+"s")
	if len(w.calls) > 0 {
		has = joinCalls(w.calls)
	}
	return fmt.Errorf("the state holds %s, which this version lacks (it has %s): keep it in %s, or delete it with drop: [%s]; if a field only has a new name, add renamed: {OLD: NEW}",
		strings.Join(lost, ", "), has, option, strings.Join(drop, ", "))
}

func joinCalls(calls []call) string {
	texts := make([]string, len(calls))
	for i, c := range calls {
		texts[i] = c.String()
	}
	return strings.Join(texts, ", ")
}

var (
	version1Call = regexp.MustCompile(`^(\w+)\(([^()]*)\)(?:, )?`)
	quotedName   = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

var errUnknownSlots = errors.New("the state is in a format that this version of Gust does not read: use the version that wrote it")

func parseSlots(text string) (s slots, _ error) {
	if !strings.HasPrefix(text, "{") {
		return parseVersion1(text)
	}
	if json.Unmarshal([]byte(text), &s) != nil || s.Version != slotsVersion {
		return s, errUnknownSlots
	}
	for i, stored := range s.Slots {
		s.Slots[i].syntax = syntaxOf(stored.Expression, nil)
	}
	return s, nil
}

// parseVersion1 reads `count(), sum(size) by ["url"]` for aggregates, and `["at" "size"]` for fields.
func parseVersion1(text string) (s slots, _ error) {
	s.Version = slotsVersion
	for c := version1Call.FindStringSubmatch(text); c != nil; c = version1Call.FindStringSubmatch(text) {
		s.add(call{Function: c[1], Field: c[2]}, 0, false)
		text = text[len(c[0]):]
	}
	list, isKey := strings.CutPrefix(text, " by ")
	var fields []string
	for _, quoted := range quotedName.FindAllString(list, -1) {
		field, _ := strconv.Unquote(quoted) // The comparison below finds any fault.
		fields = append(fields, field)
	}
	if fmt.Sprintf("%q", fields) != list {
		return s, errUnknownSlots
	}
	if isKey {
		s.Key = list
		return s, nil
	}
	for _, field := range fields {
		s.add(call{Field: field}, 0, false)
	}
	return s, nil
}
