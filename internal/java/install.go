package java

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Central is the repository that has Storm's libraries.
const Central = "https://repo.maven.apache.org/maven2"

const (
	// largestJar and fetchTime bound a download from a server that sends too much, or that stalls.
	largestJar = 256 << 20
	fetchTime  = 10 * time.Minute
)

// A library is a jar in a Maven repository. Its checksum is kept here, so no mirror needs to be trusted.
type library struct{ group, name, version, sha256 string }

func (l library) file() string { return l.name + "-" + l.version + ".jar" }

// Install fills a folder such as [InstallDir] from a Maven repository, and returns how many jars it
// has fetched. It keeps the jars that are intact. The folder's lib-worker appears whole or not at all.
func Install(ctx context.Context, repository, dir string, fetching func(file string)) (fetched int, _ error) {
	return install(ctx, libraries, repository, dir, fetching)
}

func install(ctx context.Context, wanted []library, repository, dir string, fetching func(string)) (fetched int, _ error) {
	base, err := url.Parse(repository)
	if err != nil || base.Scheme != "https" && base.Scheme != "http" {
		return 0, fmt.Errorf("the repository must be a URL such as %s", Central)
	}
	lib := filepath.Join(dir, "lib-worker")
	if whole(lib, wanted) {
		return 0, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return 0, err
	}
	temp, err := os.MkdirTemp(dir, "fetching-")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(temp) }()
	fresh := filepath.Join(temp, "new")
	if err := os.Mkdir(fresh, 0o755); err != nil {
		return 0, err
	}
	for _, l := range wanted {
		if l.intactIn(lib) && os.Link(filepath.Join(lib, l.file()), filepath.Join(fresh, l.file())) == nil {
			continue
		}
		fetching(l.file())
		if err := l.fetch(ctx, base, fresh); err != nil {
			return fetched, fmt.Errorf("nothing was installed: %w", err)
		}
		fetched++
	}
	if whole(lib, wanted) { // Another run has finished first, and its jars may be in use.
		return fetched, nil
	}
	if err := os.Rename(lib, filepath.Join(temp, "old")); err != nil && !errors.Is(err, os.ErrNotExist) {
		return fetched, err
	}
	if err := os.Rename(fresh, lib); err != nil && !whole(lib, wanted) {
		return fetched, err
	}
	return fetched, nil
}

func whole(dir string, wanted []library) bool {
	return !slices.ContainsFunc(wanted, func(l library) bool { return !l.intactIn(dir) })
}

func (l library) intactIn(dir string) bool {
	file, err := os.Open(filepath.Join(dir, l.file()))
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return err == nil && hex.EncodeToString(sum.Sum(nil)) == l.sha256
}

func (l library) fetch(ctx context.Context, repository *url.URL, dir string) error {
	const remedy = "name a mirror with --repository, or set STORM_HOME"
	ctx, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	address := repository.JoinPath(strings.ReplaceAll(l.group, ".", "/"), l.name, l.version, l.file())
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), http.NoBody)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("%w; %s", err, remedy)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s; %s", address.Redacted(), response.Status, remedy)
	}
	file, err := os.Create(filepath.Join(dir, l.file()))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, io.LimitReader(response.Body, largestJar))
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("fetching %s: %w", address.Redacted(), err)
	}
	if !l.intactIn(dir) {
		return fmt.Errorf("%s does not have the SHA-256 %s, so it is damaged or not the real jar; %s", address.Redacted(), l.sha256, remedy)
	}
	return nil
}
