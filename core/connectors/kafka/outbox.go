package kafka

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/IBM/sarama"
)

const outboxVersion = 1

var errStoredOutbox = errors.New("the stored state is not that of a transactional Kafka bolt of this version of Gust")

// An outbox is one task's output, as a sequence of pages that are numbered from 0.
// It keeps only the pages that are not known to be in Kafka.
//
// A checkpoint has the outbox's JSON under its task's index, and each page under "INDEX/NUMBER".
type outbox struct {
	Version int `json:"version"`
	// ID is both the transactional id and the group that holds the marker.
	ID    string `json:"id"`
	Topic string `json:"topic"`
	// Written is the number of the first page that is kept.
	Written int64 `json:"written"`
	pages   []page
}

func (o outbox) end() int64 { return o.Written + int64(len(o.pages)) }

// after returns the outbox without the pages before that number. It does not change o.
func (o outbox) after(written int64) outbox {
	n := min(max(written-o.Written, 0), int64(len(o.pages)))
	o.Written = o.Written + n
	o.pages = slices.Clone(o.pages[n:])
	return o
}

// upTo returns the outbox without the pages from that number on.
func (o outbox) upTo(end int64) outbox {
	o.pages = o.pages[:min(max(end-o.Written, 0), int64(len(o.pages)))]
	return o
}

func (o outbox) size() (bytes int) {
	for _, p := range o.pages {
		bytes += len(p)
	}
	return bytes
}

func (o outbox) encode(owner int) map[string][]byte {
	head, _ := json.Marshal(o) // Strings and integers cannot fail.
	saved := map[string][]byte{strconv.Itoa(owner): head}
	for i, p := range o.pages {
		saved[pageName(owner, o.Written+int64(i))] = p
	}
	return saved
}

func pageName(owner int, number int64) string { return fmt.Sprintf("%d/%d", owner, number) }

// restoresOutbox gives each outbox to one task. It also accepts a name of any other form, so that
// decodeOutboxes can refuse it.
func restoresOutbox(name string, index, tasks int) bool {
	prefix, _, _ := strings.Cut(name, "/")
	owner, err := strconv.Atoi(prefix)
	return err != nil || owner%tasks == index
}

// decodeOutboxes returns the outboxes by the index of the task that saved them.
func decodeOutboxes(saved map[string][]byte) (map[int]outbox, error) {
	outboxes, used := map[int]outbox{}, 0
	for name := range saved {
		owner, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		var o outbox
		if json.Unmarshal(saved[name], &o) != nil || o.Version != outboxVersion || o.ID == "" {
			return nil, errStoredOutbox
		}
		for p := saved[pageName(owner, o.end())]; p != nil; p = saved[pageName(owner, o.end())] {
			o.pages = append(o.pages, p)
		}
		outboxes[owner] = o
		used = used + 1 + len(o.pages)
	}
	if used != len(saved) {
		return nil, errStoredOutbox
	}
	return outboxes, nil
}

// A page holds records. Each is its key, its value, the number of its headers, and
// each header's name and value. Numbers are varints. Bytes follow their length, which is -1 if they are absent.
type page []byte

func (p page) add(r sarama.Record) page {
	p = binary.AppendVarint(p.addBytes(r.Key).addBytes(r.Value), int64(len(r.Headers)))
	for _, h := range r.Headers {
		p = p.addBytes(h.Key).addBytes(h.Value)
	}
	return p
}

func (p page) addBytes(b []byte) page {
	if b == nil {
		return binary.AppendVarint(p, -1)
	}
	return append(binary.AppendVarint(p, int64(len(b))), b...)
}

// records returns the page's records, which share its memory.
func (p page) records() ([]*sarama.Record, error) {
	var records []*sarama.Record
	in := pageReader{rest: p}
	for len(in.rest) > 0 {
		r := &sarama.Record{Key: in.bytes(), Value: in.bytes()}
		for range in.length() {
			r.Headers = append(r.Headers, &sarama.RecordHeader{Key: in.bytes(), Value: in.bytes()})
		}
		records = append(records, r)
	}
	return records, in.err
}

type pageReader struct {
	rest []byte
	err  error
}

func (in *pageReader) length() int {
	n, size := binary.Varint(in.rest)
	if size <= 0 || n < -1 || n > int64(len(in.rest)-size) {
		in.rest = nil
		in.err = errStoredOutbox
		return -1
	}
	in.rest = in.rest[size:]
	return int(n)
}

func (in *pageReader) bytes() []byte {
	n := in.length()
	if n < 0 {
		return nil
	}
	b := in.rest[:n]
	in.rest = in.rest[n:]
	return b
}
