package terms

import (
	"slices"
	"testing"
)

func TestAppend(t *testing.T) {
	got := Append(nil, "@u1 Fire in #Glasgow &amp; more: http://a.b/c 武汉加油[泪]好")
	want := []Term{
		{"fire", true, true}, {"in", false, false}, {"glasgow", false, true}, {"more", true, false},
		{"武汉", true, false}, {"汉加", false, false}, {"加油", false, false}, {"好", true, false},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
