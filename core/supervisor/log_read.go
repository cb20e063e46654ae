package supervisor

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/gust-stream/gust/internal/slotdir"
)

// maxLogRead bounds what one answer holds of each worker's log.
const maxLogRead = 4 << 20

// A logFile is one open file of a log. A rotation does not change what it reads.
type logFile struct {
	file *os.File
	id   uint64
	size int64
}

// readLog calls use with a log's files, the newest first. A rotation renames the file
// and then creates the next, so for a moment the only file has the older name.
func readLog(log slotdir.Log, use func([]logFile) error) error {
	var files []logFile
	for _, path := range []string{log.Path, log.Previous()} {
		file, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		// After a rotation between the two opens, both are the same file.
		id := info.Sys().(*syscall.Stat_t).Ino
		if len(files) == 0 || files[0].id != id {
			files = append(files, logFile{file, id, info.Size()})
		}
	}
	if len(files) == 0 {
		return nil
	}
	return use(files)
}

func (f logFile) readFrom(offset int64) ([]byte, error) {
	return io.ReadAll(io.NewSectionReader(f.file, offset, maxLogRead))
}

func tailLog(p *LogPart, files []logFile, lines int) (err error) {
	newest := files[0]
	var older []byte
	if len(files) > 1 && newest.size < maxLogRead {
		older, err = files[1].readFrom(max(0, files[1].size-maxLogRead+newest.size))
		if err != nil {
			return err
		}
	}
	p.File, p.Offset = newest.id, max(0, newest.size-maxLogRead)
	err = readLines(p, newest)
	p.Text = string(lastLines(append(older, p.Text...), lines))
	return err
}

// followLog continues from p's place, through a rotation too.
func followLog(p *LogPart, files []logFile) error {
	if len(files) > 1 && files[1].id == p.File {
		err := readLines(p, files[1])
		if err != nil || p.Text != "" {
			return err
		}
	}
	newest := files[0]
	if newest.id != p.File || newest.size < p.Offset {
		p.File, p.Offset = newest.id, 0
	}
	return readLines(p, newest)
}

func readLines(p *LogPart, file logFile) error {
	text, err := file.readFrom(p.Offset)
	if end := bytes.LastIndexByte(text, '\n') + 1; end > 0 || len(text) < maxLogRead {
		text = text[:end]
	}
	p.Text = string(text)
	p.Offset += int64(len(text))
	return err
}

func lastLines(text []byte, n int) []byte {
	start := len(text)
	for ; n > 0 && start > 0; n-- {
		start = bytes.LastIndexByte(text[:start-1], '\n') + 1
	}
	return text[start:]
}
