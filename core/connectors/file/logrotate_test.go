//go:build integration

package file

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// logrotate returns the path of the program, which is often not on a user's PATH.
func logrotate(t *testing.T) string {
	for _, name := range []string{"logrotate", "/usr/sbin/logrotate"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("logrotate is not installed: run .ci/install/logrotate.sh")
	return ""
}

// TestRealLogrotate rotates as fast as logrotate can, while the reader is
// stopped, killed and resumed.
func TestRealLogrotate(t *testing.T) {
	const rotations, rowsInEach = 20, 100
	for _, options := range []string{
		"create",
		"create; compress; delaycompress",
		"nocreate; compress; dateext; dateformat -DATE; extension .log",
		"copytruncate; compress; delaycompress",
		"copytruncate; dateext; dateformat -DATE",
		"copy; compress",
		"renamecopy; create; extension .log",
	} {
		for _, source := range []string{"p.log", "p*"} {
			t.Run(options+" "+source, func(t *testing.T) {
				program, path, settings := logrotate(t), putTemp(t, "p.log", ""), t.TempDir()
				config := following(filepath.Join(filepath.Dir(path), source))
				r := start(t, config, nil)
				saved := r.stop()

				var want []string
				for i := range (rotations + 1) * rowsInEach {
					want = append(want, fmt.Sprintf("row %d", i))
				}
				var writer sync.WaitGroup
				defer writer.Wait()
				writer.Go(func() {
					for i, rows := range slices.Collect(slices.Chunk(want, rowsInEach)) {
						if i > 0 {
							lines := strings.NewReplacer("; ", "\n", "DATE", fmt.Sprint(20240500+i)).Replace(options)
							rotate(t, program, settings, path, lines)
						}
						f := must(os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600))
						must(f.WriteString(strings.Join(rows, "\n") + "\n"))
						check(f.Close())
					}
				})

				var got []string
				for len(got) < len(want) {
					r = start(t, config, saved)
					rows, err := r.take(min(330, len(want)-len(got)))
					got, saved = append(got, texts(rows)...), must(r.encodePositions())
					if err == nil && len(got) < len(want) {
						_, err = r.take(1) // this row is rolled back
					}
					r.close()
					if err != nil {
						t.Errorf("after %d rows: %v", len(got), err)
						break
					}
				}
				writer.Wait()
				slices.Sort(got)
				slices.Sort(want)
				if !slices.Equal(got, want) {
					t.Fatalf("%d of %d rows were read", len(slices.Compact(got)), len(want))
				}
				finish(t, config, saved)
			})
		}
	}
}

func rotate(t *testing.T, program, settings, path, options string) {
	config := put(filepath.Join(settings, "config"), fmt.Sprintf("%q {\nrotate 100\n%s\n}\n", path, options))
	output, err := exec.Command(program, "--force", "--state", filepath.Join(settings, "state"), config).CombinedOutput()
	if err != nil {
		t.Errorf("logrotate: %v: %s", err, output)
	}
}
