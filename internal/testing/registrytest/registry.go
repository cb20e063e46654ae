// Package registrytest is a schema registry for tests, written from Confluent's
// published REST API. It stores schemas as they are, and does not parse them.
package registrytest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
)

// A Schema is one version of a subject.
type Schema struct {
	Subject    string      `json:"subject,omitempty"`
	Version    int         `json:"version,omitempty"`
	ID         int         `json:"id,omitempty"`
	Type       string      `json:"schemaType,omitempty"` // An empty Type means AVRO.
	Text       string      `json:"schema,omitempty"`
	References []Reference `json:"references,omitempty"`
}

// A Reference names a schema that another one imports.
type Reference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

// A Registry serves on loopback until its test ends.
type Registry struct {
	URL string
	// Requests counts all requests.
	Requests atomic.Int64
	// Intercept, if set, sees each request first, and reports whether it has answered it.
	Intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]

	mu      sync.Mutex
	schemas []Schema
}

// Start returns an empty registry.
func Start(t testing.TB) *Registry {
	r := new(Registry)
	routes := http.NewServeMux()
	routes.HandleFunc("GET /schemas/ids/{id}", r.byID)
	routes.HandleFunc("GET /subjects/{subject}/versions/{version}", r.byVersion)
	routes.HandleFunc("POST /subjects/{subject}", r.lookUp)
	routes.HandleFunc("POST /subjects/{subject}/versions", r.register)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.Requests.Add(1)
		if intercept := r.Intercept.Load(); intercept == nil || !(*intercept)(w, request) {
			routes.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

// Add stores a subject's next version, and returns its id. Ids count from 1.
func (r *Registry) Add(s Schema) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	s.ID, s.Version = len(r.schemas)+1, 1
	for _, earlier := range r.schemas {
		if earlier.Subject == s.Subject {
			s.Version++
		}
	}
	if s.Type == "AVRO" {
		s.Type = ""
	}
	r.schemas = append(r.schemas, s)
	return s.ID
}

// Schemas returns all that is stored, by id.
func (r *Registry) Schemas() []Schema {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.schemas)
}

// Refuse answers with one of the registry's errors. A code starts with its HTTP status.
func Refuse(w http.ResponseWriter, code int, message string) {
	status := code
	for status > 999 {
		status /= 10
	}
	answer(w, status, map[string]any{"error_code": code, "message": message})
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/vnd.schemaregistry.v1+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func (r *Registry) byID(w http.ResponseWriter, request *http.Request) {
	id, err := strconv.ParseInt(request.PathValue("id"), 10, 32)
	switch all := r.Schemas(); {
	case err != nil:
		Refuse(w, http.StatusNotFound, "HTTP 404 Not Found")
	case id < 1 || int(id) > len(all):
		Refuse(w, 40403, "Schema not found")
	default:
		answer(w, http.StatusOK, Schema{Type: all[id-1].Type, Text: all[id-1].Text, References: all[id-1].References})
	}
}

// find answers with the subject's latest version that matches.
func (r *Registry) find(w http.ResponseWriter, request *http.Request, codeIfNone int, matches func(Schema) bool) {
	code, message := 40401, "Subject not found."
	for _, s := range slices.Backward(r.Schemas()) {
		if s.Subject != request.PathValue("subject") {
			continue
		}
		if matches(s) {
			answer(w, http.StatusOK, s)
			return
		}
		code, message = codeIfNone, "Not found."
	}
	Refuse(w, code, message)
}

func (r *Registry) byVersion(w http.ResponseWriter, request *http.Request) {
	version := request.PathValue("version")
	r.find(w, request, 40402, func(s Schema) bool { return version == "latest" || version == strconv.Itoa(s.Version) })
}

func (r *Registry) lookUp(w http.ResponseWriter, request *http.Request) {
	if posted, ok := readSchema(w, request); ok {
		r.find(w, request, 40403, posted.same)
	}
}

func (s Schema) same(other Schema) bool {
	return s.Subject == other.Subject && s.Text == other.Text && slices.Equal(s.References, other.References)
}

func (r *Registry) register(w http.ResponseWriter, request *http.Request) {
	posted, ok := readSchema(w, request)
	if !ok {
		return
	}
	all := r.Schemas()
	for _, ref := range posted.References {
		if !slices.ContainsFunc(all, func(s Schema) bool { return s.Subject == ref.Subject && s.Version == ref.Version }) {
			Refuse(w, 42201, "Invalid schema: no reference "+ref.Name)
			return
		}
	}
	id := slices.IndexFunc(all, posted.same) + 1
	if id == 0 {
		id = r.Add(posted)
	}
	answer(w, http.StatusOK, Schema{ID: id})
}

func readSchema(w http.ResponseWriter, request *http.Request) (s Schema, ok bool) {
	if json.NewDecoder(request.Body).Decode(&s) != nil || s.Text == "" {
		Refuse(w, 42201, "Invalid schema")
		return s, false
	}
	s.Subject = request.PathValue("subject")
	return s, true
}
