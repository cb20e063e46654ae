package protocol

import (
	"bytes"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strings"
)

// Inspect returns the platform that a program was built for, or why it cannot
// be a worker here. It does not run the program.
func Inspect(program io.ReaderAt) (platform string, err error) {
	info, err := buildinfo.Read(program)
	if err != nil {
		return "", errors.New("it is not a Go executable")
	}
	settings := map[string]string{}
	for _, s := range info.Settings {
		settings[s.Key] = s.Value
	}
	switch version, err := findVersion(io.NewSectionReader(program, 0, math.MaxInt64)); {
	case err != nil:
		return "", err
	case version == "":
		return "", errors.New("it cannot serve as a worker: its main must call launch.Main")
	case version != Version:
		return "", errors.New(Mismatch("it", version))
	}
	return settings["GOOS"] + "/" + settings["GOARCH"], nil
}

// Mismatch says that someone speaks another version than ours.
func Mismatch(who, version string) string {
	return fmt.Sprintf("%s speaks %.40q, but this Gust speaks %q: build both from one version",
		who, strings.TrimSuffix(version, ";"), strings.TrimSuffix(Version, ";"))
}

// versionMark finds the protocol's Version, which every program that can call Nimbus has among its strings.
var versionMark = regexp.MustCompile(`gust-protocol/[0-9]{1,9};`)

func findVersion(r io.Reader) (found string, err error) {
	const overlap = 32 // The overlap is longer than a mark, so no mark is cut in two.
	window := make([]byte, overlap+1<<20)
	for err == nil {
		var n int
		n, err = io.ReadFull(r, window[overlap:])
		if bytes.Contains(window[:overlap+n], []byte(Version)) {
			return Version, nil
		}
		if mark := versionMark.Find(window[:overlap+n]); mark != nil {
			found = string(mark)
		}
		copy(window, window[n:n+overlap])
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return found, err
}
