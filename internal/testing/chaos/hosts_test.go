//go:build heavy && linux

package chaos

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// hub is this process's address, where ZooKeeper, Kafka, S3 and the callers are.
const hub = "10.77.0.1"

var daemons = []string{"nimbus", "supervisor", "drpc"}

// A host is a network namespace with a small disk, and one of each daemon.
type host struct {
	w              *world
	name, ip, disk string
	running        map[string]*process
}

type process struct {
	*exec.Cmd
	ended chan struct{}
}

func (w *world) sh(format string, args ...any) string {
	w.t.Helper()
	script := fmt.Sprintf(format, args...)
	out, err := exec.Command("sh", "-ec", script).CombinedOutput()
	if err != nil {
		w.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (w *world) buildNetwork() {
	w.sh("mount -t tmpfs tmpfs /run; ip link set lo up; ip link add hub type bridge; ip addr add %s/24 dev hub; ip link set hub up", hub)
	for i := range 3 {
		h := &host{w: w, name: fmt.Sprint("host", i), ip: fmt.Sprint("10.77.0.", 11+i), running: map[string]*process{}}
		h.disk = filepath.Join("/run", h.name)
		w.sh(`ip netns add %[1]s; ip link add %[1]s master hub up type veth peer name eth0 netns %[1]s
			ip -n %[1]s addr add %[2]s/24 dev eth0; ip -n %[1]s link set eth0 up; ip -n %[1]s link set lo up
			mkdir %[3]s; mount -t tmpfs -o size=700m tmpfs %[3]s; mkdir %[3]s/tmp`, h.name, h.ip, h.disk)
		w.hosts = append(w.hosts, h)
	}
}

// boot starts the daemons that are down, as an init system would.
func (h *host) boot() {
	for _, name := range daemons {
		if p := h.running[name]; p != nil && !p.hasEnded() {
			continue
		}
		log, err := os.OpenFile(filepath.Join(h.w.dir, h.name+"-"+name+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		h.w.must(err)
		p := &process{exec.Command("nsenter", "--net=/run/netns/"+h.name, h.w.gust, name, "--config", h.w.config, "--data-dir", h.disk,
			"-c", "nimbus.bind="+h.ip, "-c", "supervisor.bind="+h.ip, "-c", "drpc.bind="+h.ip), make(chan struct{})}
		p.Stdout, p.Stderr, p.Env = log, log, append(os.Environ(), "TMPDIR="+h.disk+"/tmp")
		h.w.must(p.Start())
		go func() {
			_, _ = p.Wait(), log.Close()
			close(p.ended)
		}()
		h.running[name] = p
	}
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// stop ends a daemon, even one that another fault has frozen.
func (h *host) stop(name string, signal syscall.Signal) {
	p := h.running[name]
	_, _ = p.Process.Signal(signal), p.Process.Signal(syscall.SIGCONT)
	<-p.ended
}

func (h *host) pids() (pids []int) {
	for field := range strings.FieldsSeq(h.w.sh("ip netns pids %s", h.name)) {
		pid, _ := strconv.Atoi(field)
		pids = append(pids, pid)
	}
	return pids
}

// workers returns the host's processes other than its daemons.
func (h *host) workers() (pids []int) {
	own := map[int]bool{}
	for _, p := range h.running {
		own[p.Process.Pid] = true
	}
	for _, pid := range h.pids() {
		if !own[pid] {
			pids = append(pids, pid)
		}
	}
	return pids
}

func signalAll(signal syscall.Signal, pids ...int) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal)
	}
}

// drop has what h sends to some addresses vanish, with no error, by giving them a
// hardware address that nobody has.
func (h *host) drop(ips ...string) (heal func()) {
	for _, ip := range ips {
		h.w.sh("ip -n %s neigh replace %s lladdr 02:00:00:00:00:99 nud permanent dev eth0", h.name, ip)
	}
	return func() {
		for _, ip := range ips {
			h.w.sh("ip -n %s neigh del %s dev eth0 || true", h.name, ip) // another fault may have healed it
		}
	}
}

// cut resets the host's connections to the other hosts and the services.
func (h *host) cut() {
	h.w.sh("ip netns exec %s ss --kill --tcp state connected dst 10.77.0.0/24", h.name)
}

func (h *host) fillDisk() (heal func()) {
	filler := filepath.Join(h.disk, "filler")
	h.w.sh("cat /dev/zero >>%s || true", filler)
	return func() { _ = os.Remove(filler) }
}

func (h *host) others() (ips []string) {
	for _, other := range h.w.hosts {
		if other != h {
			ips = append(ips, other.ip)
		}
	}
	return ips
}
