//go:build heavy

package file

import "testing"

func TestHeavyFollows20000FilesWith1024Descriptors(t *testing.T) { followMany(t, 20_000, 1024) }
