package api

// FuncSegments takes nothing, and returns Segments.
const FuncSegments = "trending.segments"

// NoteUnknownSegment says that no post has had the segment's value.
const NoteUnknownSegment = "unknown_segment"

// Segments lists the values that requests can ask for, as "FIELD:VALUE".
type Segments struct {
	Limit  int            `json:"limit"` // Limit is the most values that are listed for each field.
	Fields []SegmentField `json:"fields"`
}

// SegmentField is the values of one --segment-field.
type SegmentField struct {
	Field  string   `json:"field"`
	Values []string `json:"values"` // Values has the commonest value first.
	// Full says that the limit was reached. Other values are counted and can be asked for, but are not listed.
	Full bool `json:"full,omitempty"`
}
