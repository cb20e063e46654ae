package figures

import (
	"maps"
	"math/bits"
	"slices"
	"time"
)

// Buckets is the most buckets that a [Histogram] can have. There are four for each doubling of
// the duration, from nanoseconds up to more than an hour.
const Buckets = 168

// A Histogram counts durations by bucket. It leaves out empty buckets.
type Histogram map[int]int64

// BucketOf returns the bucket of a duration.
func BucketOf(d time.Duration) int {
	shift := max(bits.Len64(uint64(max(d, 0)))-3, 0)
	return min(4*shift+int(max(d, 0)>>shift), Buckets-1)
}

// Bound returns the shortest duration that is above a bucket.
func Bound(bucket int) time.Duration {
	shift := max(bucket/4-1, 0)
	return time.Duration(bucket-4*shift+1) << shift
}

func middle(bucket int) time.Duration { return (Bound(bucket-1) + Bound(bucket) - 1) / 2 }

// Count returns the number of durations.
func (h Histogram) Count() (n int64) {
	for _, count := range h {
		n += count
	}
	return n
}

// Quantile returns the duration that the given share of the durations does not exceed. It is accurate to
// an eighth, and is 0 for an empty histogram.
func (h Histogram) Quantile(share float64) time.Duration {
	left := share * float64(h.Count())
	for _, bucket := range slices.Sorted(maps.Keys(h)) {
		left -= float64(h[bucket])
		if left <= 0 {
			return middle(bucket)
		}
	}
	return 0
}

// Mean returns the mean duration, which is accurate to an eighth.
func (h Histogram) Mean() time.Duration { return time.Duration(h.sum() / float64(max(h.Count(), 1))) }

// Seconds returns the sum of the durations, which is accurate to an eighth.
func (h Histogram) Seconds() float64 { return h.sum() / float64(time.Second) }

// sum adds the buckets in a fixed order. Otherwise rounding could lower the total, and Prometheus would
// take that for a counter's reset.
func (h Histogram) sum() (nanos float64) {
	for _, bucket := range slices.Sorted(maps.Keys(h)) {
		nanos += float64(middle(bucket)) * float64(h[bucket])
	}
	return nanos
}

func (h Histogram) add(other Histogram, sign int64) Histogram {
	sum := Histogram{}
	maps.Copy(sum, h)
	for bucket, count := range other {
		sum[bucket] += sign * count
		if sum[bucket] == 0 {
			delete(sum, bucket)
		}
	}
	return sum
}
