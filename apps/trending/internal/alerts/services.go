package alerts

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// services are the built-in templates, by name, with the hosts that get each by default.
var services = map[string]struct {
	hosts    []string
	template string
}{
	"slack": {nil, `{"text": "{{text}}", "unfurl_links": false, "unfurl_media": false, "alert": {{alert}}}`},
	// The flag 4 turns previews of links off.
	"discord":  {[]string{"discord.com", "discordapp.com"}, `{"content": "{{text}}", "allowed_mentions": {"parse": []}, "flags": 4}`},
	"feishu":   {[]string{"open.feishu.cn", "open.larksuite.com"}, `{"msg_type": "text", "content": {"text": "{{text}}"}}`},
	"dingtalk": {[]string{"oapi.dingtalk.com"}, `{"msgtype": "text", "text": {"content": "{{text}}"}, "at": {"isAtAll": false}}`},
	"wecom":    {[]string{"qyapi.weixin.qq.com"}, `{"msgtype": "text", "text": {"content": "{{text}}"}}`},
}

// serviceOf returns the service that an address belongs to. u is nil for Kafka.
func serviceOf(u *url.URL, templateName string) string {
	if _, builtIn := services[templateName]; builtIn {
		return templateName
	}
	for name, s := range services {
		if u != nil && slices.Contains(s.hosts, strings.ToLower(u.Hostname())) {
			return name
		}
	}
	return "slack"
}

// isBusy reports whether an error code in a reply's body asks for another try.
func isBusy(code int64) bool {
	switch code {
	// -1 means a busy system. The others are the rate limits of Feishu, WeCom and DingTalk.
	case -1, 11232, 45009, 130101, 410100:
		return true
	}
	return false
}

// adapt adds to a request what its service wants besides the template. The body is a JSON object.
func (e *endpoint) adapt(body []byte, now time.Time) (url.URL, []byte) {
	u := *e.url
	add := func(name, value string) {
		u.RawQuery = strings.TrimPrefix(u.RawQuery+"&"+name+"="+url.QueryEscape(value), "&")
	}
	switch {
	case e.service == "discord" && !u.Query().Has("wait"):
		add("wait", "true") // Without this, Discord answers before it knows that it can store the message.
	case e.service == "dingtalk" && e.botSecret != "":
		stamp := strconv.FormatInt(now.UnixMilli(), 10)
		add("timestamp", stamp)
		add("sign", mac([]byte(e.botSecret), stamp+"\n"+e.botSecret))
	case e.service == "feishu" && e.botSecret != "":
		stamp := strconv.FormatInt(now.Unix(), 10)
		body = fmt.Appendf(nil, `{"timestamp":%q,"sign":%q,%s`, stamp, mac([]byte(stamp+"\n"+e.botSecret), ""), body[1:])
	}
	return u, body
}

// signatureHeaders returns the headers of the Standard Webhooks convention.
func (e *endpoint) signatureHeaders(id string, body []byte, now time.Time) map[string]string {
	stamp := strconv.FormatInt(now.Unix(), 10)
	return map[string]string{
		"webhook-id": id, "webhook-timestamp": stamp,
		"webhook-signature": "v1," + mac(e.signingKey, id+"."+stamp+"."+string(body)),
	}
}

func mac(key []byte, message string) string {
	h := hmac.New(sha256.New, key)
	h.Write([]byte(message))
	return base64.StdEncoding.EncodeToString(h.Sum(nil))
}
