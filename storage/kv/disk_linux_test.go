//go:build integration

package kv

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func numbered(n int) []byte {
	return binary.BigEndian.AppendUint64([]byte("a state's key: "), uint64(n))
}

// diskUse counts allocated blocks.
func diskUse(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		var stat syscall.Stat_t
		if syscall.Stat(path, &stat) == nil {
			bytes += stat.Blocks * 512
		}
		return nil
	})
	return bytes
}

func mean(values []int64) int64 {
	var sum int64
	for _, value := range values {
		sum += value
	}
	return sum / int64(len(values))
}

// Ascending keys are the hard case: no compaction returns to the old ones by itself.
func TestDiskUseLevelsOff(t *testing.T) {
	const retention, periods = 10, 10 // seconds, and how many of them
	for _, c := range []struct{ valueSize, perSecond int }{{8, 800}, {100_000, 30}} {
		for _, how := range []string{"expired", "deleted"} {
			t.Run(fmt.Sprint(how, " values of ", c.valueSize), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					dir := t.TempDir()
					s := openBadger(t, dir)
					value := make([]byte, c.valueSize)
					var use []int64
					for second := range retention * periods {
						var batch []Record
						for n := second * c.perSecond; n < (second+1)*c.perSecond; n++ {
							r := Record{Key: numbered(n), Value: value}
							if how == "expired" {
								r.Expires = time.Now().Unix() + retention
							} else if second >= retention {
								batch = append(batch, Record{Key: numbered(n - retention*c.perSecond), Deleted: true})
							}
							batch = append(batch, r)
						}
						must(t, s.Write(batch))
						time.Sleep(time.Second)
						use = append(use, diskUse(dir)>>10)
					}
					// A peak depends on when the background work runs, so the means are compared.
					half := len(use) / 2
					early, late := mean(use[retention:half]), mean(use[half:])
					if late > early*3/2 { // with nothing freed, it would more than double
						t.Errorf("disk use grew from %d KiB to %d KiB: %v", early, late, use)
					}
				})
			})
		}
	}
}
