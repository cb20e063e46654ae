package trending

import (
	"testing"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

func TestTheDebatesMoments(t *testing.T) {
	r := once(t, Config{Sources: []string{testenv.Data(t, "tweets-gop-debate-2015.csv.gz")}, Stories: new(true)})
	for end, moment := range map[string]string{"02:20": "pimps", "02:45": "black ?lives ?matter", "02:55": `\bgod\b`} {
		about(t, r.stories(StoriesRequest{N: new(5), Window: "15m", At: "2015-08-07 " + end}).Stories, moment)
	}
}

func TestTheDivorceOnWeibo(t *testing.T) {
	r := once(t, Config{Sources: []string{testenv.Data(t, "weibo-nothing-but-thirty-2020.csv.gz")}, Stories: new(true)})
	about(t, r.stories(StoriesRequest{N: new(5), At: "2020-08-01 21:45"}).Stories, "离婚")
}
