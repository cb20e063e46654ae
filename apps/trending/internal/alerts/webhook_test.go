package alerts

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func endpointFor(t *testing.T, text string) *endpoint {
	t.Helper()
	var a address
	must(t, a.parse(text))
	e, err := a.resolve(nil, "")
	must(t, err)
	return e
}

// The signatures here were computed with "openssl dgst -sha256 -hmac". No request is sent.
func TestSignatures(t *testing.T) {
	t.Setenv(secretVariable, "whsec_YSBrZXkgb2YgdHdlbnR5LWZvdXIgYi4u") // "a key of twenty-four b.."
	t.Setenv("BOT", "SECbot")
	t.Setenv("HOOK", "https://oapi.dingtalk.com/robot/send?access_token=T")
	const body = `{"a":1}`
	for text, want := range map[string]string{
		"http://127.0.0.1/x":                                     `slack http://127.0.0.1/x {"a":1} v1,F4bMGp4acfigu2ONW3FjoJHPX/waTKKNG0h431FOQRI=`,
		"https://discord.com/api/webhooks/1/T":                   `discord https://discord.com/api/webhooks/1/T?wait=true {"a":1} v1,F4bMGp4acfigu2ONW3FjoJHPX/waTKKNG0h431FOQRI=`,
		"https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=T": `wecom https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=T {"a":1} v1,F4bMGp4acfigu2ONW3FjoJHPX/waTKKNG0h431FOQRI=`,
		"env:HOOK":                `dingtalk https://oapi.dingtalk.com/robot/send?access_token=T {"a":1} v1,F4bMGp4acfigu2ONW3FjoJHPX/waTKKNG0h431FOQRI=`,
		"env:HOOK secret-env=BOT": `dingtalk https://oapi.dingtalk.com/robot/send?access_token=T&timestamp=1714564800000&sign=SywWcSI8y0iDNWSrQv9lq6dCzhe%2B2P9ztvDIxqzVDtg%3D {"a":1} v1,Mz1FZsyHjbqmcvGdbWnK3qYhhlFa/xtWZIXnS1X4+gE=`,
		"http://127.0.0.1/x template=feishu secret-env=BOT": `feishu http://127.0.0.1/x {"timestamp":"1714564800","sign":"MZRAHS2fEpWHI3b2UKbF8lmQgVQ9kmX8wVl2SbX1p54=","a":1} v1,1yDg3XNC+kn6qJ8KRH9CryNPM1vujugj/FB5gftsXRM=`,
	} {
		e := endpointFor(t, text)
		u, sent := e.adapt([]byte(body), noon)
		expect(t, fmt.Sprint(e.templateName, " ", &u, " ", string(sent), " ", e.signatureHeaders("alert_1", sent, noon)["webhook-signature"]), want)
	}
}

func TestReplies(t *testing.T) {
	t.Setenv(secretVariable, "secret")
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{200, "ok", "<nil>"},
		{204, "", "<nil>"},
		{200, `{"code": 0, "msg": "success"}`, "<nil>"},
		{200, `{"code": 200}`, "<nil>"},
		{200, `{"code": "created"}`, "<nil>"},
		{200, `{"code": 19021, "msg": "sign match fail"}`, "final: HTTP 200 OK, with the error code 19021"},
		{200, `{"errcode": 93000, "errmsg": "invalid webhook url /topsecret"}`, "final: HTTP 200 OK, with the error code 93000"},
		{200, `{"errcode": 130101}`, "HTTP 200 OK, with the error code 130101"},
		{400, `{"code": 11232}`, "HTTP 400 Bad Request, with the error code 11232"},
		{410, "channel_is_archived", "final: HTTP 410 Gone: channel_is_archived"},
		{404, "topsecret", "final: HTTP 404 Not Found"},
		{404, "Cannot POST /topsecret", "final: HTTP 404 Not Found"},
		{408, "", "HTTP 408 Request Timeout"},
		{503, "", "HTTP 503 Service Unavailable"},
		{301, "", "final: HTTP 301 Moved Permanently; redirects are not followed, so give the new URL"},
		{0, "POST /topsecret HTTP/1.1\r\n\r\n", "no valid HTTP reply came: check the port, the proxy, and http or https"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			if user, password, _ := r.BasicAuth(); user+":"+password != "ann:pw" {
				t.Errorf("logged in as %s:%s", user, password)
			}
			if c.status != 0 {
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, c.body)
			} else if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = io.WriteString(conn, c.body)
				_ = conn.Close()
			}
		}))
		e := endpointFor(t, strings.Replace(server.URL, "://", "://ann:pw@", 1)+"/topsecret")
		_, err := e.post(t.Context(), server.Client().Transport, "alert_1", []byte(`{"a":1}`))
		server.Close()
		got := fmt.Sprint(err)
		if _, final := errors.AsType[finalError](err); final {
			got = "final: " + got
		}
		expect(t, got, c.want)
	}
}
