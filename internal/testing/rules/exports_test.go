package rules

import (
	"go/ast"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// forAuthors matches the packages that the doc comment of package core lists, and the examples.
var forAuthors = regexp.MustCompile(`^(apps/.*|examples/.*|cmd/launch|drpc|core(/(connectors/.*|coretest|dedupe|flux|join|jvm|lookup|multilang|registry|window|worker))?)$`)

// Other public packages cannot become internal, since programs may import them. So they are frozen.
func TestTheMachineryExportsNothingNew(t *testing.T) {
	t.Parallel()
	list, err := os.ReadFile("testdata/machinery.txt")
	if err != nil {
		t.Fatal(err)
	}
	frozen := map[string][]string{}
	for line := range strings.Lines(string(list)) {
		words := strings.Fields(line)
		frozen[words[0]] = append(frozen[words[0]], words[1:]...)
	}
	exported, docs := map[string][]string{}, map[string]string{}
	for name, text := range texts(t, ".go") {
		dir := path.Dir(name)
		if forAuthors.MatchString(dir) || slices.Contains(strings.Split(dir, "/"), "internal") || strings.HasSuffix(name, "_test.go") {
			continue
		}
		if file := parse(t, name, text); file.Name.Name != "main" && !strings.HasPrefix(dir, "bench/") {
			exported[dir] = append(exported[dir], exportedNames(file)...)
			docs[dir] += file.Doc.Text()
		}
	}
	for dir, names := range exported {
		if !strings.Contains(docs[dir], "Gust's own machinery") {
			t.Errorf("the doc comment of %s must say that it is Gust's own machinery", dir)
		}
		for _, name := range names {
			if !slices.Contains(frozen[dir], name) {
				t.Errorf("%s exports the new name %s: put it in an internal package", dir, name)
			}
		}
	}
	for dir, names := range frozen {
		for _, name := range names {
			if !slices.Contains(exported[dir], name) {
				t.Errorf("%s no longer exports %s", dir, name)
			}
		}
	}
}

// exportedNames returns a file's exported functions, types, constants and variables. A method
// or a field can only be where its type is, so those are left to the reviewer.
func exportedNames(file *ast.File) (names []string) {
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			if d.Recv == nil {
				names = append(names, d.Name.Name)
			}
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				switch s := spec.(type) {
				case *ast.TypeSpec:
					names = append(names, s.Name.Name)
				case *ast.ValueSpec:
					for _, id := range s.Names {
						names = append(names, id.Name)
					}
				}
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !ast.IsExported(name) })
}
