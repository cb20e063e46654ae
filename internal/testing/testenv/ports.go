package testenv

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"testing"
)

// Reserved ports lie below those that the kernel gives to outgoing connections.
const lowestPort, highestPort = 11_000, 32_000

var reserved = struct {
	sync.Mutex
	// last is the last port that was tried. It starts at random, so that test processes seldom meet.
	last int
	// claims keeps the sockets that mark ports as taken open until the process ends.
	claims []net.PacketConn
}{last: lowestPort + rand.IntN((highestPort-lowestPort)/2)}

// ReservePort returns a TCP port for a server that cannot bind port 0 and report what it got, or
// that must restart on the same port. Each call returns a higher port than the one before.
//
// The port stays reserved until the process ends. The reservation is the UDP port of the same
// number, so other test processes see it, and the TCP port itself is free to bind.
func ReservePort(host string) (int, error) {
	reserved.Lock()
	defer reserved.Unlock()
	failure := errors.New("no port is left to reserve")
	for range min(1000, highestPort-reserved.last) {
		reserved.last++
		address := net.JoinHostPort(host, strconv.Itoa(reserved.last))
		claim, err := net.ListenPacket("udp", address)
		if err != nil {
			failure = err
			continue
		}
		l, err := net.Listen("tcp", address)
		if err != nil {
			failure = errors.Join(err, claim.Close())
			continue
		}
		reserved.claims = append(reserved.claims, claim)
		return reserved.last, l.Close()
	}
	return 0, failure
}

// FreePort reserves a port on loopback.
func FreePort(t testing.TB) int {
	t.Helper()
	port, err := ReservePort("127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	return port
}

// FreeAddr reserves a port on loopback, and returns it with its host.
func FreeAddr(t testing.TB) string {
	t.Helper()
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(FreePort(t)))
}
