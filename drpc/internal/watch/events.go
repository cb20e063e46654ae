package watch

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gust-stream/gust/drpc/internal/call"
)

const (
	// Route comes before a function's name in the path of a watch.
	Route = "/watch/"
	// ResumeHeader is sent by a client that was watching before. Its value does not matter.
	ResumeHeader = "Last-Event-ID"
	// Opening begins a stream. It makes a browser reconnect after a second, and send [ResumeHeader] then.
	Opening = "retry: 1000\nid: 1\n\n"
)

// These are the names of the events. A browser reserves the name "error" for a lost connection.
const (
	answerEvent   = "answer"
	failureEvent  = "failure"
	rollbackEvent = "rollback"
	restartEvent  = "restart"
)

// maxMessage bounds the text of a failure, in characters.
const maxMessage = 64 << 10

// maxLine has room for an answer in which JSON escapes every byte.
const maxLine = 6*MaxAnswer + 1<<10

// An Update is an answer, and what has happened since the previous answer. See drpc.Update.
type Update struct {
	call.Answer
	RolledBack, Restarted bool
}

// A Notice is an update or a failure, for one watcher.
type Notice struct {
	Update
	Failure *call.Error
	// Final is true if the failure ends the watch.
	Final bool
	event []byte
}

type answerData struct {
	Result *string `json:"result,omitempty"`
	// Bytes replaces a result that is not UTF-8.
	Bytes []byte    `json:"result_base64,omitempty"`
	AsOf  time.Time `json:"as_of,omitzero"`
}

type failureData struct {
	Kind      call.Kind `json:"kind"`
	Message   string    `json:"error"`
	Component string    `json:"component,omitempty"`
	Final     bool      `json:"final,omitempty"`
}

func (o *outcome) encode() []byte {
	switch {
	case o.failure != nil:
		return FailureEvent(o.failure, Final(o.failure))
	case utf8.ValidString(o.Result):
		return event(answerEvent, answerData{Result: &o.Result, AsOf: o.AsOf.UTC()})
	}
	return event(answerEvent, answerData{Bytes: []byte(o.Result), AsOf: o.AsOf.UTC()})
}

// FailureEvent encodes an error. A final error tells the client not to reconnect.
func FailureEvent(err *call.Error, final bool) []byte {
	return event(failureEvent, failureData{err.Kind, fmt.Sprintf("%.*s", maxMessage, err.Message), err.Component, final})
}

// event puts the data on one line, so that no answer can inject further events.
func event(name string, data any) []byte {
	text := bytes.NewBufferString("event: " + name + "\ndata: ")
	encoder := json.NewEncoder(text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(data) // Strings and times cannot fail to encode. Encode also ends the line.
	text.WriteByte('\n')
	return text.Bytes()
}

// Send writes the events of what [Watcher.Next] has returned. The caller checks w for errors.
func (n Notice) Send(w io.Writer) {
	if n.Restarted {
		_, _ = w.Write(event(restartEvent, struct{}{}))
	}
	if n.RolledBack {
		_, _ = w.Write(event(rollbackEvent, struct{}{}))
	}
	_, _ = w.Write(n.event)
}

// Read decodes a server's stream, and returns why it ended. It skips events that it does not know.
func Read(stream io.Reader, deliver func(Notice)) error {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxLine)
	var name, data string
	var next Notice
	for lines.Scan() {
		switch field, value, _ := strings.Cut(lines.Text(), ": "); field {
		case "event":
			name = value
		case "data":
			data = value
		case "": // Only an empty line completes an event, so one that was cut short is never used.
			complete, err := next.decode(name, []byte(data))
			if err != nil {
				return fmt.Errorf("the event %q is malformed: %w", name, err)
			}
			if complete {
				deliver(next)
				next = Notice{}
			}
			name, data = "", ""
		}
	}
	if err := lines.Err(); err != nil {
		return err
	}
	return io.EOF
}

// decode adds an event to n, and reports whether that completes it.
func (n *Notice) decode(name string, data []byte) (complete bool, err error) {
	switch name {
	case restartEvent:
		n.Restarted = true
	case rollbackEvent:
		n.RolledBack = true
	case answerEvent:
		var a answerData
		err = json.Unmarshal(data, &a)
		n.Result, n.AsOf = string(a.Bytes), a.AsOf
		if a.Result != nil {
			n.Result = *a.Result
		}
		return true, err
	case failureEvent:
		var f failureData
		err = json.Unmarshal(data, &f)
		n.Failure, n.Final = &call.Error{Kind: f.Kind, Message: f.Message, Component: f.Component}, f.Final
		return true, err
	}
	return false, nil
}
