package api

import "time"

// Progress says how many of the files' bytes have been read.
type Progress struct {
	Done  int64 `json:"done"`
	Total int64 `json:"total"`
}

// A Feed is the state of one live source.
type Feed struct {
	Source    string    `json:"source"` // Source is the source's name, as Status.Sources lists it.
	Connected bool      `json:"connected"`
	Since     time.Time `json:"since,omitzero"`  // Since is when the source connected, or lost its connection.
	Error     string    `json:"error,omitempty"` // Error says why the source is not connected.
	Gaps      []Gap     `json:"gaps,omitempty"`  // Gaps lists the latest few gaps, oldest first.
}

// A Gap is a period whose posts may be missing.
type Gap struct {
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
	Cause string    `json:"cause"`
}
