package main

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"path/filepath"
	"regexp"
	"runtime/pprof"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
)

// module is the prefix of Gust's import paths.
const module = "github.com/gust-stream/gust/"

// A codeSet names functions in a CPU profile. Each entry is an import path, PATH.FUNCTION, PATH.TYPE or
// PATH.TYPE.METHOD, and includes every function that is declared inside it.
type codeSet []string

// validate returns an error for each entry that names no function in the source. A profile cannot show that: a
// function that has been renamed has no samples, and neither has one that costs nothing.
func (c codeSet) validate() (err error) {
	for _, entry := range c {
		dir, last := path.Split(entry)
		name, _, _ := strings.Cut(last, ".")
		functions, cause := declaredFunctions(dir + name)
		if !slices.ContainsFunc(functions, codeSet{entry}.includes) {
			err = errors.Join(err, fmt.Errorf("%s names no function: update the benchmark's list", entry), cause)
		}
	}
	return err
}

// declaredFunctions returns the full names of a package's functions and methods.
func declaredFunctions(importPath string) (names []string, err error) {
	pkg, err := build.Import(importPath, "", 0)
	if err != nil {
		return nil, err
	}
	for _, name := range pkg.GoFiles {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(pkg.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		for _, declaration := range file.Decls {
			function, ok := declaration.(*ast.FuncDecl)
			if !ok {
				continue
			}
			owner := importPath
			if function.Recv != nil {
				owner += "." + types.ExprString(function.Recv.List[0].Type)
			}
			names = append(names, owner+"."+function.Name.Name)
		}
	}
	return names, nil
}

// receiverSyntax matches the type arguments and the pointer in a name such as "ledger.(*Ledger[T]).IsOpen".
var receiverSyntax = regexp.MustCompile(`\[.*\]|[(*)]`)

func (c codeSet) includes(function string) bool {
	name := receiverSyntax.ReplaceAllString(function, "") + "."
	return slices.ContainsFunc(c, func(entry string) bool { return strings.HasPrefix(name, entry+".") })
}

// shareOf returns the percentage of samples that are in the set's functions, or in what they call. It is NaN for
// a profile with no samples.
func (c codeSet) shareOf(p *profile.Profile) float64 {
	inSet := func(location *profile.Location) bool {
		return slices.ContainsFunc(location.Line, func(line profile.Line) bool { return c.includes(line.Function.Name) })
	}
	var within, all float64
	for _, sample := range p.Sample {
		all += float64(sample.Value[0])
		if slices.ContainsFunc(sample.Location, inSet) {
			within += float64(sample.Value[0])
		}
	}
	return 100 * within / all
}

// profileCPU profiles the whole process until during returns.
func profileCPU(during func() error) (*profile.Profile, error) {
	var recorded bytes.Buffer
	if err := pprof.StartCPUProfile(&recorded); err != nil {
		return nil, err
	}
	err := during()
	pprof.StopCPUProfile()
	if err != nil {
		return nil, err
	}
	return profile.Parse(&recorded)
}
