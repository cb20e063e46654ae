package posts

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// An event is a kind of row in a platform's stream, other than a plain post.
// A row is the first event whose conditions it meets and whose field it has.
// Only an edit may lack its field.
type event struct {
	Is    eventKind
	When  []condition
	Field names // Field lists names in order of preference. The event's kind says what the field holds.
}

type eventKind string

const (
	// eventDeletion deletes the post whose id is in Field. With no Field, the id is read as in a post.
	eventDeletion eventKind = "deletion"
	// eventEdit is a new version of a post. Field holds the time of the edit.
	eventEdit eventKind = "edit"
	// eventWrappedPost has a post in Field, as an object or as a string of JSON.
	eventWrappedPost eventKind = "wrapped_post"
	// eventWrappedEdit is like eventWrappedPost, but the post is a new version.
	eventWrappedEdit eventKind = "wrapped_edit"
	eventOther       eventKind = "other" // eventOther is a row that is skipped.
)

func (k *eventKind) UnmarshalText(text []byte) error {
	*k = eventKind(text)
	if !slices.Contains([]eventKind{eventDeletion, eventEdit, eventWrappedPost, eventWrappedEdit, eventOther}, *k) {
		return fmt.Errorf("unknown event %q", text)
	}
	return nil
}

// A boundEvent is an event whose fields were found in a header.
type boundEvent struct {
	kind     eventKind
	platform *platform
	when     []boundCondition
	field    []int
}

// bindEvents returns the events that a layout's rows may be. Most notices lack
// the fields that identify their platform. So a row with no platform and no text may be an event of any
// platform.
func (s *schema) bindEvents(l *layout) (bound []boundEvent) {
	for _, p := range s.platforms {
		if p != l.platform && (l.platform != s.usual || l.of[roleText] != nil || l.of[roleFull] != nil) {
			continue
		}
		for _, e := range p.Events {
			when, field := l.bindConditions(e.When), l.find(e.Field...)
			if len(when) == len(e.When) && (field != nil || e.Field == nil || e.Is == eventEdit) {
				bound = append(bound, boundEvent{e.Is, p, when, field})
			}
		}
	}
	return bound
}

// event returns the event that the record is, or nil.
func (r *record) event() *boundEvent {
	for i := range r.events {
		if !slices.ContainsFunc(r.events[i].when, func(c boundCondition) bool { return !r.meets(c) }) {
			return &r.events[i]
		}
	}
	return nil
}

// readEvent reads the current record if it is an event that has no text of its own.
func (p *Parser) readEvent(depth int) (done bool, err error) {
	switch e := p.record.event(); {
	case e == nil || e.kind == eventEdit:
		return false, nil
	case e.kind == eventDeletion:
		return true, p.addDeletion(e)
	case e.kind == eventOther:
		return true, nil
	case p.schema.postsPath != "" && depth == 0, p.record.of[roleText] != nil:
		return false, nil // A flag or a text field says where the post is.
	default:
		return true, p.readPayload(e, depth)
	}
}

func (p *Parser) addDeletion(e *boundEvent) error {
	r := &p.record
	id := r.ownID()
	if e.field != nil {
		value, _ := r.best(e.field)
		id = e.platform.shortID(identifier(value))
	}
	switch {
	case id == "":
		return errors.New("the deletion notice has no post's id")
	case p.schema.flags[roleID] != "none":
		p.result.Posts = append(p.result.Posts, Post{ID: id, Revisable: true, Deleted: true})
	}
	return nil
}

// readPayload reads the post that an event carries.
func (p *Parser) readPayload(e *boundEvent, depth int) error {
	payload, isString := p.record.cell(e.field[0])
	if !isString {
		payload = p.record.raw(e.field[0])
	}
	outer := p.doc.platform
	p.doc.platform, p.doc.isEdit = e.platform, e.kind == eventWrappedEdit
	err := p.readObject(payload, depth+1)
	p.doc.platform, p.doc.isEdit = outer, false
	if err != nil {
		return fmt.Errorf("in the event's payload: %w", err)
	}
	return nil
}

// An identity is the fields of a [Post] by which edits and deletions find it.
type identity struct {
	id        string
	version   int64
	revisable bool
}

// identify sets the id and the version by which edits and deletions find a post, on a platform that has such
// events. It reports false for an edit that cannot name its post, because that would count as a second post.
func (p *Parser) identify(post *identity) (counts bool) {
	r := &p.record
	isEdit, edited := p.doc.isEdit, r.value(roleEdited)
	if e := r.event(); e != nil && e.kind == eventEdit {
		isEdit = true
		when, _ := r.best(e.field)
		edited = cmp.Or(when, edited)
	}
	id := r.ownID()
	if id == "" || p.schema.flags[roleID] != "" && !r.isOwnID(post.id) {
		return !isEdit
	}
	post.id, post.revisable = id, true
	if first, version := r.firstVersion(id); version > 0 {
		post.id, post.version = first, version
	} else if isEdit || !isMissing(edited) && edited != "NaT" { // Pandas writes NaT for a missing time.
		// An edit whose time is not known is still later than the original.
		post.version = max(1, p.microseconds(edited))
	}
	return true
}

// microseconds reads a server's time, or returns zero. It keeps the fraction that
// a dates.Reader drops, since two edits may come in one second.
func (p *Parser) microseconds(value string) int64 {
	if when, err := time.Parse(time.RFC3339Nano, strings.Replace(value, " ", "T", 1)); err == nil {
		return when.UnixMicro()
	}
	if when, err := p.serverTimes.Read(value); err == nil {
		return when.UnixMicro()
	}
	return 0
}

// ownID returns the id that the record's platform gives it, whatever --id-field says.
func (r *record) ownID() string {
	if key, owner := r.value(roleKey), r.value(roleOwner); key != "" && owner != "" {
		return r.platform.IDParts[0] + owner + r.platform.IDParts[1] + key
	}
	return r.platform.shortID(identifier(r.value(roleOwnID)))
}

// isOwnID reports whether the value that --id-field gave is the platform's id, or its key.
func (r *record) isOwnID(id string) bool {
	return id != "" && (id == identifier(r.value(roleOwnID)) || id == r.value(roleKey))
}

// shortID returns the number that ends a post's address, which is its id in the
// platform's API. Old, short numbers repeat between servers, so those keep their address.
func (p *platform) shortID(id string) string {
	const uniqueDigits = 15
	if p.IDAfter == "" {
		return id
	}
	if _, number, _ := strings.Cut(id, p.IDAfter); len(number) >= uniqueDigits && strings.Trim(number, digits) == "" {
		return number
	}
	return id
}

const digits = "0123456789"

// firstVersion returns the id of an edited tweet's first version, and the tweet's
// own id as a number, which grows with time. The number is zero if the tweet is not an edit.
func (r *record) firstVersion(id string) (first string, version int64) {
	for _, i := range r.of[roleFirstID] {
		// The field is an id or a list of them, as JSON or Python writes it.
		first = strings.TrimLeft(r.raw(i), "[\"' \t\r\n")
		if end := strings.IndexAny(first, "]\"', \t\r\n"); end >= 0 {
			first = first[:end]
		}
		if first == id || isMissing(first) {
			continue
		}
		original, originalErr := strconv.ParseInt(first, 10, 64)
		own, ownErr := strconv.ParseInt(id, 10, 64)
		if originalErr == nil && ownErr == nil && 0 < original && original < own {
			return first, own
		}
	}
	return "", 0
}
