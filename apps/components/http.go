package components

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/rest"
	"github.com/gust-stream/gust/core/registry"
)

type requestOptions struct {
	URL       string         `required:"true" doc:"the URL, with fields in braces, such as https://shop.example/users/{id}; or env:NAME for a secret URL"`
	Method    string         `doc:"GET, POST, PUT, PATCH or DELETE; by default POST, or GET for a lookup with no body"`
	Headers   registry.Pairs `doc:"a map from header to value, with fields in braces"`
	Value     string         `doc:"the field to send as the body, in place of a JSON object"`
	TokenEnv  string         `doc:"the environment variable that holds a bearer token"`
	HeaderEnv registry.Pairs `doc:"a map from header to the environment variable that holds it"`
	QueryEnv  registry.Pairs `doc:"a map from query parameter to the environment variable that holds it"`
	MaxBody   int            `default:"1048576" doc:"the maximum size in bytes of the body of a request or an answer"`
}

func mapOf(pairs registry.Pairs) map[string]string {
	values := map[string]string{}
	for _, p := range pairs {
		values[p.Name] = p.Value
	}
	return values
}

// endpoint validates the request after adding each option, so that an error names the option that caused it.
func (o requestOptions) endpoint(at *registry.Site, bodyOption string, body []string) (endpoint rest.Endpoint, err error) {
	request := rest.Request{URL: o.URL}
	for _, step := range []struct {
		option string
		add    func()
	}{
		{"url", func() {}},
		{"method", func() { request.Method = o.Method }},
		{"headers", func() { request.Headers = mapOf(o.Headers) }},
		{"header_env", func() { request.HeaderEnv = mapOf(o.HeaderEnv) }},
		{"token_env", func() { request.TokenEnv = o.TokenEnv }},
		{"query_env", func() { request.QueryEnv = mapOf(o.QueryEnv) }},
		{"value", func() { request.Value = o.Value }},
		{bodyOption, func() { request.Body = body }},
		{"max_body", func() { request.MaxBody = o.MaxBody }},
	} {
		step.add()
		endpoint, err = rest.NewEndpoint(request)
		if err != nil {
			return endpoint, optionError(step.option, "%w", err)
		}
		if err := at.Need(step.option, endpoint.Fields()...); err != nil {
			return endpoint, err
		}
	}
	return endpoint, nil
}

type httpLookupOptions struct {
	requestOptions
	Body   []string       `doc:"fields to send as a JSON object"`
	Fields registry.Pairs `required:"true" doc:"the answer's keys to add, or a map from field to a path such as user.name, or to . for all of it"`
	asyncOptions
}

func httpLookup(o httpLookupOptions, at *registry.Site) (core.BoltSpec, error) {
	endpoint, endpointErr := o.endpoint(at, "body", o.Body)
	output, options, err := o.lookup(at, o.Fields)
	return rest.Lookup(endpoint, output, options), cmp.Or(endpointErr, err)
}

type httpSinkOptions struct {
	requestOptions
	Fields      []string      `doc:"what the JSON object holds; by default, the input's fields, or no body for GET and DELETE"`
	Key         []string      `doc:"tuples with equal values in these fields are sent one at a time, in order; by default, the URL's fields"`
	Concurrency int           `default:"16" doc:"the maximum number of requests in flight for each task; 1 sends all in order"`
	Timeout     time.Duration `default:"10s" doc:"the time limit of one try"`
	Tries       int           `doc:"the maximum number of requests for one tuple, which then becomes a dead letter; by default there is no limit"`
}

func httpSink(o httpSinkOptions, at *registry.Site) (_ core.BoltSpec, err error) {
	if method := strings.ToUpper(o.Method); o.Value == "" && method != http.MethodGet && method != http.MethodDelete {
		o.Fields, err = chosen(at, o.Fields)
	}
	endpoint, endpointErr := o.endpoint(at, "fields", o.Fields)
	config := rest.SinkConfig{Concurrency: o.Concurrency, Key: o.Key, Timeout: o.Timeout, Tries: o.Tries}
	return rest.Sink(endpoint, config), cmp.Or(err, endpointErr, at.Need("key", o.Key...), checkConcurrency(o.Concurrency))
}
