package file

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
)

const (
	zstdMagic = "\x28\xb5\x2f\xfd"
	// skippableMagic follows a byte from 0x50 to 0x5f at the start of a frame that has no text.
	skippableMagic = "\x2a\x4d\x18"

	maxWindow    = 2 << 30 // This is the window of zstd --long=31.
	firstWindow  = 8 << 20
	windowGrowth = 16
	// windowMargin covers the block that the decoder has made but not returned.
	windowMargin = 256 << 10
)

var errWindow = errors.New("the zstd data needs a window of more than 2 GiB, or is damaged")

// isZstd accepts the first two bytes alone, since the file may still be being written. No UTF-8 text begins
// with them.
func isZstd(magic []byte) bool {
	isFrame := len(magic) >= 2 && strings.HasPrefix(zstdMagic, string(magic))
	return isFrame || len(magic) == magicSize && beginsSkippableFrame(magic)
}

func beginsSkippableFrame(magic []byte) bool {
	return len(magic) >= 2 && magic[0]&0xf0 == 0x50 && strings.HasPrefix(skippableMagic, string(magic[1:]))
}

// unzstd decompresses zstd data. Its decoder starts no goroutine, so it needs no closing.
//
// The library allocates a frame's whole window at once, and a file is opened several times just for its first
// rows. But the first n bytes of a text cannot refer back further than n. So unzstd gives the decoder a smaller
// window, and starts again with a larger one when the text outgrows it.
type unzstd struct {
	compressed *bufio.Reader
	decoder    *zstd.Decoder
	err        error

	header   zstd.Header  // header is the first frame's header.
	window   int64        // window is the size given to the decoder instead of the header's, or 0.
	consumed bytes.Buffer // consumed holds the compressed data after the header, while window is not 0.
	returned int64
}

// spareDecoders lets a large window serve one file after another.
var spareDecoders sync.Pool

func (z *unzstd) Read(p []byte) (n int, err error) {
	if z.err == nil && z.decoder == nil {
		z.err = z.start()
	} else if z.err == nil && z.window > 0 && z.returned == z.window-windowMargin {
		z.err = z.restart(z.window * windowGrowth)
	}
	if z.err == nil {
		if z.window > 0 {
			p = p[:min(int64(len(p)), z.window-windowMargin-z.returned)]
		}
		n, z.err = z.decoder.Read(p)
		z.returned += int64(n)
	}
	if z.err != nil {
		z.release()
	}
	if errors.Is(z.err, zstd.ErrWindowSizeExceeded) || errors.Is(z.err, zstd.ErrDecoderSizeExceeded) {
		return n, errWindow
	}
	return n, describeCompressed("zstd", z.err)
}

func (z *unzstd) start() error {
	head, _ := z.compressed.Peek(zstd.HeaderMaxSize) // The decoder reports what is wrong with it.
	if z.header.Decode(head) != nil || z.trueWindow() <= firstWindow || z.trueWindow() > maxWindow {
		return z.decode(z.compressed)
	}
	if _, err := z.compressed.Discard(z.header.HeaderSize); err != nil {
		return err
	}
	return z.restart(firstWindow)
}

func (z *unzstd) trueWindow() uint64 {
	if z.header.SingleSegment {
		return z.header.FrameContentSize
	}
	return z.header.WindowSize
}

// restart decodes the data from its start, up to what was returned before.
func (z *unzstd) restart(window int64) error {
	header, again := z.header, bytes.NewReader(z.consumed.Bytes())
	var rest io.Reader = z.compressed
	if uint64(window) < z.trueWindow() {
		header.SingleSegment, header.WindowSize = false, uint64(window)
		z.window = window
		rest = io.TeeReader(z.compressed, &z.consumed)
	} else {
		z.window = 0
		z.consumed = bytes.Buffer{}
	}
	start, err := header.AppendTo(nil)
	if err == nil {
		err = z.decode(io.MultiReader(bytes.NewReader(start), again, rest))
	}
	if err == nil {
		_, err = io.CopyN(io.Discard, z.decoder, z.returned)
	}
	return err
}

func (z *unzstd) decode(compressed io.Reader) (err error) {
	// A reader of the first rows is never closed, so it must not take a pooled decoder.
	if z.returned > 0 {
		if spare, ok := spareDecoders.Get().(*zstd.Decoder); ok {
			z.decoder = spare
		}
	}
	if z.decoder != nil {
		return z.decoder.Reset(compressed)
	}
	z.decoder, err = zstd.NewReader(compressed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxWindow))
	return err
}

func (z *unzstd) release() {
	if z.decoder != nil && z.returned > firstWindow && z.decoder.Reset(nil) == nil {
		spareDecoders.Put(z.decoder)
	}
	z.decoder = nil
	z.consumed = bytes.Buffer{}
}
