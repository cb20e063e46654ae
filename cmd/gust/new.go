package main

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"

	"github.com/spf13/cobra"
	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

const gustModule = "github.com/gust-stream/gust"

// starter holds the files of a new project. They are a package of this module, so they are linted and tested.
//
//go:embed starter/*.go
var starter embed.FS

// projectName matches a name that is valid for a module, a binary and a topology.
var projectName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]*$`)

func newCommand() *cobra.Command {
	var checkout string
	cmd := &cobra.Command{
		Use:   "new FOLDER",
		Short: "Write a small Go topology, with a test, to start your own from",
		Long: `Write a small Go topology, with a test, to start your own from.

FOLDER must be new or empty. Its name becomes that of the module and the topology.
docs/tutorial.md goes on from there.`,
		Example: `  gust new words
  gust new words --checkout ~/src/gust`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := writeProject(args[0], checkout); err != nil {
				return err
			}
			cmd.PrintErrln("Next, in that folder: go mod tidy && go test && go run .")
			return report(args[0], "written")
		},
	}
	cmd.Flags().StringVar(&checkout, "checkout", ownCheckout(), "the `folder` with Gust's source, which the new module imports")
	return cmd
}

// ownCheckout returns the folder that this binary was built in, or "" if the build has hidden it.
func ownCheckout() string {
	if _, file, _, _ := runtime.Caller(0); filepath.IsAbs(file) {
		return filepath.Join(file, "..", "..", "..")
	}
	return ""
}

func writeProject(dir, checkout string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	name := filepath.Base(dir)
	if !projectName.MatchString(name) || module.CheckImportPath(name) != nil {
		return fmt.Errorf("%q cannot name a module and a topology: use a letter, and then letters, digits, - and _", name)
	}
	if present, _ := os.ReadDir(dir); len(present) > 0 {
		return fmt.Errorf("%s is not empty", dir)
	}
	mod, err := goMod(name, checkout)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	files, err := starter.ReadDir("starter")
	for _, file := range files {
		text, readErr := starter.ReadFile("starter/" + file.Name())
		text = bytes.ReplaceAll(text, []byte("starter"), []byte(name))
		err = errors.Join(err, readErr, os.WriteFile(filepath.Join(dir, file.Name()), text, 0o666))
	}
	return errors.Join(err, os.WriteFile(filepath.Join(dir, "go.mod"), mod, 0o666))
}

// goMod points at a checkout, since Gust's module is not published.
func goMod(name, checkout string) ([]byte, error) {
	if checkout == "" {
		return nil, errors.New("a Go topology needs Gust's source: name its folder with --checkout")
	}
	checkout, err := filepath.Abs(checkout)
	if err != nil {
		return nil, err
	}
	text, _ := os.ReadFile(filepath.Join(checkout, "go.mod"))
	gust, err := modfile.ParseLax("go.mod", text, nil)
	if err != nil || modfile.ModulePath(text) != gustModule || gust.Go == nil {
		return nil, fmt.Errorf("%s is not Gust's source: name the folder of its go.mod with --checkout", checkout)
	}
	return fmt.Appendf(nil, "module example.com/%s\n\ngo %s\n\nrequire %s v0.0.0\n\nreplace %[3]s => %s\n",
		name, gust.Go.Version, gustModule, modfile.AutoQuote(checkout)), nil
}
