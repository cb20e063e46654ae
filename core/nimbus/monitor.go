package nimbus

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/internal/monitor"
)

func (n *Nimbus) listenHTTP() (err error) {
	if n.config.HTTPAddr == "" {
		return nil
	}
	listener, err := net.Listen("tcp", n.config.HTTPAddr)
	if err != nil {
		return fmt.Errorf("starting Nimbus: %w (the setting nimbus.http.port moves this port)", err)
	}
	n.web, err = n.config.Security.ListenHTTP(listener)
	return err
}

// HTTPAddr returns the address of the metrics and health routes, or "" if there is none.
func (n *Nimbus) HTTPAddr() string {
	if n.web == nil {
		return ""
	}
	return n.web.Addr().String()
}

func (n *Nimbus) serveHTTP(ctx context.Context) error {
	if n.web == nil {
		return nil
	}
	mux := http.NewServeMux()
	monitor.Daemon{Name: "nimbus", Security: n.config.Security, Ready: n.ready, Collect: n.collect}.Mount(mux)
	server := web.NewServer(web.Admit(n.config.Security, security.View, mux), n.config.Host)
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(n.web); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// ready also counts a standby as ready if it could take over, because a rolling restart waits for that.
func (n *Nimbus) ready(context.Context) error {
	if n.leader() != "" {
		return nil
	}
	_, err := n.leading()
	return err
}

func (n *Nimbus) collect(_ context.Context, s *monitor.Scrape) {
	cluster, err := n.list()
	s.Flag("gust_nimbus_leader", "Whether this Nimbus leads.", err == nil)
	if err != nil {
		return
	}
	var slots, used, free, troubled int
	for _, machine := range cluster.Supervisors {
		slots += machine.Slots
		used += machine.Used
		switch {
		case machine.Drained:
		case machine.Problem != "":
			troubled++
		default:
			free += max(0, machine.Slots-machine.Used)
		}
	}
	s.Gauge("gust_nimbus_candidates", "Nimbuses that lead or stand by.", float64(len(cluster.Nimbuses)))
	s.Gauge("gust_nimbus_supervisors", "Live Supervisors.", float64(len(cluster.Supervisors)))
	s.Gauge("gust_nimbus_supervisors_unusable", "Live Supervisors that get no workers, though not drained.", float64(troubled))
	s.Gauge("gust_nimbus_slots", "Slots of the live Supervisors.", float64(slots))
	s.Gauge("gust_nimbus_slots_used", "Slots that have a worker.", float64(used))
	s.Gauge("gust_nimbus_slots_free", "Slots that could be given one.", float64(free))
	counts := map[protocol.Status]int{protocol.Active: 0, protocol.Inactive: 0, protocol.Rebalancing: 0, protocol.Killed: 0}
	for _, t := range cluster.Topologies {
		counts[t.Status]++
	}
	for status, count := range counts {
		s.Gauge("gust_nimbus_topologies", "Topologies, by status.", float64(count), "status", string(status))
	}
}
