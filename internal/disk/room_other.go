//go:build !(linux || darwin || freebsd)

package disk

// Check finds nothing wrong on this system.
func Check(string, int64) error { return nil }
