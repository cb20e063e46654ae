package wire

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

// MaxMessage is the most bytes in one of a child's messages.
const MaxMessage = 16 << 20

// A Splitter splits a child's output into messages.
//
// Whatever the child prints goes into the same pipe: on lines of its own, or with
// no line break before the next message. So a frame's message is the last object
// in it that names a command and ends its line. Everything else is stray output.
type Splitter struct {
	// Stray gets each line that is part of no message.
	Stray func(line string)

	pending []byte // pending holds the incomplete frame.
	scanned int    // scanned is the length of the complete lines in pending.
}

// Split appends the messages that data completes. After an error, the Splitter must not be used again.
func (s *Splitter) Split(messages []Message, data []byte) ([]Message, error) {
	s.pending = append(s.pending, data...)
	start := 0
	for {
		length := bytes.IndexByte(s.pending[s.scanned:], '\n')
		if length < 0 {
			break
		}
		from := s.scanned
		line := bytes.TrimSuffix(s.pending[from:from+length], []byte("\r"))
		s.scanned += length + 1
		switch {
		case from == start && bytes.IndexByte(line, '{') < 0:
			s.stray(string(line))
			start = s.scanned
		case string(line) == "end":
			m, err := s.frame(string(s.pending[start:from]))
			if err != nil {
				return messages, err
			}
			start = s.scanned
			if m.Command != "" {
				messages = append(messages, m)
			}
		}
	}
	if start > 0 {
		s.pending = s.pending[:copy(s.pending, s.pending[start:])]
		s.scanned -= start
	}
	if len(s.pending) > MaxMessage+len("\r\nend\r\n") {
		return messages, errTooLong
	}
	return messages, nil
}

var errTooLong = fmt.Errorf("wrote a message of over %d MiB", MaxMessage>>20)

// Close reports what was left unfinished as stray.
func (s *Splitter) Close() { s.stray(string(s.pending)) }

func (s *Splitter) stray(text string) {
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \t\r\n")
		if line != "" {
			s.Stray(line)
		}
	}
}

// rereads bounds the search for a message inside broken objects. Without it, the search would
// read a frame once for each level of nesting.
const rereads = 4

func (s *Splitter) frame(text string) (Message, error) {
	if len(text) > MaxMessage+len("\r\n") {
		return Message{}, errTooLong
	}
	var last Message
	var from, to int
	budget := rereads*len(text) + 1<<20
	for at := 0; ; {
		skip := strings.IndexByte(text[at:], '{')
		if skip < 0 {
			break
		}
		at += skip
		p := parser{text: text[at:]}
		m := p.message()
		budget -= p.at
		if budget < 0 {
			return Message{}, fmt.Errorf("wrote JSON that cannot be read: %.200q", text)
		}
		if p.fault == "" && m.Command != "" && strings.HasPrefix(strings.TrimLeft(text[at+p.at:], " \t\r"), "\n") {
			if last.Command == Emit {
				return Message{}, errors.New(`wrote an emit with no line "end" after it`)
			}
			last, from, to = m, at, at+p.at
		}
		// An incomplete printed line can swallow the message after it, so look inside
		// a broken object too.
		at++
		if p.fault == "" {
			at += p.at - 1
		}
	}
	// An emit that is skipped would be lost, and its input would still be acked.
	if strings.Contains(text[to:], `"command"`) {
		return Message{}, unreadable(text[to:])
	}
	s.stray(text[:from])
	s.stray(text[to:])
	return last, nil
}

func unreadable(text string) error {
	text = text[max(0, strings.LastIndexByte(text[:strings.Index(text, `"command"`)], '{')):]
	p := parser{text: text}
	p.message()
	p.fail("want the end of the line")
	return fmt.Errorf("wrote a message that cannot be read: %w of %.200q", p.err(), strings.TrimSpace(text))
}
