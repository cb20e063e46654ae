package process

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A Command is what to start.
type Command struct {
	Args []string
	Dir  string
	Env  map[string]string // Env adds to this process's environment, and overrides it.
	// Scratch, if set, is an existing folder that becomes [Process.Dir].
	Scratch string
}

// build returns the command to run. It looks the program up in the child's PATH; exec would use ours.
func (c Command) build() (*exec.Cmd, error) {
	if len(c.Args) == 0 || c.Args[0] == "" {
		return nil, errors.New("the command is empty")
	}
	dir, err := filepath.Abs(c.Dir)
	if err == nil {
		_, err = os.Stat(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("the working directory: %w", err)
	}
	cmd := &exec.Cmd{Args: c.Args, Dir: dir}
	cmd.Env = cmd.Environ()
	for name, value := range c.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.Path, err = c.find(dir)
	return cmd, err
}

func (c Command) find(dir string) (string, error) {
	within := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	name := c.Args[0]
	if strings.Contains(name, "/") {
		return within(name), nil
	}
	path, set := c.Env["PATH"]
	if !set {
		path = os.Getenv("PATH")
	}
	for _, folder := range filepath.SplitList(path) {
		if found, err := exec.LookPath(within(filepath.Join(folder, name))); err == nil {
			return found, nil
		}
	}
	return "", fmt.Errorf("the program %q is not installed: it is in no folder of PATH=%s", name, path)
}

// explain names a script's missing interpreter, which the system reports as if
// the script itself were missing.
func explain(err error, path string) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	script, openErr := os.Open(path)
	if openErr != nil {
		return fmt.Errorf("the program %q does not exist", path)
	}
	defer func() { _ = script.Close() }()
	line, _ := bufio.NewReader(script).ReadSlice('\n')
	if interpreter, found := strings.CutPrefix(string(line), "#!"); found {
		return fmt.Errorf("the interpreter %q, named on the first line of %s, is not installed", strings.Trim(interpreter, " \n"), path)
	}
	return err
}
