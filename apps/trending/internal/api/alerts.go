package api

import "time"

// Alerts says what happened to the alerts.
type Alerts struct {
	Sent    int64  `json:"sent"`
	Waiting int64  `json:"waiting"`
	Failed  int64  `json:"failed"`          // no longer retried
	Error   string `json:"error,omitempty"` // the latest error from sending

	Dropped int64     `json:"dropped,omitempty"` // not sent, because the story or the tag was hidden or removed
	Checked time.Time `json:"checked,omitzero"`  // when the latest finished search for breakouts began
	Paused  string    `json:"paused,omitempty"`  // why alerts about breakouts are paused
}
