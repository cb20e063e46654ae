package components

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/core/spec"
)

// zonesBefore returns the different zones in which the components upstream of id read or make times.
func zonesBefore(topology *spec.Topology, id string) (zones []string) {
	reached := []*spec.Component{topology.Component(id)}
	for i := 0; i < len(reached); i++ {
		c := reached[i]
		if i > 0 && cutsDaysInUTC(c) { // Its results are days in UTC, whatever zone its input was read in.
			zones = append(zones, "UTC")
			continue
		}
		if i > 0 {
			zones = append(zones, zonesOf(topology, c)...)
		}
		for _, in := range c.Inputs {
			if source := topology.Component(in.Source); !slices.Contains(reached, source) {
				reached = append(reached, source)
			}
		}
	}
	slices.Sort(zones)
	return slices.Compact(zones)
}

var callsDate = regexp.MustCompile(`\bdate\s*\(`)

// zonesOf returns the zone in which a component reads times from text, if it reads any.
func zonesOf(topology *spec.Topology, c *spec.Component) []string {
	var readsInUTC bool
	switch c.Class {
	case jsonClass, csvClass, regexClass, avroClass, protobufClass, httpLookupClass, redisLookupClass:
		readsInUTC = slices.ContainsFunc(leaves(optionOf(c, "types")), isZonedType)
	case lookupClass:
		readsInUTC = len(zonesBefore(topology, c.ID)) == 0
	case mapClass:
		readsInUTC = slices.ContainsFunc(leaves(optionOf(c, "set")), callsDate.MatchString)
	case tableClass, windowClass:
		readsInUTC = slices.ContainsFunc(leaves(optionOf(c, "aggregates")), callsDate.MatchString)
	default:
		return nil
	}
	if zone := optionOf(c, "zone").String(); zone != "" {
		return []string{zone}
	}
	if readsInUTC {
		return []string{"UTC"}
	}
	return nil
}

// isZonedType reports whether a parser's type reads times in the parser's zone.
func isZonedType(name string) bool { return name == "time" || strings.Contains(name, "%") }

// cutsDaysInUTC reports whether c is a window whose bounds are all at midnight in UTC.
func cutsDaysInUTC(c *spec.Component) bool {
	if c.Class != windowClass {
		return false
	}
	length := func(option string) time.Duration {
		d, _ := time.ParseDuration(strings.ReplaceAll(optionOf(c, option).String(), " ", "")) // The window reports an invalid duration.
		return d
	}
	const day = 24 * time.Hour
	return length("size") > 0 && length("size")%day == 0 && length("slide")%day == 0 && length("offset")%day == 0
}
