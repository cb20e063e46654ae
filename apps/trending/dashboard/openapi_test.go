package dashboard

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/gust-stream/gust/apps/trending"
)

// closeSchema makes a schema refuse any key that it does not describe.
func closeSchema(s *openapi3.Schema) *openapi3.Schema {
	// Each part of an allOf would refuse the other parts' keys, so they become one.
	for _, part := range s.AllOf {
		for name, property := range part.Value.Properties {
			s.WithPropertyRef(name, property)
		}
		s.Required = append(s.Required, part.Value.Required...)
	}
	s.AllOf = nil
	for _, property := range s.Properties {
		s.AdditionalProperties.Has = new(false)
		closeSchema(property.Value)
	}
	if s.Items != nil {
		closeSchema(s.Items.Value)
	}
	return s
}

func TestAnswersMatchTheOpenAPIDescription(t *testing.T) {
	t.Parallel()
	r := start(t, trending.Config{AcceptPosts: true, SegmentFields: []string{"region"}}, inRegion("north", morning()+newsDay()))
	story := r.storyID("ferry", "")
	doc, err := openapi3.NewLoader().LoadFromData([]byte(r.ok("GET", "openapi.yaml", "")))
	must(t, err)
	must(t, doc.Validate(t.Context()))
	check := func(what string, schema *openapi3.SchemaRef, text string) {
		t.Helper()
		if err := closeSchema(schema.Value).VisitJSON(decode[any](t, text)); err != nil {
			t.Errorf("%s: %v", what, err)
		}
	}

	queries := map[string]string{"getTrending": "?by=rising&details=true&search=pil&segment=region:north", "getHistory": "?by=posts&step=1h"}
	r.ok("POST", "api/moderation", `{"remove": {"posts": ["1"], "texts": ["early0 has rain #weather"]}, "erase": {"authors": ["late1"]}}`)
	bodies := map[string]string{"moderate": `{"hide": ["x"], "mute": ["y"], "remove": {"authors": ["z"]}, "stories": {"retitle": {"` + story + `": "Aground"}}}`, "addPosts": crowd(359, 1, "new", "#weather")}
	for _, path := range slices.Sorted(maps.Keys(doc.Paths.Map())) {
		for method, operation := range doc.Paths.Value(path).Operations() {
			id, route := operation.OperationID, strings.NewReplacer("{topic}", "pills", "{id}", story).Replace(path[1:])
			if answer := operation.Responses.Status(http.StatusOK).Value.Content.Get("application/json"); answer != nil {
				check(id, answer.Schema, r.ok(method, route+queries[id], bodies[id]))
			}
			// The refusal of an unknown parameter lists the known ones.
			_, refusal := r.send(method, route+"?unknown=1", token, "")
			check(id, doc.Components.Schemas["Error"], refusal)
			_, list, _ := strings.Cut(refusal, "[")
			list, _, _ = strings.Cut(list, "]")
			for name := range strings.FieldsSeq(list) {
				if operation.Parameters.GetByInAndName("query", name) == nil {
					t.Errorf("%s: the parameter %s is not described", id, name)
				}
			}
		}
	}
	for event, schema := range map[string]string{"status": "Status", "features": "Features", "timeline": "Timeline", "ranking": "Ranking"} {
		check(event, doc.Components.Schemas[schema], r.events("by=rising&window=30m")(event))
	}
	check("topic", doc.Components.Schemas["Topic"], r.events("topic=pills")("topic"))
	check("stories", doc.Components.Schemas["Stories"], r.events("by=stories")("stories"))
	check("story", doc.Components.Schemas["StoryOverTime"], r.events("story="+story)("story"))
}
