package checkpoint

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"regexp"
	"strconv"
	"strings"
)

// The names in the blob store. Numbers are padded, so names sort by age.
const (
	claimPrefix    = "attempts/"
	filePrefix     = "checkpoints/"
	latestName     = filePrefix + "latest"
	manifestSuffix = ".manifest"
	deltaSuffix    = ".delta"

	witnessPrefix   = "commits/"
	committedSuffix = ".committed"
	emptySuffix     = ".empty"
)

// The first line of each kind of file, with its version.
const (
	claimFormat    = "gust-attempt 1\nepoch %d\n"
	latestHeader   = "gust-latest 1\n"
	deltaHeader    = "gust-delta 1\n"
	manifestHeader = "gust-manifest 1\n"
	witnessHeader  = "gust-commits 1\n"
)

const (
	reasonMissing  = "it is missing"
	reasonChecksum = "its checksum does not match"
)

var (
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
	namePattern = regexp.MustCompile(`^(?:attempts/(\d{10})|checkpoints/(\d{10})-\d{12}\.(?:manifest|delta)|commits/(\d{10})\.(?:committed|empty))$`)
	errVersion  = errors.New("it is in a format that this version of Gust does not read")
)

func claimName(attempt uint32) string {
	return fmt.Sprintf("%s%010d", claimPrefix, attempt)
}

// attemptOf returns the attempt that wrote a claim, a manifest, a delta file or a witness.
func attemptOf(name string) (uint32, bool) {
	match := namePattern.FindStringSubmatch(name)
	if match == nil {
		return 0, false
	}
	attempt, err := strconv.ParseUint(match[1]+match[2]+match[3], 10, 32)
	return uint32(attempt), err == nil
}

func isManifest(name string) bool {
	return strings.HasSuffix(name, manifestSuffix) && namePattern.MatchString(name)
}

type manifest struct {
	ID    uint64 `json:"id"`
	Files []file `json:"files"`
	// Older lets the next attempt spare the fallbacks without reading them.
	Older []kept `json:"older"`
	meta  []byte
}

// kept is what collection must know of a checkpoint.
type kept struct {
	Manifest string   `json:"manifest"`
	Files    []string `json:"files"`
}

// file describes a delta file. The counts and times only steer compaction.
type file struct {
	Name       string `json:"name"`
	Size       int64  `json:"size"`
	Sum        uint64 `json:"xxh3"`
	Written    int64  `json:"written"` // Unix seconds
	Records    int64  `json:"records"`
	Deletions  int64  `json:"deletions,omitempty"`
	Expiring   int64  `json:"expiring,omitempty"`
	LastExpiry int64  `json:"lastExpiry,omitempty"`
}

func fileNames(files []file) []string {
	names := make([]string, len(files))
	for i, f := range files {
		names[i] = f.Name
	}
	return names
}

func (m manifest) encode() io.Reader {
	line, _ := json.Marshal(m) // strings and integers cannot fail
	return seal(fmt.Appendf(nil, "%s%s\n", manifestHeader, line), m.meta)
}

func decodeManifest(data []byte) (manifest, error) {
	var m manifest
	body, err := unseal(data, manifestHeader)
	if err != nil {
		return m, err
	}
	line, meta, _ := bytes.Cut(body, []byte("\n"))
	m.meta = meta
	return m, json.Unmarshal(line, &m)
}

func encodeLatest(manifest string) io.Reader {
	return seal([]byte(latestHeader), []byte(manifest))
}

// seal returns head, body and their checksum, without copying them.
func seal(head, body []byte) io.Reader {
	sum := crc32.Update(crc32.Checksum(head, castagnoli), castagnoli, body)
	tail := binary.LittleEndian.AppendUint32(nil, sum)
	return io.MultiReader(bytes.NewReader(head), bytes.NewReader(body), bytes.NewReader(tail))
}

// unseal returns what lies between header and the checksum. The checksum comes
// first, so that damage is never taken for another version, nor the reverse.
func unseal(data []byte, header string) ([]byte, error) {
	end := len(data) - crc32.Size
	if end <= 0 || crc32.Checksum(data[:end], castagnoli) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, errors.New(reasonChecksum)
	}
	body, ok := bytes.CutPrefix(data[:end], []byte(header))
	if !ok {
		return nil, errVersion
	}
	return body, nil
}
