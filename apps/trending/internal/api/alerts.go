package api

// Alerts says what became of the alerts.
type Alerts struct {
	Sent    int64  `json:"sent"`
	Waiting int64  `json:"waiting"`
	Failed  int64  `json:"failed"`          // given up
	Error   string `json:"error,omitempty"` // the latest failure to send one
}
