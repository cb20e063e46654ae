// Package security is how Gust's processes prove who they are, and decide what a
// caller may do. One authority signs a certificate and a token for each
// identity, and both carry its roles, so no server keeps a list of users.
//
// This package is Gust's own machinery, and is not for authors of topologies.
package security

import (
	"context"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Role is something that a caller may do.
type Role string

// These are the roles. Each of the first three includes the roles below it.
const (
	// Cluster is for daemons and workers. Only this role may serve a port.
	Cluster Role = "cluster"
	// Admin may submit and change topologies, and call every function.
	Admin Role = "admin"
	// View may read metrics, settings, logs and pages.
	View Role = "view"
	// Anyone is the role that every caller has, if the authority has signed its identity.
	Anyone Role = ""
)

const callPrefix = "call:"

// Call returns the role for calling one DRPC function, or all of them if it is "*".
func Call(function string) Role { return Role(callPrefix + function) }

func (r Role) valid() bool {
	function, calls := strings.CutPrefix(string(r), callPrefix)
	return r == Cluster || r == Admin || r == View || calls && function != ""
}

func (r Role) includes(other Role) bool {
	return r == other || r == Cluster || r == Admin && other != Cluster ||
		r == Call("*") && strings.HasPrefix(string(other), callPrefix)
}

// A Denial refuses a caller.
type Denial struct {
	// Known is set if the caller has proved who it is, and only lacks a role.
	Known  bool
	Reason string
}

func (d *Denial) Error() string { return "access denied: " + d.Reason }

// A caller has proved who it is.
type caller struct {
	name    string
	roles   []Role
	expires time.Time
}

// rolePrefix marks the organizational units of a certificate that are roles.
const rolePrefix = "gust:"

func callerOf(certificate *x509.Certificate) *caller {
	c := &caller{name: certificate.Subject.CommonName, expires: certificate.NotAfter}
	for _, unit := range certificate.Subject.OrganizationalUnit {
		if role, ok := strings.CutPrefix(unit, rolePrefix); ok {
			c.roles = append(c.roles, Role(role))
		}
	}
	return c
}

func (c *caller) need(role Role) error {
	if role == Anyone || slices.ContainsFunc(c.roles, func(r Role) bool { return r.includes(role) }) {
		return nil
	}
	return &Denial{Known: true, Reason: fmt.Sprintf("this needs the role %.200q, and %q has %q", role, c.name, c.roles)}
}

type callerKey struct{}

// Need returns a [*Denial] if the caller behind a request lacks a role. The context
// must come from [Policy.Admit] or [Policy.AdmitRequest]. A context that has no caller is
// from this process or from an open port, and may do everything.
func Need(ctx context.Context, role Role) error {
	if c, ok := ctx.Value(callerKey{}).(*caller); ok {
		return c.need(role)
	}
	return nil
}
