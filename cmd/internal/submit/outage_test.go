package submit

import (
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

func TestAWaitGivesUpAfterAMinuteWithoutNimbus(t *testing.T) {
	closed := testenv.FreeAddr(t)
	synctest.Test(t, func(t *testing.T) {
		nimbus := client.New(security.Policy{}, closed)
		defer nimbus.Close()
		var log strings.Builder
		began := time.Now()
		err := Wait(t.Context(), nimbus, &log, "gust list", func() error { return nimbus.AwaitGone(t.Context(), "orders", "orders-1") })
		const want = `The change is stored, and goes on when Nimbus is back. Check with "gust list"`
		if err == nil || !strings.Contains(err.Error(), want) || time.Since(began).Round(time.Second) != time.Minute {
			t.Errorf("got %v after %v of simulated time", err, time.Since(began))
		}
		if strings.Count(log.String(), "waiting for Nimbus") != 1 {
			t.Errorf("the log is %q", &log)
		}
	})
}

// With TLS, a frozen Nimbus never gets the call, because it does not finish the handshake.
func TestAFrozenNimbusIsNotAMissingCluster(t *testing.T) {
	t.Parallel()
	frozen, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = frozen.Close() }()
	dir, err := security.Issue(t.TempDir(), security.Identity{Name: "admin", Roles: []security.Role{security.Admin}, Life: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	nimbus, err := client.FromConfig(config.Values{"nimbus.seeds": frozen.Addr().String(), security.DirKey: dir})
	if err != nil {
		t.Fatal(err)
	}
	defer nimbus.Close()
	err = Explain(nimbus, nimbus.SetActive(t.Context(), "orders", true))
	if err == nil || !strings.HasSuffix(err.Error(), "frozen, overloaded or behind a firewall") || strings.Contains(err.Error(), "may still take effect") {
		t.Errorf("got %v", err)
	}
}
