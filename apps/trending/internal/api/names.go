package api

import "strings"

// TopologyOf is the inverse of [Function]: it returns the topology that serves a function under a name.
func TopologyOf(name, function string) (topology string, ok bool) {
	if name == function {
		return "trending", true
	}
	return strings.CutSuffix(name, "."+function)
}
