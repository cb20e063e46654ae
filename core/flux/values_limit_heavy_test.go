//go:build heavy

package flux_test

import (
	"testing"

	"github.com/gust-stream/gust/core/flux"
	"github.com/gust-stream/gust/internal/testing/memtest"
)

func TestHeavyAliasesCannotMultiplyValuesWithoutEnd(t *testing.T) {
	text := "v0: &v0 []\n" + numbered(24, "v%[2]d: &v%[2]d [*v%[1]d, *v%[1]d]\n")
	memtest.Refused(t, "over 524288 values", 256<<20, func() error {
		_, err := load(t, flux.Options{}, text)
		return err
	})
}
