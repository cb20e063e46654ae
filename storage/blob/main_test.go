package blob

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
)

// TestMain keeps the tests away from the user's AWS account, and from every
// host but loopback: each endpoint and proxy is a local server that refuses all requests.
func TestMain(m *testing.M) {
	deadEnd := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "tests stay on loopback", http.StatusTeapot)
	}))
	defer deadEnd.Close()
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "AWS_") || strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			_ = os.Unsetenv(name)
		}
	}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_STS", "AWS_EC2_METADATA_SERVICE_ENDPOINT"} {
		_ = os.Setenv(name, deadEnd.URL)
	}
	_ = os.Setenv("AWS_CONFIG_FILE", os.DevNull)
	_ = os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	minio.DefaultRetryUnit = 5 * time.Millisecond // the tests of faults would spend their time in pauses
	m.Run()
}
