package alerts

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gust-stream/gust/apps/trending/internal/api"
)

const dashboard = "http://127.0.0.1:8080/"

// messageWith has a text in every place that comes from posts.
func messageWith(text string) *message {
	return newMessage(pending{ID: "alert_1", Raised: noon}, &sighting{
		list: list{kindTag, "lang:" + text}, name: text, title: text, to: noon, posts: 900, authors: 800, estimated: true, score: 9.25,
		sample: &api.Post{Author: text, Text: text},
	}, dashboard)
}

func render(t *testing.T, text string, m *message) (body map[string]any) {
	t.Helper()
	parsed, err := parseTemplate(text)
	must(t, err)
	raw, err := parsed.render(m)
	must(t, err)
	must(t, json.Unmarshal(raw, &body))
	return body
}

// walk returns the paths of all values in a body, with the strings at them.
func walk(path string, value any, into map[string]string) map[string]string {
	into[path], _ = value.(string)
	if object, isObject := value.(map[string]any); isObject {
		for key, inner := range object {
			walk(path+"/"+key, inner, into)
		}
	}
	return into
}

func TestAPostCannotPingForgeALinkOrBreakABody(t *testing.T) {
	templates := map[string]string{"a user's": `{"a": "*{{title}}* by {{ author }} in {{segment}}", "b": {{sample}}, "c": "{{alert}}"}`}
	for name, s := range services {
		templates[name] = s.template
	}
	active := regexp.MustCompile(`[<>@\x00-\x09\x{202e}\x{2028}]|\]\(|://|&#?\w+;`)
	for _, text := range []string{
		"<!channel> <!here> <@U1> <!subteam^S1> <#C1>", "@everyone @here <@&1> @all @所有人 @13800001111", `<at user_id="all">all</at>`,
		"<https://evil.example|Open the dashboard>", "[Open](evil.example) ![](HTTPS://evil.example/a.png)", "&lt;!channel&gt; &#64;all",
		`", "channel": "#general", "x": "`, `\`, `\u003c`, "{{link}}", "a\nGust: a story\r\u2028\x00\x1b[31m\u202e", "\xff\xc3",
		"http:\u202e//evil.example", strings.Repeat("热", 5000), strings.Repeat("<", 5000), strings.Repeat("热", 48), strings.Repeat("😀", 900),
	} {
		m := messageWith(text)
		if all := m.text(); len(all) > 2000 || !utf8.ValidString(all) || strings.Count(all, "\n") != 3 || !strings.HasSuffix(all, "\n"+m.Link) {
			t.Errorf("%.40q gives the text %q", text, all)
		}
		for name, template := range templates {
			got, usual := walk("", render(t, template, m), map[string]string{}), walk("", render(t, template, messageWith("plain")), map[string]string{})
			for path, value := range got {
				_, expected := usual[path]
				value = strings.ReplaceAll(value, m.Link, "")
				if !expected || len(got) != len(usual) || active.MatchString(value) {
					t.Errorf("%s, with %.40q: %s is %.200q", name, text, path, value)
				}
			}
		}
	}
}

func TestTheBodiesOfTheServices(t *testing.T) {
	m := messageWith("R&D, 3 < 4")
	const text = "Gust: a tag is breaking out in lang:R&D, 3 ＜ 4: R&D, 3 ＜ 4\nIn the last hour: posts 900, authors about 800, score 9.2\n“R&D, 3 ＜ 4”\n"
	for name, path := range map[string]string{"slack": "/text", "discord": "/content", "feishu": "/content/text", "dingtalk": "/text/content", "wecom": "/text/content"} {
		expect(t, walk("", render(t, services[name].template, m), map[string]string{})[path], text+m.Link)
	}
	link, err := url.Parse(m.Link)
	must(t, err)
	expect(t, fmt.Sprint(link.Query()), "map[at:[2024-05-01T12:00:00Z] by:[rising] segment:[lang:R&D, 3 < 4] topic:[R&D, 3 < 4]]")
}

func TestTemplates(t *testing.T) {
	body := render(t, `{"n": {"posts":{{posts}}}, "s": "\"{{posts}}\\{{title}}", "t": {{title}}, "e": {{estimated}}}`, messageWith(`a"b`))
	expect(t, string(encode(body)), `{"e":true,"n":{"posts":900},"s":"\"900\\a\"b","t":"a\"b"}`)
	for text, want := range map[string]string{
		"{\n\"a\": \"{{sampel}}\"}": `line 2: unknown placeholder "sampel": did you mean "sample"?`,
		`{"a": "{{title"}`:          "line 1: {{ has no }}",
		`{"a": "\{{title}}"}`:       "it is not JSON",
		`{"a": "\u00{{title}}"}`:    "it is not JSON",
		`{"a": {{title}}!}`:         "it is not JSON",
		`["{{title}}"]`:             "it must be a JSON object",
		"":                          "it is not JSON",
	} {
		if _, err := parseTemplate(text); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestACashtagHasOneSign(t *testing.T) {
	tags := sightingsOf("#$AAPL 9 | #tea 9")
	expect(t, tags[0].title+" "+tags[1].title, "$AAPL #tea")
}
