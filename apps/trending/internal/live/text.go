package live

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/internal/retry"
)

// maxLine leaves room for the name of an event's field.
const maxLine = file.MaxRowSize + 16

// A textStream cuts an HTTP response into server-sent events, or else into lines.
type textStream struct {
	from      *bufio.Reader
	mediaType string
	events    bool
	retry     time.Duration // retry is the pause that the server has asked for.

	begun   bool // begun says that a line that is not blank has been read.
	afterCR bool
	unended bool // unended says that the last line had no line end.
	line    []byte
}

func newTextStream(from io.Reader, mediaType string) *textStream {
	return &textStream{from: bufio.NewReaderSize(from, 64<<10), mediaType: mediaType, events: mediaType == "text/event-stream"}
}

// next returns the next message. For a heartbeat, the message has no text.
func (s *textStream) next() (message, error) {
	var event message
	var data []string
	for size := 0; ; {
		line, err := s.readLine()
		if err == nil && !s.begun {
			line = strings.TrimPrefix(line, "\ufeff")
			err = s.begin(line)
		}
		switch {
		case err != nil: // An event that was cut short is dropped, as the standard says.
			return message{}, err
		case !s.events:
			return message{text: strings.TrimSpace(line), tooLong: len(line) > file.MaxRowSize}, nil
		case line == "":
			event.text = strings.TrimSpace(strings.Join(data, "\n"))
			return event, nil
		case line[0] == ':' && data == nil && event == message{}:
			return message{}, nil
		}
		field, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch field {
		case "data":
			if !event.tooLong {
				data = append(data, value)
				size += len(value) + 1
				event.tooLong = size-1 > file.MaxRowSize
			}
		case "event":
			event.event = value
		case "id":
			// An id is sent back in a header, where a control character or a long value would fail every request.
			if len(value) <= 4<<10 && !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r == 0x7f }) {
				event.id = &value
			}
		case "retry":
			if ms, err := strconv.ParseUint(value, 10, 32); err == nil {
				s.retry = min(time.Duration(ms)*time.Millisecond, retry.MaxWait)
			}
		}
	}
}

// begin detects a response's format from its first line, since servers often send a wrong Content-Type.
func (s *textStream) begin(line string) error {
	starts := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(line, prefix) })
	}
	s.begun = strings.TrimSpace(line) != ""
	switch {
	case !s.begun, s.events:
	case slices.Contains([]string{"{", "[", "[{"}, strings.TrimSpace(line)):
		return permanentf("it is one JSON document on many lines, and not a post on each: download it, and name the file")
	case starts("{", "["):
	case starts("data:", "event:", "id:", "retry:", ":"):
		s.events = true
	case starts("<") && strings.HasSuffix(s.mediaType, "ml"):
		return permanentf("it is a web page or XML, and not a feed of JSON")
	case starts("\x1f\x8b", "\x28\xb5\x2f\xfd", "PK\x03\x04", "PAR1"), s.mediaType == "text/csv", s.mediaType == "text/tab-separated-values":
		return permanentf("it is a compressed file or a table, and not a feed of JSON: download it, and name the file")
	}
	return nil
}

// readLine reads up to a CR, an LF or both. It truncates a line that is longer than maxLine.
func (s *textStream) readLine() (string, error) {
	s.line = s.line[:0]
	for {
		if _, err := s.from.Peek(1); errors.Is(err, io.EOF) && len(s.line) > 0 {
			s.unended = true
			return string(s.line), nil
		} else if err != nil {
			return "", err
		}
		held, _ := s.from.Peek(s.from.Buffered()) // Peek and Discard cannot fail within the buffer.
		secondHalf := s.afterCR && held[0] == '\n'
		s.afterCR = false
		if secondHalf {
			_, _ = s.from.Discard(1)
			continue
		}
		end := bytes.IndexAny(held, "\r\n")
		if end < 0 {
			end = len(held)
		}
		s.line = append(s.line, held[:min(end, maxLine-len(s.line))]...)
		_, _ = s.from.Discard(min(end+1, len(held)))
		if end < len(held) {
			s.afterCR = held[end] == '\r'
			return string(s.line), nil
		}
	}
}
