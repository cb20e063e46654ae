//go:build heavy

package bundle_test

import "testing"

func TestHeavyTooManyResourcesAreNotWritten(t *testing.T) { wantTooLarge(t, claiming(t, 200_001, 0)) }
