package kafka

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/IBM/sarama"
)

func mustParse(t testing.TB, address string) Address {
	t.Helper()
	a, err := Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("error = %v, want one with %q", err, part)
		}
	}
}

func TestParse(t *testing.T) {
	got := mustParse(t, " KAFKA://a, b:1,[::1]/y, x,y/?Start=2015-08-07T10:00:00+08:00&end=now&group=a%26b&tombstones&"+
		"on-loss=Latest&compression=zstd&tls=true&sasl=SCRAM-SHA-512&user=me@example.com&")
	want := Address{
		brokers: []string{"a:9092", "b:1", "[::1]:9092"}, topics: []string{"x", "y"},
		start: 1438912800000, bounded: true, group: "a&b", tombstones: true, onLoss: sarama.OffsetNewest, compression: sarama.CompressionZSTD,
		security: security{tls: true, mechanism: sarama.SASLTypeSCRAMSHA512, user: "me@example.com"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
	for start, want := range map[string]int64{"earliest": sarama.OffsetOldest, "latest": sarama.OffsetNewest, "1970-01-02": 86400000, "1969-12-31T23:59:59.999Z": 0} {
		if got := mustParse(t, "kafka://h/t?start="+start).start; got != want {
			t.Errorf("start=%s gives %d, want %d", start, got, want)
		}
	}
}

func TestParseNamesTheFaultAndNoSecret(t *testing.T) {
	for address, want := range map[string]string{
		"http://h/t":                              "want kafka://",
		"kafka://h:1":                             "no topic",
		"kafka:///t":                              "broker 1 is not",
		"kafka://h,h:99999/t":                     "broker 2 is not",
		"kafka://h/a,,b":                          `"" is not a valid topic name`,
		"kafka://h/a/b":                           `"a/b" is not a valid topic name`,
		"kafka://h/t?grup=x":                      `unknown option "grup"; want one of compression, end, group`,
		"kafka://h/t?group=a&group=b":             "given twice",
		"kafka://h/t?group=":                      "needs a value",
		"kafka://h/t?group=5%":                    "%25",
		"kafka://h/t?tls=maybe":                   "want one of false, true",
		"kafka://h/t?start=2015-08-07T10:00:00":   "with its zone",
		"kafka://h/t?tls-cert=c":                  "go together",
		"kafka://h/t?sasl=plain":                  "needs user",
		"kafka://h/t?user=u":                      "needs sasl",
		"kafka://u:hunter2@h/t":                   "credentials",
		"kafka://u:a/hunter2@h/t":                 "credentials",
		"kafka://u:hunter2?x@h/t":                 "no topic",
		"kafka://u:hunter2/t":                     "broker 1 is not",
		"kafka://h/t?sasl=plain&password=hunter2": "credentials",
		"kafka://h/t?sasl=hunter2":                "want one of plain",
	} {
		_, err := Parse(address)
		wantError(t, err, want)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: the error shows the password: %v", address, err)
		}
	}
}

func writeFile(t testing.TB, content string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestPasswordSources(t *testing.T) {
	const address = "kafka://h/t?sasl=plain&user=u&"
	t.Setenv(passwordVariable, "default")
	t.Setenv("OTHER_PASSWORD", "other")
	for option, want := range map[string]string{
		"":                            "default",
		"password-env=OTHER_PASSWORD": "other",
		"password-file=" + writeFile(t, "\ufeff in a file \r\n"): " in a file ",
	} {
		config, err := mustParse(t, address+option).clientConfig()
		if err != nil || config.Net.SASL.Password != want {
			t.Errorf("%q gives %q, %v; want %q", option, config.Net.SASL.Password, err, want)
		}
	}
	t.Setenv(passwordVariable, "")
	for option, want := range map[string]string{
		"":                                    passwordVariable,
		"password-env=hunter2":                "not set",
		"password-file=hunter2":               "no such file",
		"password-file=" + writeFile(t, "\n"): "empty",
		"tls-ca=" + writeFile(t, "words"):     "no PEM certificate",
	} {
		_, err := mustParse(t, address+option).clientConfig()
		wantError(t, err, want)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: the error shows the value: %v", option, err)
		}
	}
}
