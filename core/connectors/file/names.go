package file

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// nameKind says how a file's name relates to its origin: the path at which
// the writer creates its files. The examples are for the origin app.log.
type nameKind int

const (
	liveName    nameKind = iota // This is the origin itself.
	relatedName                 // app.log.tmp or app.log.old may hold known text, but is not a new rotation.
	rotatedName                 // Examples are app.log.1, app.1.log, app.log-20240501.gz and app-2024-05-01.log.
	unsureName                  // app-2.log or app.log.1.old is either a rotation or another writer's file.
)

// backupSuffixes are the related names that a glob may match. Any other file
// that it matches is an origin of its own.
var backupSuffixes = []string{".tmp", ".old", ".bak", ".backup", ".orig", "~"}

// relation is what a name says about a file.
type relation struct {
	origin string
	kind   nameKind
	label  string // label is the rotation's number or date.
}

// relate finds the origin of path among the known origins. It takes the shortest one, so app.log.1.gz belongs
// to app.log and not to app.log.1.
func relate(path string, known map[string]bool) relation {
	name := trimCompressedSuffix(path)
	extension := filepath.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	found := relation{origin: path}
	for i := strings.LastIndexByte(name, filepath.Separator) + 2; i < len(name); i++ {
		if !strings.ContainsRune("._-~", rune(name[i])) {
			continue
		}
		if isLabel(name[i+1:]) && known[name[:i]] {
			return relation{name[:i], rotatedName, name[i+1:]}
		}
		if i < len(stem) && isLabel(stem[i+1:]) && known[name[:i]+extension] {
			found = relation{name[:i] + extension, unsureName, stem[i+1:]}
			if name[i] == '.' || isDate(found.label) {
				found.kind = rotatedName
			}
			return found
		}
		if i < len(stem) && isLabel(stem[i+1:]) && known[name[:i]] {
			return relation{name[:i], unsureName, stem[i+1:]}
		}
		if known[name[:i]] {
			found = relation{origin: name[:i], kind: relatedName}
		}
	}
	if name != path && known[name] && (found.kind == liveName || !isBackup(name, found.origin)) {
		return relation{origin: name, kind: rotatedName}
	}
	return found
}

func isBackup(path, origin string) bool {
	return slices.Contains(backupSuffixes, strings.TrimPrefix(trimCompressedSuffix(path), origin))
}

func isLabel(s string) bool {
	return beginsWithDigit(s) && strings.Trim(s, "0123456789._:TZ-") == ""
}

// isDate distinguishes a date, which has at least a year and a month, from a counter.
func isDate(label string) bool { return len(label) >= len("202405") }

// sortOldestFirst orders the files of one origin in the order in which they were written. Names matter more
// than times, because compressing a file may give it a new time.
func sortOldestFirst(files []*candidate) {
	if len(files) < 2 {
		return
	}
	// Most programs give the oldest rotation the highest number, but some count upwards.
	var lowest, highest *candidate
	for _, c := range files {
		if c.label == "" || isDate(c.label) {
			continue
		}
		if lowest == nil || compareLabels(c.label, lowest.label) < 0 {
			lowest = c
		}
		if highest == nil || compareLabels(c.label, highest.label) > 0 {
			highest = c
		}
	}
	countsUp := lowest != nil && highest.Modified > lowest.Modified && (!highest.hasCompressedName() || lowest.hasCompressedName())
	rank := func(c *candidate) int {
		switch {
		case c.kind == liveName:
			return 3
		case c.label == "":
			return 2
		case isDate(c.label):
			return 1
		}
		return 0
	}
	slices.SortStableFunc(files, func(a, b *candidate) int {
		byLabel := compareLabels(a.label, b.label)
		if !isDate(a.label) && !countsUp {
			byLabel = -byLabel
		}
		return cmp.Or(rank(a)-rank(b), byLabel, cmp.Compare(a.Modified, b.Modified))
	})
}

// compareLabels compares number by number, so that 05-01.9 is before 05-01.10.
func compareLabels(a, b string) int {
	isSeparator := func(r rune) bool { return r < '0' || r > '9' }
	return slices.CompareFunc(strings.FieldsFunc(a, isSeparator), strings.FieldsFunc(b, isSeparator), func(a, b string) int {
		return cmp.Or(len(a)-len(b), strings.Compare(a, b))
	})
}
