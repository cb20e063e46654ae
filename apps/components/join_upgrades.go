package components

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/gust-stream/gust/core/registry"
)

// allowUpgrades gives each side the renames and drops that concern it, and pins the key and the time field
// under which its tuples are stored.
func allowUpgrades(o joinOptions, at *registry.Site, left, right *joinSide) error {
	left.renamed, right.renamed = map[string]string{}, map[string]string{}
	for _, name := range o.Drop {
		inLeft, inRight := left.rename(name, ""), right.rename(name, "")
		if !inLeft && !inRight {
			return optionError("drop", "both inputs still have the field %q", name)
		}
	}
	for _, r := range o.Renamed {
		inLeft, inRight := left.rename(r.Name, r.Value), right.rename(r.Name, r.Value)
		if !inLeft && !inRight {
			return optionError("renamed", "no input has the field %q in place of %q: write {OLD: NEW}", r.Value, r.Name)
		}
		if slices.Contains(left.Grouping.Fields, r.Value) || slices.Contains(right.Grouping.Fields, r.Value) {
			at.Topology.Rename(at.ID+"/__key/"+r.Name, r.Value)
		}
	}
	pinKeyKinds(at)
	at.Topology.PinFunc("the left input of "+at.ID, left.upgrade)
	at.Topology.PinFunc("the right input of "+at.ID, right.upgrade)
	return nil
}

// rename records a field's new name, or "" for a drop, and reports whether that fits this side's fields.
func (s *joinSide) rename(old, name string) bool {
	fits := !slices.Contains(s.fields, old) && (name == "" || slices.Contains(s.fields, name))
	if fits {
		s.renamed[old] = name
	}
	return fits
}

const joinPinVersion = 1

// A joinPin has the fields by which one side's stored tuples are found and ordered.
type joinPin struct {
	Version int      `json:"version"`
	Key     []string `json:"key"`
	Time    string   `json:"time"`
}

// upgrade returns the new value of the pin. stored is empty on a fresh start.
func (s *joinSide) upgrade(stored string) (string, error) {
	now := joinPin{joinPinVersion, s.Grouping.Fields, s.time}
	if stored != "" {
		var was joinPin
		if err := json.Unmarshal([]byte(stored), &was); err != nil || was.Version != joinPinVersion {
			return "", errors.New("it was stored by another version of Gust")
		}
		same := func(old, name string) bool { return cmp.Or(s.renamed[old], old) == name }
		if !slices.EqualFunc(was.Key, now.Key, same) || !same(was.Time, now.Time) {
			return "", fmt.Errorf("its stored tuples have the key %q and the time %q, and this version has %q and %q: "+
				"change that back, or if a field only has a new name, add renamed: {OLD: NEW}", was.Key, was.Time, now.Key, now.Time)
		}
	}
	text, err := json.Marshal(now)
	return string(text), err
}
