package multilang_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/multilang"
)

// The tests that need only Go run this binary as their child, with a script from here.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "script" {
		s := &script{input: bufio.NewReader(os.Stdin)}
		map[string]func(){"bolt": s.bolt, "spout": s.spout, "worker": runWorker}[os.Args[2]]()
	}
	os.Exit(m.Run())
}

func scripted(t *testing.T, args ...string) multilang.Command {
	self, err := os.Executable()
	must(t, err)
	return multilang.Command{Args: append([]string{self, "script"}, args...), Dir: t.TempDir()}
}

type message = map[string]any

type script struct {
	input *bufio.Reader
	hello message
}

func (s *script) read() (m message) {
	line, err := s.input.ReadString('\n')
	if err != nil {
		syscall.Exit(0) // os.Exit lingers under the race detector
	}
	if end, _ := s.input.ReadString('\n'); end != "end\n" || json.Unmarshal([]byte(line), &m) != nil {
		panic("was sent " + line)
	}
	return m
}

func say(m message) {
	text, _ := json.Marshal(m)
	fmt.Printf("%s\nend\n", text)
}

func emit(m message, values ...any) {
	m["command"], m["tuple"], m["need_task_ids"] = "emit", values, false
	say(m)
}

func (s *script) greet() {
	s.hello = s.read()
	say(message{"pid": os.Getpid()})
	if err := os.WriteFile(filepath.Join(s.hello["pidDir"].(string), strconv.Itoa(os.Getpid())), nil, 0o600); err != nil {
		panic(err)
	}
}

// first reports whether no child of this test has asked with this name before.
func first(name string) bool { return os.Mkdir(name, 0o700) == nil }

// bolt does what each tuple's word says, and then echoes and acks it.
func (s *script) bolt() {
	s.greet()
	var batch []any
	for {
		m := s.read()
		switch m["stream"] {
		case "__heartbeat":
			say(message{"command": "sync"})
		case "__tick":
			for _, id := range batch {
				emit(message{"anchors": []any{id, m["id"]}}, fmt.Sprint(m["comp"], m["task"], m["tuple"]))
				say(message{"command": "ack", "id": id})
			}
			batch = nil
			say(message{"command": "ack", "id": m["id"]})
		default:
			word := m["tuple"].([]any)[0].(string)
			if strings.HasPrefix(word, "batch") {
				time.Sleep(delay(word))
				batch = append(batch, m["id"])
			} else {
				s.obey(word, m["id"])
			}
		}
	}
}

func delay(word string) time.Duration {
	_, text, _ := strings.Cut(word, " ")
	d, _ := time.ParseDuration(text)
	return d
}

func (s *script) obey(word string, id any) {
	verb, rest, _ := strings.Cut(word, " ")
	ack := message{"command": "ack", "id": id}
	switch {
	case verb == "die" && (rest == "always" || first(word)):
		fmt.Fprint(os.Stderr, "first words\nlast words")
		syscall.Exit(3)
	case verb == "hang" && first(verb):
		fmt.Fprintln(os.Stderr, "about to hang")
		time.Sleep(time.Hour)
	case verb == "mute" && first(verb):
		_ = os.Stdout.Close()
		time.Sleep(time.Hour)
	case verb == "say" && first(verb):
		fmt.Printf("%s\nend\n", strings.ReplaceAll(rest, "ID", id.(string)))
	case verb == "fail" && first(verb):
		say(message{"command": "error", "msg": "no good"})
		say(message{"command": "fail", "id": id})
		return
	case verb == "raise":
		say(message{"command": "error", "msg": "ValueError: " + rest})
		say(message{"command": "fail", "id": id})
		return
	case verb == "forget" && first(verb):
		return
	case verb == "late":
		say(ack)
		time.Sleep(delay(word))
		emit(message{}, word)
		return
	case verb == "flood":
		for range 3000 {
			emit(message{"anchors": id}, strings.Repeat("x", 1000))
		}
	case verb == "hello":
		text, _ := json.Marshal(s.hello[rest])
		word = string(text)
	case verb == "env":
		word = os.Getenv(rest)
	case verb == "args":
		word = fmt.Sprintf("%q", os.Args[3:])
	case verb == "spawn":
		grandchild := exec.Command("sleep", "3600")
		grandchild.ExtraFiles = []*os.File{openLifeline()}
		_ = grandchild.Start()
		_, _ = fmt.Fprintln(grandchild.ExtraFiles[0], s.hello["pidDir"])
		time.Sleep(time.Hour)
	}
	emit(message{"anchors": []any{id}}, word)
	say(ack)
}

// spout emits its arguments with ids that count from 1, and notes each command in
// its log. After a restart it goes on where it was, with the ids from 1 again.
func (s *script) spout() {
	s.greet()
	var sent []string
	for {
		m := s.read()
		say(message{"command": "log", "msg": fmt.Sprint("heard ", m["command"], " ", m["id"], ".")})
		switch m["command"] {
		case "next":
			for i, word := range os.Args[3:] {
				if first(strconv.Itoa(i)) {
					sent = append(sent, word)
					spoutSays(word, len(sent))
					break
				}
			}
		case "fail":
			emit(message{"id": m["id"]}, sent[int(m["id"].(float64))-1])
		}
		say(message{"command": "sync"})
	}
}

func spoutSays(word string, id int) {
	switch {
	case word == "die":
		syscall.Exit(4)
	case word == "hang":
		time.Sleep(time.Hour)
	case word[0] == '{':
		fmt.Printf("%s\nend\n", word)
	default:
		emit(message{"id": id}, word)
	}
}
