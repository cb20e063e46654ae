package config

import (
	"net"
	"net/netip"
	"regexp"
	"strings"

	"github.com/gust-stream/gust/internal/settings"
)

// Loopback reports whether a host, with or without a port, can only mean this machine.
func Loopback(addr string) bool {
	host := withoutPort(addr)
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

func withoutPort(addr string) string {
	if host, port, err := net.SplitHostPort(addr); err == nil && digits.MatchString(port) {
		return host
	}
	return addr
}

var digits = regexp.MustCompile(`^[0-9]+$`)

func host(r *Reader, name string) {
	settings.Read(&r.parser, name, "", "a host name or an IP address, with no port", func(value any) (string, bool) {
		s, ok := value.(string)
		return s, ok && settings.IsHost(s)
	})
}

func seeds(r *Reader, name string) { r.Addrs(name, 1) }
