package blob

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/gust-stream/gust/internal/testing/s3test"
)

// A cloud is an S3 server that takes one key, and the three services that give
// keys out. All are mocks on loopback, and the environment points at each.
type cloud struct {
	t        *testing.T
	dir      string
	endpoint string
	location string

	mu    sync.Mutex
	key   string
	asked []string // the services that were asked, in order
}

func startCloud(t *testing.T) *cloud {
	c := &cloud{t: t, dir: t.TempDir(), key: "first"}
	proxy := s3test.StartProxy(t, s3test.StartMock(t))
	proxy.Set(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		c.mu.Lock()
		key := c.key
		c.mu.Unlock()
		if strings.Contains(r.Header.Get("Authorization"), "Credential="+key+"/") && r.Header.Get("X-Amz-Security-Token") == "token-"+key {
			server.ServeHTTP(w, r)
		} else {
			s3test.WriteError(w, http.StatusBadRequest, "ExpiredToken")
		}
	})
	c.endpoint, c.location = proxy.URL, "s3://gust/keys"+proxy.Query
	services := httptest.NewServer(http.HandlerFunc(c.serveKeys))
	t.Cleanup(services.Close)
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", services.URL+"/")
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", services.URL+"/container")
	t.Setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN", "container-token")
	t.Setenv("AWS_ENDPOINT_URL_STS", services.URL+"/sts")
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", c.write("identity", "identity-token"))
	t.Setenv("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/gust")
	return c
}

func (c *cloud) serveKeys(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.asked = append(c.asked, strings.Split(r.URL.Path, "/")[1])
	expiry := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	const roles = "/latest/meta-data/iam/security-credentials/"
	hasSession := r.Header.Get("X-Aws-Ec2-Metadata-Token") == "session"
	var reply string
	switch path := r.URL.Path; {
	case path == "/sts" && r.FormValue("WebIdentityToken") == "identity-token" && r.FormValue("RoleArn") != "":
		reply = fmt.Sprintf(`<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><AssumeRoleWithWebIdentityResult><Credentials>
			<AccessKeyId>%s</AccessKeyId><SecretAccessKey>secret</SecretAccessKey><SessionToken>token-%[1]s</SessionToken><Expiration>%s</Expiration>
			</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`, c.key, expiry)
	case path == "/latest/api/token" && r.Method == http.MethodPut:
		reply = "session"
	case path == roles && hasSession:
		reply = "gust"
	case path == roles+"gust" && hasSession, path == "/container" && r.Header.Get("Authorization") == "container-token":
		reply = fmt.Sprintf(`{"Code": "Success", "AccessKeyId": "%s", "SecretAccessKey": "secret", "Token": "token-%[1]s", "Expiration": %q}`, c.key, expiry)
	default:
		w.WriteHeader(http.StatusForbidden)
	}
	_, _ = w.Write([]byte(reply))
}

func (c *cloud) write(name, content string) string {
	path := filepath.Join(c.dir, name)
	must(c.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (c *cloud) rotate(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.key = key
}

func (c *cloud) expectAsked(want string) {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	if got := strings.Join(c.asked, " "); got != want {
		c.t.Errorf("the services asked were %q, want %q", got, want)
	}
}

func profile(section, key string) string {
	return fmt.Sprintf("[%s]\naws_access_key_id = %s\naws_secret_access_key = secret\naws_session_token = token-%[2]s\n", section, key)
}

func TestRolesGiveKeysAndRenewThem(t *testing.T) {
	for name, role := range map[string]struct {
		unset    []string
		requests string
	}{
		"web identity": {nil, "sts"},
		"container":    {[]string{"AWS_WEB_IDENTITY_TOKEN_FILE"}, "container"},
		"instance":     {[]string{"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_FULL_URI"}, "latest latest latest"},
	} {
		t.Run(name, func(t *testing.T) {
			c := startCloud(t)
			for _, variable := range role.unset {
				t.Setenv(variable, "")
			}
			s := open(t, c.location+"&credentials=role")
			put(t, s, "blob", "content")
			expect(t, s, "blob", "content")
			c.expectAsked(role.requests)
			c.rotate("second")
			expect(t, s, "blob", "content")
			c.expectAsked(role.requests + " " + role.requests)
		})
	}
}

func TestNoRoleIsUsedUnlessTheLocationAsks(t *testing.T) {
	c := startCloud(t)
	for _, variable := range []string{"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_ROLE_ARN"} {
		if _, err := Open(c.location); err == nil || !strings.Contains(err.Error(), "credentials=role") {
			t.Errorf("with no keys, Open gave %v", err)
		}
		t.Setenv(variable, "")
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	if _, err := Open(c.location + "&credentials=role"); err == nil || !strings.Contains(err.Error(), "AWS_EC2_METADATA_DISABLED") {
		t.Errorf("with the metadata service disabled, Open gave %v", err)
	}
	c.expectAsked("")
}

func TestAMissingTokenFileIsNotAMissingBlob(t *testing.T) {
	c := startCloud(t)
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", filepath.Join(c.dir, "missing"))
	_, err := open(t, c.location+"&credentials=role").Get(t.Context(), "blob")
	if err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "web identity") {
		t.Errorf("Get gave %v", err)
	}
	c.expectAsked("")
}

func TestProfilesGiveKeysAndAreReadAgain(t *testing.T) {
	c := startCloud(t)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", c.write("credentials", profile("default", "first")))
	t.Setenv("AWS_CONFIG_FILE", c.write("config", profile("profile other", "third")))
	s := open(t, c.location)
	put(t, s, "blob", "content")

	c.rotate("second")
	c.write("credentials", profile("default", "second"))
	expect(t, s, "blob", "content")

	c.rotate("third")
	t.Setenv("AWS_PROFILE", "other")
	expect(t, open(t, c.location), "blob", "content")

	c.rotate("fourth")
	t.Setenv("AWS_ACCESS_KEY_ID", "fourth")
	if _, err := Open(c.location); err == nil {
		t.Error("half a key in the environment fell back to the profile")
	}
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	t.Setenv("AWS_SESSION_TOKEN", "token-fourth")
	expect(t, open(t, c.location), "blob", "content")
	c.expectAsked("")
}

func TestABrokenProfileShowsNoSecret(t *testing.T) {
	c := startCloud(t)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", c.write("credentials", "[default]\naws_secret_access_key hunter2\n"))
	if _, err := Open(c.location); err == nil || !strings.Contains(err.Error(), `no "="`) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("Open gave %v", err)
	}
}

// TestMain has set AWS_ENDPOINT_URL to a server that refuses everything.
func TestTheEndpointComesFromTheEnvironment(t *testing.T) {
	c := startCloud(t)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", c.write("credentials", profile("default", "first")))
	const location = "s3://gust/keys?region=us-east-1"
	t.Setenv("AWS_ENDPOINT_URL_S3", c.endpoint)
	put(t, open(t, location), "blob", "content")

	t.Setenv("AWS_ENDPOINT_URL_S3", "")
	t.Setenv("AWS_ENDPOINT_URL", c.endpoint)
	expect(t, open(t, location), "blob", "content")

	t.Setenv("AWS_ENDPOINT_URL", "127.0.0.1")
	if _, err := Open(location); err == nil || !strings.Contains(err.Error(), "AWS_ENDPOINT_URL must be") {
		t.Errorf("Open gave %v", err)
	}
}

// A scriptedProvider gives out numbered keys that last an hour.
type scriptedProvider struct {
	credentials.Static
	issued int
	err    error
	hang   chan struct{}
}

func (p *scriptedProvider) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	if p.hang != nil {
		<-p.hang
	}
	if p.err != nil {
		return credentials.Value{}, p.err
	}
	p.issued++
	return credentials.Value{AccessKeyID: fmt.Sprint("key ", p.issued), SecretAccessKey: "secret", Expiration: time.Now().Add(time.Hour)}, nil
}

func TestKeysAreRenewedBeforeTheyExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		provider := new(scriptedProvider)
		cache := credentials.New(&keyCache{source: keySource{name: "the script", provider: provider}})
		expectAfter := func(wait time.Duration, want string) {
			t.Helper()
			time.Sleep(wait)
			keys, err := cache.GetWithContext(nil)
			if got := fmt.Sprint(keys.AccessKeyID, err); !strings.Contains(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		expectAfter(0, "key 1")
		expectAfter(40*time.Minute, "key 1")
		expectAfter(10*time.Minute, "key 2")

		provider.err = errors.New("the service is down")
		expectAfter(50*time.Minute, "key 2")
		expectAfter(11*time.Minute, "the service is down")

		provider.err, provider.hang = nil, make(chan struct{})
		expectAfter(0, "no answer")
		expectAfter(0, "no answer")
		close(provider.hang)
		expectAfter(0, "key 3")
	})
}
