//go:build !linux

package disk

// Reserve does nothing on this system.
func Reserve(string, int64) error { return nil }
