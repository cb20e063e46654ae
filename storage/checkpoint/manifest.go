package checkpoint

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gust-stream/gust/storage/checkpoint/internal/delta"
)

// The names in the blob store. Numbers are padded, so names sort by age.
const (
	claimPrefix    = "attempts/"
	filePrefix     = "checkpoints/"
	latestName     = filePrefix + "latest"
	manifestSuffix = ".manifest"
	deltaSuffix    = ".delta"
	savedSuffix    = ".saved"
	sortedSuffix   = ".sorted" // Only local files have it.

	markerPrefix    = "commits/"
	committedSuffix = ".committed"
	emptySuffix     = ".empty"
)

// The first line of each kind of file, with its version.
const (
	claimFormat          = "gust-attempt 1\nepoch %d\n"
	latestHeader         = "gust-latest 1\n"
	manifestHeader       = "gust-manifest 1\n"
	sharedManifestHeader = "gust-manifest 2\n"
	markerHeader         = "gust-commits 1\n"
)

const (
	reasonMissing  = "it is missing"
	reasonChecksum = delta.ReasonChecksum
)

var (
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
	namePattern = regexp.MustCompile(`^(?:attempts/(\d{10})|checkpoints/(\d{10})-\d{12}(?:-\d+)?\.(?:manifest|delta|saved)|commits/(\d{10})\.(?:committed|empty))$`)
	errVersion  = errors.New("it is in a format that this version of Gust does not read")
)

func claimName(attempt uint32) string {
	return fmt.Sprintf("%s%010d", claimPrefix, attempt)
}

// fileName names an attempt's file. Owner 0 is the Log itself.
func fileName(attempt uint32, owner int, number uint64, suffix string) string {
	if owner != 0 {
		suffix = fmt.Sprintf("-%d%s", owner, suffix)
	}
	return fmt.Sprintf("%s%010d-%012d%s", filePrefix, attempt, number, suffix)
}

// ownerOf returns the owner that wrote a file, or 0.
func ownerOf(name string) int {
	parts := strings.Split(strings.TrimSuffix(name, path.Ext(name)), "-")
	if len(parts) != 3 {
		return 0
	}
	owner, _ := strconv.Atoi(parts[2])
	return owner
}

// attemptOf returns the attempt that wrote a claim, a marker or a checkpoint's file.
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

// A manifest is one checkpoint.
type manifest struct {
	ID uint64 `json:"id"`
	// Files are the chain of a manifest of version 1, in which every file has all keys.
	Files []file `json:"files,omitempty"`
	// Shares and Attachments need version 2.
	Shares      []share         `json:"shares,omitempty"`
	Attachments map[string]file `json:"attachments,omitempty"`
	// Older lets the next attempt keep the fallback checkpoints' files without reading their manifests.
	Older []kept `json:"older"`
	meta  []byte
}

// A share is one owner's chain. No key is in two shares.
type share struct {
	// Ranges apply to each file that has no ranges of its own.
	Ranges delta.Scope `json:"ranges,omitempty"`
	Layers []layer     `json:"layers"`
}

// newShare describes a chain, without repeating its owner's ranges for each file.
func newShare(ranges delta.Scope, chain []layer) share {
	s := share{Ranges: ranges}
	for _, l := range chain {
		l = slices.Clone(l)
		for i := range l {
			if slices.Equal(l[i].Ranges, ranges) {
				l[i].Ranges = nil
			}
		}
		s.Layers = append(s.Layers, l)
	}
	return s
}

// A kept lists the files of a checkpoint that garbage collection must keep.
type kept struct {
	Manifest string   `json:"manifest"`
	Files    []string `json:"files"`
}

// chain returns all of the state as one chain. The shares' oldest layers make its first layer,
// and so on. So a rescale makes no chain longer, and puts files of similar size in one layer.
func (m manifest) chain() []layer {
	chain := layersOf(m.Files)
	for _, s := range m.Shares {
		for i, l := range s.Layers {
			if i == len(chain) {
				chain = append(chain, nil)
			}
			for _, f := range l {
				if f.Ranges == nil {
					f.Ranges = s.Ranges
				}
				chain[i] = append(chain[i], f)
			}
		}
	}
	return chain
}

// names returns every file that the checkpoint needs, in order.
func (m manifest) names() []string {
	names := fileNames(filesOf(m.chain()))
	for _, f := range m.Attachments {
		names = append(names, f.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// setChain gives the manifest one chain for all keys. It uses the field of version 1 if no file has an index.
func (m *manifest) setChain(chain []layer) {
	m.Files = filesOf(chain)
	if slices.ContainsFunc(m.Files, func(f file) bool { return f.Indexed() }) {
		m.Files, m.Shares = nil, []share{{Layers: chain}}
	}
}

// firstVersion reports whether a release that knows only version 1 can read the checkpoint.
func (m manifest) firstVersion() bool { return len(m.Shares)+len(m.Attachments) == 0 }

// encode returns the manifest's stored form. In version 2, an older checkpoint's list of files omits those that
// a newer checkpoint has.
func (m manifest) encode() io.Reader {
	header := manifestHeader
	if !m.firstVersion() {
		header = sharedManifestHeader
		m.Older = slices.Clone(m.Older)
		newer := setOf(m.names())
		for i, k := range m.Older {
			m.Older[i].Files = slices.DeleteFunc(slices.Clone(k.Files), func(name string) bool { return newer[name] })
			maps.Copy(newer, setOf(k.Files))
		}
	}
	return seal(fmt.Appendf(nil, "%s%s\n", header, m.listing()), m.meta)
}

func (m manifest) listing() []byte {
	listing, _ := json.Marshal(m) // Encoding strings and finite numbers cannot fail.
	return listing
}

func decodeManifest(data []byte) (manifest, error) {
	var m manifest
	body, err := unseal(data, manifestHeader)
	shared := errors.Is(err, errVersion)
	if shared {
		body, err = unseal(data, sharedManifestHeader)
	}
	if err != nil {
		return m, err
	}
	line, meta, _ := bytes.Cut(body, []byte("\n"))
	m.meta = meta
	if err := json.Unmarshal(line, &m); err != nil || !shared {
		return m, err
	}
	// Any file of a newer checkpoint may belong to an older one too.
	newer := m.names()
	for i, k := range m.Older {
		newer = slices.Concat(newer, k.Files)
		m.Older[i].Files = newer
	}
	return m, nil
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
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

// unseal returns what lies between header and the checksum. It verifies the checksum first, so that damage is
// never mistaken for another version, or another version for damage.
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
