//go:build heavy

package trending

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gust-stream/gust/apps/trending/internal/api"
)

// Each post has 64 segments, so that few posts pass the limit on a value of state.
func TestHeavyACrowdedMinuteCanBeEdited(t *testing.T) {
	const count = 170_000
	fields := strings.Split("abcdefgh", "")
	segments := `"` + strings.Join(fields, `":[1,2,3,4,5,6,7,8],"`) + `":[1,2,3,4,5,6,7,8]`
	var rows strings.Builder
	for id := range count {
		fmt.Fprintf(&rows, `{"id_str":"%d","created_at":1714521600,"text":"#a","user":{"id_str":"1"},%s}`+"\n", id, segments)
	}
	rows.WriteString(deletionLine("7"))
	r := start(t, Config{Sources: []string{fileOf(t, rows.String())}, Platform: "twitter", SegmentFields: fields, Stories: new(false), Token: "secret"}, t.TempDir())
	r.await("all posts", func() bool { status := r.status(); return status.Posts == count-1 && status.Deleted == 1 })
	r.change(api.Change{}) // waits for a checkpoint
	expect(t, "the ranking", brief(r.rank(Request{})), fmt.Sprint("a:", count-1))
}
