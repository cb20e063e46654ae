package feed

import (
	"bufio"
	"cmp"
	"io"
	"math/rand/v2"
	"strconv"
	"time"
)

// Zipf describes a feed for measuring speed: evenly spaced posts with one
// hashtag each, #topic0, #topic1 and so on, drawn by Zipf's law.
type Zipf struct {
	Posts   int
	Topics  int           // Zero means 10,000.
	Authors int           // Zero means 100,000. All are equally likely.
	Start   time.Time     // Zero means the start of 2025.
	Span    time.Duration // Zero means 24 hours.
	Seed    uint64
}

// WriteZipf writes the feed as JSON Lines with the fields time, author and text.
func WriteZipf(w io.Writer, z Zipf) error {
	topics, authors := cmp.Or(z.Topics, 10_000), cmp.Or(z.Authors, 100_000)
	if z.Start.IsZero() {
		z.Start = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	step := cmp.Or(z.Span, 24*time.Hour).Seconds() / float64(z.Posts)
	r := rand.New(rand.NewPCG(z.Seed, 0))
	out := bufio.NewWriterSize(w, 256<<10)
	var line, stamp []byte
	stamped := int64(-1)
	for i := range z.Posts {
		if second := int64(float64(i) * step); second != stamped {
			stamp = z.Start.Add(time.Duration(second)*time.Second).UTC().AppendFormat(stamp[:0], time.RFC3339)
			stamped = second
		}
		line = append(append(line[:0], `{"time":"`...), stamp...)
		line = strconv.AppendInt(append(line, `","author":"user`...), int64(r.IntN(authors)), 10)
		line = append(append(line, `","text":"`...), pick(r, pick(r, english.interests).remarks)...)
		// With this head, topic k's chance is close to 1/(k+1) from the first rank on.
		line = strconv.AppendInt(append(line, ` #topic`...), int64(skewed(r, topics, 0.56)), 10)
		line = append(line, "\"}\n"...)
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}
