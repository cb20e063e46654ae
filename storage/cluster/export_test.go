package cluster

import "context"

// SetLookup replaces the system's resolver.
func (e *Election) SetLookup(lookup func(ctx context.Context, host string) ([]string, error)) {
	e.lookup = lookup
}
