package components

import (
	"strings"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/registry"
)

// logInfo implements Flux's LogInfoBolt. Unlike a sink, it shows all the values of inputs whose fields differ.
func logInfo(struct{}, *registry.Site) (core.BoltSpec, error) {
	return core.BoltSpec{Open: func(t *core.Task) (core.Bolt, error) {
		return core.Bolt{Execute: func(in *core.Tuple) error {
			var values []string
			for _, value := range in.Values() {
				values = append(values, value.String())
			}
			t.Logger().Info("tuple", "source", in.Source(), "stream", in.Stream(), "values", "["+strings.Join(values, ", ")+"]")
			return nil
		}}, nil
	}}, nil
}
