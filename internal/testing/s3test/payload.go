package s3test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// payload returns a request's body without the framing of signed chunks.
func payload(r *http.Request) io.Reader {
	if !strings.HasPrefix(r.Header.Get("X-Amz-Content-Sha256"), "STREAMING-") {
		return r.Body
	}
	return &chunks{in: bufio.NewReader(r.Body)}
}

// chunks reads signed chunks, and fails unless the empty one that ends them arrives.
type chunks struct {
	in *bufio.Reader
	// left is the number of unread bytes in the current chunk.
	left  int
	ended bool
}

func (c *chunks) Read(p []byte) (int, error) {
	if c.left == 0 && !c.ended {
		var signature string
		if _, err := fmt.Fscanf(c.in, "%x;%s\n", &c.left, &signature); err != nil {
			return 0, io.ErrUnexpectedEOF
		}
		c.ended = c.left <= 0
	}
	if c.ended {
		return 0, io.EOF
	}
	n, err := c.in.Read(p[:min(len(p), c.left)])
	c.left -= n
	if err == nil && c.left == 0 {
		_, err = c.in.Discard(len("\r\n"))
	}
	if err != nil {
		return n, io.ErrUnexpectedEOF
	}
	return n, nil
}
