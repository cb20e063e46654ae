package security

import (
	"context"
	"crypto"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const (
	// audience keeps out the tokens of another system that shares the authority.
	audience = "gust/1"
	// cookieName has a prefix that makes browsers send it only to this host, and only over HTTPS.
	cookieName = "__Host-gust"
)

type claims struct {
	jwt.RegisteredClaims
	Roles []Role `json:"roles"`
}

func signToken(key crypto.PrivateKey, who Identity, expires time.Time) (string, error) {
	return jwt.NewWithClaims(jwt.SigningMethodES256, claims{
		jwt.RegisteredClaims{Subject: who.Name, Audience: []string{audience}, ExpiresAt: jwt.NewNumericDate(expires)}, who.Roles,
	}).SignedString(key)
}

func (c *credentials) readToken(token string) (*caller, error) {
	var read claims
	_, err := jwt.ParseWithClaims(token, &read, func(*jwt.Token) (any, error) { return c.tokenKeys, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodES256.Alg()}), jwt.WithAudience(audience), jwt.WithExpirationRequired())
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return nil, &Denial{Reason: "the token has expired"}
	case err != nil: // The error's text may quote the token, so it is not shown.
		return nil, &Denial{Reason: "the token is not one that this cluster's authority has signed"}
	}
	return &caller{read.Subject, read.Roles, read.ExpiresAt.Time}, nil
}

// AdmitRequest is [Policy.Admit] for a port from [Policy.ListenHTTP]. A caller with
// no certificate sends its token as a bearer token, or as the password of Basic authentication.
//
// Basic is for browsers. AdmitRequest then also sets a cookie, since a page's script may need
// the Authorization header for an application's own token. Browsers send both
// automatically, so the server must refuse requests from other sites.
func (p Policy) AdmitRequest(w http.ResponseWriter, r *http.Request, role Role) (context.Context, error) {
	if !p.Secured() {
		return r.Context(), nil
	}
	who, err := p.identify(w, r)
	if err != nil {
		return r.Context(), err
	}
	return p.admit(r.Context(), who, role)
}

func (p Policy) identify(w http.ResponseWriter, r *http.Request) (who *caller, err error) {
	if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
		return callerOf(r.TLS.PeerCertificates[0]), nil
	}
	c := p.folder.latest()
	err = &Denial{Reason: `send a certificate, or the header "Authorization: Bearer TOKEN"`}
	if _, token, ok := r.BasicAuth(); ok {
		token = strings.TrimSpace(token)
		if who, err = c.readToken(token); err == nil {
			http.SetCookie(w, &http.Cookie{Name: cookieName, Value: token, Path: "/", Secure: true, HttpOnly: true, SameSite: http.SameSiteStrictMode})
		}
		return who, err
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		who, err = c.readToken(strings.TrimSpace(token))
	}
	if cookie, _ := r.Cookie(cookieName); err != nil && cookie != nil {
		return c.readToken(cookie.Value)
	}
	return who, err
}

// Status returns the HTTP status of a denial, and asks an unknown caller to sign in.
func (d *Denial) Status(w http.ResponseWriter) int {
	if d.Known {
		return http.StatusForbidden
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="Gust: any name, and your token as the password", charset="UTF-8"`)
	return http.StatusUnauthorized
}
