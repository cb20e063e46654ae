package testenv

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"testing"
)

// claims keeps the sockets that mark ports as taken open until the process ends.
var claims sync.Map

// ReservePort returns a TCP port for a server that cannot bind port 0 and say what it got.
// It lies below those that the kernel hands out, and other tests keep off it because
// the UDP port of that number is held.
func ReservePort(host string) (int, error) {
	const low, high = 11_000, 20_000 // package clustertest has those above
	var failure error
	for range 1000 {
		port := low + rand.IntN(high-low)
		address := net.JoinHostPort(host, strconv.Itoa(port))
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
		claims.Store(claim, nil)
		return port, l.Close()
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
