// Package chromium starts a headless browser, for tests and benchmarks.
package chromium

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

const patience = time.Minute

// Start returns a browser that reaches only 127.0.0.1 and cannot outlive this
// process. Its profile goes in a folder, which is free again once stop returns.
func Start(folder string) (browser *rod.Browser, stop func(), err error) {
	flags := launcher.New().UserDataDir(folder).NoSandbox(os.Geteuid() == 0).
		Set("disable-gpu").Set("disable-quic").Set("disable-component-update").
		Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	cmd := exec.Command("chromium", flags.FormatArgs()...)
	cmd.Env = append(os.Environ(), "TMPDIR="+folder)
	testenv.DieWithTest(cmd)
	// The browser's children share the pipe, so Wait waits for them too.
	log, stderr := io.Pipe()
	cmd.Stderr, cmd.WaitDelay = stderr, 5*time.Second
	if err := cmd.Start(); err != nil {
		return nil, nil, fmt.Errorf("%w: run .ci/install/chromium.sh", err)
	}
	ended := make(chan struct{})
	go func() {
		_ = stderr.CloseWithError(cmd.Wait())
		close(ended)
	}()
	stop = func() {
		_ = cmd.Process.Kill()
		<-ended
	}
	defer time.AfterFunc(patience, stop).Stop()
	control, err := announced(log)
	go func() { _, _ = io.Copy(io.Discard, log) }()
	if err == nil {
		browser = rod.New().ControlURL(control).NoDefaultDevice()
		err = browser.Connect()
	}
	if err != nil {
		stop()
		return nil, nil, err
	}
	return browser, stop, nil
}

func announced(log io.Reader) (control string, err error) {
	var said []string
	lines := bufio.NewScanner(log)
	for ; lines.Scan(); said = append(said, lines.Text()) {
		if control, found := strings.CutPrefix(lines.Text(), "DevTools listening on "); found {
			return control, nil
		}
	}
	return "", errors.Join(fmt.Errorf("chromium did not start: %q", said), lines.Err())
}
