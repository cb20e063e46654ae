package file

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
)

const stdinPath = "-"

// match is a file as it was when it was listed.
type match struct {
	name string      // name is the name to show to people.
	path string      // path is absolute, or is stdinPath.
	info os.FileInfo // info is nil for standard input.
}

func (m match) isStream() bool { return m.info == nil || !m.info.Mode().IsRegular() }

// fileID identifies a file among those that exist at one moment. A new file may get the id of a deleted one, so
// it only suggests which file to check first.
type fileID struct {
	Device uint64 `json:"device,omitempty"`
	Inode  uint64 `json:"inode,omitempty"`
}

// A fileStat is a file's metadata, which is known without reading the file.
type fileStat struct {
	fileID
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"` // in Unix nanoseconds
}

func fileStatOf(info os.FileInfo) fileStat {
	if info == nil {
		return fileStat{}
	}
	system := info.Sys().(*syscall.Stat_t)
	id := fileID{uint64(system.Dev), system.Ino} //nolint:unconvert // The type of Dev differs between systems.
	return fileStat{id, info.Size(), info.ModTime().UnixNano()}
}

func isDeleted(info os.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Nlink == 0 }

func (s fileStat) isUnchanged(other fileStat) bool {
	return s.Size == other.Size && s.Modified == other.Modified
}

func (s *Source) access() {
	if s.onAccess != nil {
		s.onAccess()
	}
}

// stat passes on the result of a Stat, which a test may change.
func (s *Source) stat(info os.FileInfo, err error) (os.FileInfo, error) {
	if s.onStat != nil && err == nil {
		s.onStat(info)
	}
	return info, err
}

// errMoved says that a name no longer leads to the file that was listed under it.
var errMoved = errors.New("the file was moved")

// open opens the file with this id, or returns errMoved.
func (s *Source) open(path string, id fileID) (*os.File, error) {
	s.access()
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // A pipe that has taken the name must not block.
	if isGone(err) {
		return nil, errMoved
	} else if err != nil {
		return nil, err
	}
	info, err := s.stat(f.Stat())
	if err == nil && fileStatOf(info).fileID != id {
		err = errMoved
	}
	if err != nil {
		closeFile(f)
		return nil, err
	}
	return f, nil
}

func closeFile(f *os.File) { _ = f.Close() } // The file was only read.

func isGone(err error) bool { return errors.Is(err, os.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

// statFile returns the match for a name. If workingFolder is empty, it asks the system for it.
func (s *Source) statFile(name, workingFolder string) (match, error) {
	if name == stdinPath {
		return match{name: name, path: name}, nil
	}
	s.access()
	info, err := s.stat(os.Stat(name))
	if err != nil {
		return match{}, describe(name, err)
	}
	if info.IsDir() {
		return match{}, fmt.Errorf("%s is a folder: name its files, as in %q", name, filepath.Join(name, "*"))
	}
	path := name
	if !filepath.IsAbs(name) {
		path = filepath.Join(workingFolder, name)
	}
	path, err = filepath.Abs(path)
	return match{name, path, info}, err
}

// match lists the files. Unless strict, a path that matches nothing is not an error.
func (s *Source) match(strict bool) ([]match, error) {
	var matches []match
	seen := map[fileID]bool{}
	workingFolder, _ := os.Getwd() // statFile reports the error if it matters.
	for _, pattern := range s.config.Paths {
		s.access()
		names, err := expand(pattern)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", pattern, err)
		}
		if len(names) == 0 && strict && !s.config.Follow {
			return nil, fmt.Errorf("no file matches %s", pattern)
		}
		for _, name := range names {
			m, err := s.statFile(name, workingFolder)
			if isGone(err) && (!strict || s.config.Follow && (name != pattern || hasRotations(name))) {
				continue
			} else if err != nil {
				return nil, err
			}
			if id := fileStatOf(m.info).fileID; !seen[id] {
				seen[id] = true
				matches = append(matches, m)
			}
		}
	}
	return matches, nil
}

// hasRotations reports whether a missing file has rotations. If so, it is being rotated, and its name is not
// misspelled.
func hasRotations(name string) bool {
	origin, _ := filepath.Abs(name)                // After an error, no rotation is found.
	entries, _ := os.ReadDir(filepath.Dir(origin)) // A folder that cannot be read shows no rotations.
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		path := filepath.Join(filepath.Dir(origin), entry.Name())
		return path == origin || relate(path, map[string]bool{origin: true}).kind != liveName
	})
}

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, "*?[{") }

// expand resolves a glob. A file whose own name looks like a glob matches only itself.
func expand(pattern string) ([]string, error) {
	if _, err := os.Lstat(pattern); err == nil || !isGlob(pattern) {
		return []string{pattern}, nil
	}
	names, err := doublestar.FilepathGlob(pattern, doublestar.WithFilesOnly())
	// As in a shell, hidden files match only a pattern that begins with a dot. Editors and rsync leave such
	// files behind.
	if !strings.HasPrefix(filepath.Base(pattern), ".") {
		names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(filepath.Base(name), ".") })
	}
	slices.Sort(names)
	return names, err
}

// candidate is a file that may hold rows: one that the paths match, or one
// beside it that has a related name.
type candidate struct {
	match
	fileStat
	relation
	matched bool
	track   *track     // track is the track that a scan found for the file.
	newer   *candidate // newer is the next file of the family that has a track.
	older   *candidate // older is the previous file. A copy's time can make it seem newer than its original.
}

func (c *candidate) hasCompressedName() bool { return trimCompressedSuffix(c.path) != c.path }

// list returns the candidates: what the paths match, in order, and then the others.
func (r *reader) list(strict bool) ([]*candidate, error) {
	matches, err := r.source.match(strict)
	if err != nil {
		return nil, err
	}
	origins := r.origins(matches)
	candidates := make([]*candidate, len(matches))
	matched := make(map[string]*candidate, len(matches))
	seen := make(map[fileID]bool, len(matches))
	for i, m := range matches {
		c := &candidate{match: m, fileStat: fileStatOf(m.info), relation: relate(m.path, origins), matched: true}
		if m.isStream() || c.kind == relatedName && !isBackup(c.path, c.origin) {
			c.relation = relation{origin: c.path}
		}
		candidates[i] = c
		matched[c.path] = c
		seen[c.fileID] = true
	}
	folders := map[string]bool{}
	for origin := range origins {
		folder, _ := filepath.Split(origin)
		folders[folder] = true
	}
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		for _, name := range r.source.namesIn(folder) {
			path := folder + name
			if matched[path] != nil {
				continue
			}
			relation := relate(path, origins)
			if relation.kind == liveName || relation.kind == relatedName && !r.source.config.Follow {
				continue
			}
			m, err := r.source.statFile(path, "")
			if err != nil || m.isStream() || seen[fileStatOf(m.info).fileID] {
				continue
			}
			if origin := matched[relation.origin]; origin != nil { // Show the name as the user would write it.
				m.name = strings.TrimSuffix(origin.name, filepath.Base(origin.name)) + name
			}
			c := &candidate{match: m, fileStat: fileStatOf(m.info), relation: relation}
			candidates = append(candidates, c)
			seen[c.fileID] = true
		}
	}
	for _, c := range candidates {
		if origin := matched[c.origin]; origin != nil && c.label != "" { // For example, app-2.log.1 shows that app-2.log is not a rotation.
			origin.relation = relation{origin: origin.path}
		}
	}
	if len(folders) > 1 {
		relateAcrossFolders(candidates, origins)
	}
	return candidates, nil
}

// relateAcrossFolders assigns a rotation with no origin beside it, such as old/app.log.1, to the origin of that
// name in another folder, if there is only one.
func relateAcrossFolders(candidates []*candidate, origins map[string]bool) {
	names := make(map[string]bool, len(origins))
	paths := make(map[string]string, len(origins)) // paths is keyed by file name. A path is empty if several origins have that name.
	for origin := range origins {
		name := filepath.Base(origin)
		if names[name] {
			origin = ""
		}
		names[name] = true
		paths[name] = origin
	}
	for _, c := range candidates {
		found := relate(filepath.Base(c.path), names)
		found.origin = paths[found.origin]
		hasOriginBeside := relate(filepath.Base(c.origin), names).kind != rotatedName
		if found.kind == rotatedName && found.origin != "" && !hasOriginBeside && !c.isStream() {
			c.relation = found
		}
	}
}

// origins returns the paths whose rotations are candidates. A writer's own file may be missing for a while, so
// the result includes more than the matches.
func (r *reader) origins(matches []match) map[string]bool {
	origins := make(map[string]bool, len(matches))
	for _, m := range matches {
		if !m.isStream() {
			origins[m.path] = true
		}
	}
	for _, t := range r.tracks {
		if !t.isStream() {
			origins[t.origin()] = true
		}
	}
	for _, path := range r.sources {
		if filepath.IsAbs(path) && !isGlob(path) {
			origins[path] = true
		}
	}
	// app.log* implies app.log, but old/app.log* only names the rotations of an app.log elsewhere.
	var implied []string
	for _, pattern := range r.sources {
		path := strings.TrimSuffix(pattern, "*")
		if !origins[path] && filepath.IsAbs(path) && !isGlob(path) && len(filepath.Ext(path)) > 1 && !hasName(origins, filepath.Base(path)) {
			implied = append(implied, path)
		}
	}
	for _, path := range implied {
		origins[path] = true
	}
	return origins
}

func hasName(paths map[string]bool, name string) bool {
	for path := range paths {
		if filepath.Base(path) == name {
			return true
		}
	}
	return false
}

func (s *Source) namesIn(folder string) []string {
	s.access()
	f, err := os.Open(folder)
	if err != nil {
		return nil // A folder that is gone or not readable shows no rotations.
	}
	defer closeFile(f)
	names, _ := f.Readdirnames(-1) // The second listing shows what this one missed.
	slices.Sort(names)
	return names
}
