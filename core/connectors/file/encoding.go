package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrEncoding is wrapped by errors about [Config.Encoding]: an unknown name,
// or bytes that are not in that encoding.
var ErrEncoding = errors.New("wrong encoding")

func lookupEncoding(name string) (encoding.Encoding, error) {
	if name == "" {
		return nil, nil
	}
	enc, err := htmlindex.Get(name)
	if err != nil {
		return nil, fmt.Errorf("%w: %q is not known", ErrEncoding, name)
	}
	switch enc {
	case unicode.UTF8:
		return nil, nil
	case simplifiedchinese.GBK: // WHATWG decodes GBK as its superset, GB18030.
		return simplifiedchinese.GB18030, nil
	}
	return enc, nil
}

// decoder turns bytes into UTF-8. Unlike transform.Reader it can continue after the end of a growing file, and
// it fails where transform.Reader would substitute U+FFFD.
type decoder struct {
	source      io.Reader
	transformer transform.Transformer
	unknowns    func(raw []byte) int // unknowns returns how many U+FFFD characters valid bytes may decode to.
	raw, text   []byte               // raw is read but not decoded. text is decoded but not returned.
	rawBuf      [16 << 10]byte
	textBuf     [64 << 10]byte
	invalid     bool // invalid is true if text stops at an invalid byte.
}

var replacementChar = []byte("\uFFFD")

func decode(r io.Reader, enc encoding.Encoding) io.Reader {
	if enc == nil {
		return r
	}
	d := &decoder{source: r, transformer: enc.NewDecoder(), unknowns: func([]byte) int { return 0 }}
	if enc == simplifiedchinese.GB18030 {
		d.unknowns = gbUnknowns
	} else if replacement, err := enc.NewEncoder().Bytes(replacementChar); err == nil {
		d.unknowns = func(raw []byte) int { return bytes.Count(raw, replacement) }
	}
	return d
}

// gbUnknowns allows any number of U+FFFD if raw is well-formed GB18030. The
// decoder has no mapping for its private-use characters, which are valid, and
// which Weibo puts in posts as icons.
func gbUnknowns(raw []byte) int {
	for i := 0; i < len(raw); i++ {
		if raw[i] <= 0x80 {
			continue
		}
		// A four-byte character passes as two pairs that end in a digit.
		i++
		if i == len(raw) || raw[i-1] == 0xff || raw[i] == 0xff || raw[i] == 0x7f || raw[i] < 0x40 && raw[i]-'0' > 9 {
			return 0
		}
	}
	return len(raw)
}

func (d *decoder) Read(p []byte) (int, error) {
	for len(d.text) == 0 {
		if d.invalid {
			return 0, ErrEncoding
		}
		kept := copy(d.rawBuf[:], d.raw)
		n, err := d.source.Read(d.rawBuf[kept:])
		d.raw = d.rawBuf[:kept+n]
		if n == 0 && errors.Is(err, io.EOF) && kept > 0 {
			return 0, errCutChar
		} else if n == 0 {
			return 0, err
		}
		d.convert()
	}
	n := copy(p, d.text)
	d.text = d.text[n:]
	return n, nil
}

// errCutChar is the end of the input, reached in the middle of a character.
var errCutChar = fmt.Errorf("%w in the middle of a character", io.EOF)

func (d *decoder) convert() {
	nText, nRaw, err := d.transformer.Transform(d.textBuf[:], d.raw, false)
	d.text = d.textBuf[:nText]
	d.invalid = err != nil && !errors.Is(err, transform.ErrShortSrc)
	if found := bytes.Count(d.text, replacementChar); found > 0 && found > d.unknowns(d.raw[:nRaw]) {
		d.text, _, _ = bytes.Cut(d.text, replacementChar)
		d.invalid = true
	}
	d.raw = d.raw[nRaw:]
}
