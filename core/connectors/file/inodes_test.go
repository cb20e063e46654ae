package file

import (
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"syscall"
)

// inodes is the model of how a file system numbers its files. A real one gives
// a free inode to whichever process asks first, so no test could repeat itself.
type inodes struct {
	choose  func(free int) int // This picks the index of a free inode. Any other index takes a new inode.
	virtual map[fileID]uint64  // This is keyed by the real id.
	deleted []uint64           // These are sorted. Each is free unless its file is still open.
	last    uint64
}

// newInodes reuses the lowest free inode as ext4 does, or any free one, or none.
func newInodes(seed uint64) *inodes {
	random := rand.New(rand.NewPCG(seed, 14))
	anyOrNew := func(free int) int { return random.IntN(free + 1) }
	return &inodes{choose: pick(random, lowestInode, lowestInode, anyOrNew, newInode), virtual: map[fileID]uint64{}}
}

func lowestInode(int) int   { return 0 }
func newInode(free int) int { return free }

// replace puts the virtual inode into the result of a Stat.
func (n *inodes) replace(info os.FileInfo) {
	info.Sys().(*syscall.Stat_t).Ino = n.virtual[fileStatOf(info).fileID]
}

// create makes an empty file, and returns its inode.
func (n *inodes) create(path string) uint64 {
	open := n.open()
	free := slices.DeleteFunc(slices.Clone(n.deleted), func(inode uint64) bool { return open[inode] })
	n.last++
	inode := n.last
	if i := n.choose(len(free)); i < len(free) {
		inode = free[i]
	}
	n.deleted = slices.DeleteFunc(n.deleted, func(other uint64) bool { return other == inode })
	n.virtual[idOf(put(path, ""))] = inode
	return inode
}

func (n *inodes) remove(path string) {
	n.deleted = append(n.deleted, n.virtual[idOf(path)])
	slices.Sort(n.deleted)
	check(os.Remove(path))
}

// open returns the inodes of the files that this process has open.
func (n *inodes) open() map[uint64]bool {
	folder := must(os.Open("/dev/fd"))
	defer closeFile(folder)
	open := map[uint64]bool{}
	for _, name := range must(folder.Readdirnames(-1)) {
		var system syscall.Stat_t
		if syscall.Fstat(must(strconv.Atoi(name)), &system) == nil {
			open[n.virtual[fileID{uint64(system.Dev), system.Ino}]] = true //nolint:unconvert // its type differs between systems
		}
	}
	return open
}

func idOf(path string) fileID { return fileStatOf(must(os.Stat(path))).fileID }
