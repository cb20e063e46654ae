package api

import "time"

// Alerts says what happened to the alerts.
type Alerts struct {
	Sent    int64  `json:"sent"`
	Waiting int64  `json:"waiting"`
	Failed  int64  `json:"failed"`          // Failed counts the alerts that are no longer retried.
	Error   string `json:"error,omitempty"` // Error is the latest error from sending.

	// Dropped counts the alerts that were not sent because the story or the tag was hidden or removed.
	Dropped int64     `json:"dropped,omitempty"`
	Checked time.Time `json:"checked,omitzero"` // Checked is when the latest finished search for breakouts began.
	Paused  string    `json:"paused,omitempty"` // Paused says why alerts about breakouts are paused.
}
