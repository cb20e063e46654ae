package components

import (
	"github.com/tidwall/gjson"

	"github.com/gust-stream/gust/core/spec"
)

// optionOf returns an option of another built-in component, as it was written.
func optionOf(c *spec.Component, name string) gjson.Result {
	if len(c.Args) == 0 {
		return gjson.Result{}
	}
	options, _ := c.Args[0].(string)
	return gjson.Get(options, name)
}

// leaves returns the texts in a list or a map of any depth.
func leaves(value gjson.Result) (texts []string) {
	if value.Type != gjson.JSON {
		return []string{value.String()}
	}
	for _, item := range value.ForEach {
		texts = append(texts, leaves(item)...)
	}
	return texts
}
