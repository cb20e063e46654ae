package file

import (
	"os"
	"path/filepath"

	"github.com/bmatcuk/doublestar/v4"
)

// missingInput returns an error if a followed path cannot bring rows: its file is missing, or its glob's folder
// cannot be read. The reader goes on waiting, since the path may appear later, but the name may also be wrong.
//
// A glob that matches nothing in its folder is no error, and nor is a file that is being rotated.
func (s *Source) missingInput() error {
	for _, pattern := range s.config.Paths {
		_, err := os.Stat(pattern)
		switch {
		case err == nil || pattern == stdinPath:
		case isGlob(pattern):
			folder, _ := doublestar.SplitPattern(filepath.Clean(pattern))
			// The added dot makes this fail if the folder has become a file.
			f, err := os.Open(folder + "/.")
			if err != nil {
				return describe(folder, err)
			}
			closeFile(f)
		case !hasRotations(pattern):
			return describe(pattern, err)
		}
	}
	return nil
}
