package api

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// A Selection names the posts that a Change removes or restores.
type Selection struct {
	Authors []string `json:"authors,omitempty"` // all of their posts, past and later
}

// UnmarshalJSON refuses any other shape, and says which one is right.
func (s *Selection) UnmarshalJSON(data []byte) error {
	type plain Selection
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if decoder.Decode((*plain)(s)) != nil {
		return fmt.Errorf(`remove and restore take only {"authors": ["name", …]}, not %.80s`, data)
	}
	return nil
}
