package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-zookeeper/zk"
	"github.com/klauspost/compress/s2"
)

// ZooKeeper refuses a request of a megabyte, and a record may be larger. So records
// are stored in chunks that never change. One node, the index, lists each record's chunks. Setting the index is
// the commit.
const (
	indexNode   = "/index"
	chunksNode  = "/chunks"
	indexFormat = 1
	chunkBytes  = 256 << 10
	maxRequest  = 1000 << 10
)

type index struct {
	Format  int                 `json:"format"`
	Records map[string][]string `json:"records"`
}

// A zooStore gives access to the records for as long as its session is the leader's.
type zooStore struct {
	*session
	index map[string][]string
}

func openZooStore(ctx context.Context, s *session) (*zooStore, error) {
	z := &zooStore{session: s}
	return z, s.within(ctx, func() error {
		if _, err := s.conn.Sync(s.root); err != nil { // This server may be behind the one that the last leader used.
			return err
		}
		data, _, err := s.conn.Get(s.root + indexNode)
		if err == nil && len(data) > 0 {
			z.index, err = decodeIndex(data)
		}
		if err != nil {
			return err
		}
		chunks, _, err := s.conn.Children(s.root + chunksNode)
		return errors.Join(err, z.write(z.deletions(chunks)))
	})
}

// ErrFormat says that the stored state is not one that this Gust can read.
var ErrFormat = errors.New("the cluster's state in ZooKeeper cannot be read")

func decodeIndex(data []byte) (map[string][]string, error) {
	var read index
	text, err := s2.Decode(nil, data)
	if err = errors.Join(err, json.Unmarshal(text, &read)); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrFormat, err)
	}
	if read.Format != indexFormat {
		return nil, fmt.Errorf("%w: it has format %d, and this Gust reads only %d", ErrFormat, read.Format, indexFormat)
	}
	return read.Records, nil
}

func (z *zooStore) Load(ctx context.Context) (map[string][]byte, error) {
	records := map[string][]byte{}
	for name, chunks := range z.index {
		var packed []byte
		for _, chunk := range chunks {
			if err := z.within(ctx, func() error {
				data, _, err := z.conn.Get(z.chunk(chunk))
				packed = append(packed, data...)
				return err
			}); err != nil {
				return nil, err
			}
		}
		var err error
		if records[name], err = s2.Decode([]byte{}, packed); err != nil {
			return nil, fmt.Errorf("%w: the record %q: %w", ErrFormat, name, err)
		}
	}
	return records, nil
}

func (z *zooStore) chunk(name string) string { return z.root + chunksNode + "/" + name }

func (z *zooStore) Commit(ctx context.Context, changes map[string][]byte) error {
	next := map[string][]string{}
	maps.Copy(next, z.index)
	var ops []any
	var old []string
	for name, value := range changes {
		if name == "" {
			return errors.New("a record needs a name")
		}
		old = append(old, next[name]...)
		delete(next, name)
		if value == nil {
			continue
		}
		for data := range slices.Chunk(s2.Encode(nil, value), chunkBytes) {
			chunk := rand.Text()[:16]
			next[name] = append(next[name], chunk)
			ops = append(ops, &zk.CreateRequest{Path: z.chunk(chunk), Data: data, Acl: z.acl})
		}
	}
	text, _ := json.Marshal(index{indexFormat, next}) // Encoding strings cannot fail.
	packed := s2.Encode(nil, text)
	if len(packed) > maxRequest {
		return fmt.Errorf("the index of %d records is too large for ZooKeeper", len(next))
	}
	ops = append(ops, &zk.SetDataRequest{Path: z.root + indexNode, Data: packed, Version: -1})
	if err := z.within(ctx, func() error { return z.write(ops) }); err != nil {
		return err
	}
	z.index = next
	_ = z.within(ctx, func() error { return z.write(z.deletions(old)) }) // If this fails, the next leader deletes them.
	return nil
}

// deletions returns the requests that remove those of the chunks that the index lacks.
func (z *zooStore) deletions(chunks []string) (ops []any) {
	used := map[string]bool{}
	for _, names := range z.index {
		for _, name := range names {
			used[name] = true
		}
	}
	for _, name := range chunks {
		if !used[name] {
			ops = append(ops, &zk.DeleteRequest{Path: z.chunk(name), Version: -1})
		}
	}
	return ops
}

// write sends requests in order, in as few transactions as possible. Each transaction succeeds only if this
// session's ticket still exists, so a deposed leader can write nothing.
func (z *zooStore) write(ops []any) error {
	for len(ops) > 0 {
		n, size := 1, sizeOf(ops[0])
		for ; n < len(ops) && size+sizeOf(ops[n]) <= maxRequest; n++ {
			size += sizeOf(ops[n])
		}
		fence := []any{&zk.CheckVersionRequest{Path: z.ticket, Version: -1}}
		if _, err := z.conn.Multi(append(fence, ops[:n]...)...); err != nil {
			return err
		}
		ops = ops[n:]
	}
	return nil
}

func sizeOf(op any) int {
	const overhead = 1 << 10 // overhead is the bytes allowed for the path and the ACL.
	switch op := op.(type) {
	case *zk.CreateRequest:
		return overhead + len(op.Data)
	case *zk.SetDataRequest:
		return overhead + len(op.Data)
	}
	return overhead
}
