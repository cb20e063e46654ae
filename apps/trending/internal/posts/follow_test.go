package posts

import (
	"os"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/connectors/file"
)

func TestRotationHasItsOriginsOrderOfDayAndMonth(t *testing.T) {
	t.Chdir(t.TempDir())
	must(0, os.WriteFile("posts.csv", []byte("text,date\n#a,25/08/2015\n"), 0o600))
	parser := must(Open(t.Context(), []string{"posts.csv"}, Options{Follow: true})).Parser()
	for name, isRotation := range map[string]bool{"posts.csv.1.gz": true, "posts-2024-05-01.csv": true, "other.csv.1": false} {
		found, err := parser.Parse(&file.Row{Source: name, Line: 2, Layout: ",text,date", Text: "#a,07/09/2015"})
		if read := err == nil && len(found.Posts) == 1 && found.Posts[0].Time.Month() == time.September; read != isRotation {
			t.Errorf("%s: got %v, %v", name, found, err)
		}
	}
}

func TestFollowingStartsInTheMiddleOfARotation(t *testing.T) {
	const post = `{"text":"#a"}` + "\n"
	for name, files := range map[string]map[string]string{
		"no new file yet": {"p.log.1": post},
		"half a row":      {"p.log": post[:9]},
		"half packed":     {"p.log": post, "p.log.1.gz": "\x1f\x8b\x08"},
	} {
		t.Chdir(t.TempDir())
		for path, text := range files {
			must(0, os.WriteFile(path, []byte(text), 0o600))
		}
		for _, path := range []string{"p.log", "p.log*"} {
			if _, err := Open(t.Context(), []string{path}, Options{Follow: true}); err != nil {
				t.Errorf("%s, following %s: %v", name, path, err)
			}
		}
		if _, err := Open(t.Context(), []string{"q.log"}, Options{Follow: true}); err == nil {
			t.Errorf("%s: a misspelled name is accepted", name)
		}
	}
}
