package join

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/gust-stream/gust/core"
)

// savedVersion covers what a task saves and the layout of its keyed state.
const savedVersion = 1

// saved is what a task keeps beside its keyed state.
type saved struct {
	Version  int    `json:"version"`
	Settings string `json:"settings"`
	// Left and Right name the inputs. They may change, but must not be swapped.
	Left  string `json:"left"`
	Right string `json:"right"`
	// Tuples numbers the stored tuples. A restored task continues from the highest number of all tasks, so
	// numbers stay unique in a key that moves to another task.
	Tuples uint64 `json:"tuples"`
	// LeftFields and RightFields are the fields of untyped inputs, in the order of the stored rows. New fields
	// go last. A dropped field keeps its position, with an empty name.
	LeftFields  []string `json:"left_fields,omitempty"`
	RightFields []string `json:"right_fields,omitempty"`
}

func (s *saved) encode(t *core.Task) (map[string][]byte, error) {
	index, _ := t.Index()
	data, err := json.Marshal(s)
	return map[string][]byte{strconv.Itoa(index): data}, err
}

// remedy returns the advice that ends an error about changed settings.
func remedy(t *core.Task) string {
	return "change it back. To start the join empty, and lose the tuples that wait in it, set topology.state.drop=" + t.Component()
}

// restore refuses state that was saved by a join with different settings.
func restore[L, R any](t *core.Task, spec Spec[L, R], settings string) (*saved, error) {
	leftFields, rightFields := spec.Left.names(), spec.Right.names()
	s := &saved{
		Version: savedVersion, Settings: settings,
		Left: spec.Left.name(), Right: spec.Right.name(), LeftFields: leftFields, RightFields: rightFields,
	}
	for _, data := range t.Restored() {
		var old saved
		err := json.Unmarshal(data, &old)
		if err != nil || old.Version != savedVersion || old.Settings == "" {
			return nil, errors.New("the stored state is not that of a join of this version of Gust")
		}
		if old.Settings != settings {
			return nil, fmt.Errorf("the stored join is %s, and the new one is %s: %s", old.Settings, settings, remedy(t))
		}
		if old.Left == s.Right || old.Right == s.Left {
			return nil, fmt.Errorf("the stored join has %s on the left and %s on the right, and the new one has %s and %s: %s", old.Left, old.Right, s.Left, s.Right, remedy(t))
		}
		s.Tuples = max(s.Tuples, old.Tuples)
		if s.LeftFields, err = extend(old.LeftFields, leftFields, spec.Left.Renamed, "left"); err != nil {
			return nil, err
		}
		if s.RightFields, err = extend(old.RightFields, rightFields, spec.Right.Renamed, "right"); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// extend returns the stored fields by their current names, followed by the new fields.
func extend(stored, fields []string, renamed map[string]string, side string) ([]string, error) {
	for i, name := range stored {
		if name == "" || slices.Contains(fields, name) {
			continue
		}
		newName, declared := renamed[name]
		switch {
		case !declared || newName != "" && !slices.Contains(fields, newName):
			return nil, fmt.Errorf("the stored tuples of the %s input have the field %q, and the new ones do not. "+
				"If it was renamed, add renamed: {%[2]s: NEW} to the join. To delete it, add drop: [%[2]s]. In Go, set Input.Renamed", side, name)
		case newName != "" && slices.Contains(stored, newName):
			return nil, fmt.Errorf("the field %q of the %s input is renamed to %q, which the stored tuples also have. "+
				"Drop or rename that one in an earlier upgrade", name, side, newName)
		}
		stored[i] = newName
	}
	for _, name := range fields {
		if !slices.Contains(stored, name) {
			stored = append(stored, name)
		}
	}
	return stored, nil
}
