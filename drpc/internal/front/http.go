package front

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/drpc/internal/broker"
	"github.com/gust-stream/gust/drpc/internal/call"
	"github.com/gust-stream/gust/drpc/internal/watch"
)

// transferTimeout bounds the reading of a body, and the writing of each MiB of an answer.
const transferTimeout = 30 * time.Second

// HTTP serves Storm's routes: POST /drpc/{function}, and GET /drpc/{function}[/{args}].
// The same routes under /watch stream the function's answers.
//
// It routes by hand, since ServeMux would redirect arguments such as a URL,
// whose "//" it cleans away.
type HTTP struct {
	Broker   *broker.Broker
	Watches  *watch.Hub
	Security security.Policy
}

func (h HTTP) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// An answer is users' text, which a browser must not treat as a page or a script.
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(transferTimeout))

	route, calls := strings.CutPrefix(r.URL.EscapedPath(), "/drpc/")
	watches := false
	if !calls {
		route, watches = strings.CutPrefix(route, watch.Route)
	}
	ctx, err := h.Security.AdmitRequest(w, r, security.Anyone)
	denial, _ := errors.AsType[*security.Denial](err)
	switch reason := crossSite(r); {
	case reason != "":
		refuse(w, http.StatusForbidden, reason)
		return
	case denial != nil:
		refuse(w, denial.Status(w), denial.Error())
		return
	case !calls && !watches:
		refuse(w, http.StatusNotFound, "call a function with POST /drpc/FUNCTION or GET /drpc/FUNCTION/ARGS, or watch it under /watch/")
		return
	case r.Method != http.MethodGet && r.Method != http.MethodPost:
		w.Header().Set("Allow", "GET, POST")
		refuse(w, http.StatusMethodNotAllowed, "use GET or POST")
		return
	}
	asked, failure := h.read(control, r, route)
	if failure != nil {
		fail(w, failure)
		return
	}
	if watches {
		h.watch(w, r.WithContext(ctx), asked)
		return
	}
	answer, failure := callAs(ctx, h.Broker, asked.function, asked.args, asked.timeout)
	if failure != nil {
		fail(w, failure)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(len(answer.Result)))
	if !answer.AsOf.IsZero() {
		w.Header().Set("Gust-As-Of", answer.AsOf.UTC().Format(time.RFC3339Nano))
	}
	for rest := answer.Result; rest != ""; {
		n := min(len(rest), 1<<20)
		_ = control.SetWriteDeadline(time.Now().Add(transferTimeout))
		if _, err := io.WriteString(w, rest[:n]); err != nil {
			return
		}
		rest = rest[n:]
	}
}

type request struct {
	function, args string
	timeout        time.Duration // timeout is 0 if the caller gave no time-out.
}

func (h HTTP) read(control *http.ResponseController, r *http.Request, route string) (request, *call.Error) {
	function, args, _ := strings.Cut(route, "/")
	// EscapedPath is always validly escaped.
	function, _ = url.PathUnescape(function)
	args, _ = url.PathUnescape(args)

	timeout, failure := timeoutOf(r)
	if failure != nil {
		return request{}, failure
	}
	if r.ContentLength > int64(h.Broker.MaxArgs()) {
		return request{}, h.Broker.ArgsTooLarge(function)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, int64(h.Broker.MaxArgs())))
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return request{}, h.Broker.ArgsTooLarge(function)
	case err != nil:
		return request{}, call.Refusef(call.BadArgs, "reading the arguments: %v", err)
	case len(body) > 0 && args != "":
		return request{}, call.Refusef(call.BadArgs, "arguments came in both the path and the body")
	case r.URL.RawQuery != "":
		return request{}, call.Refusef(call.BadArgs, `a query string is no part of the arguments: write "?" as %%3F, or use POST`)
	}
	_ = control.SetReadDeadline(time.Time{}) // Otherwise the deadline would cancel the request.
	return request{function, args + string(body), timeout}, nil
}

func timeoutOf(r *http.Request) (time.Duration, *call.Error) {
	text := r.Header.Get("Gust-Timeout")
	if text == "" {
		return 0, nil
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 {
		return 0, call.Refusef(call.BadArgs, "the header Gust-Timeout wants a duration such as 5s or 250ms, not %q", text)
	}
	return timeout, nil
}

// crossSite says why a request may come from another site's page, or returns "".
// GET is checked too, unlike in http.CrossOriginProtection, as it runs functions.
func crossSite(r *http.Request) string {
	// A site can point its own name at 127.0.0.1, and its requests then look same-origin.
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	// With TLS, the browser has checked the name against the certificate.
	if r.TLS == nil && local != nil && local.IP.IsLoopback() && !isLocalName((&url.URL{Host: r.Host}).Hostname()) {
		return "over loopback, the Host header must be localhost or an IP address"
	}
	const reason = "another site's page may not call functions"
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" && site != "none" && site != "same-origin" {
		return reason
	}
	for _, header := range []string{"Origin", "Referer"} {
		if value := r.Header.Get(header); value != "" {
			if from, err := url.Parse(value); err != nil || from.Host != r.Host {
				return reason
			}
		}
	}
	return ""
}

func isLocalName(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || host == "" || strings.EqualFold(host, "localhost")
}

// errorBody is Storm's JSON for an error, with two more keys.
type errorBody struct {
	Error     string    `json:"error"`
	Message   string    `json:"errorMessage"`
	Kind      call.Kind `json:"kind,omitempty"`
	Retryable bool      `json:"retryable"`
}

func fail(w http.ResponseWriter, err *call.Error) {
	name, status := stormTerms(err.Kind)
	if err.Retryable() {
		w.Header().Set("Retry-After", "1")
	}
	writeError(w, status, errorBody{name.String(), err.Error(), err.Kind, err.Retryable()})
}

// refuse answers a request that is not a call.
func refuse(w http.ResponseWriter, status int, message string) {
	writeError(w, status, errorBody{Error: http.StatusText(status), Message: message})
}

func writeError(w http.ResponseWriter, status int, body errorBody) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTimeout))
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // This fails only if the caller has left.
}
