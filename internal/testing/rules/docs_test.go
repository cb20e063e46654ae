package rules

import (
	"go/ast"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A rename easily leaves the old name in a comment, and a reader then searches for code that does not exist.
func TestAFunctionsCommentStartsWithItsOwnName(t *testing.T) {
	t.Parallel()
	for name, text := range texts(t, ".go") {
		for _, f := range misnamed(parse(t, name, text)) {
			t.Errorf("%s: the comment of %s starts with another name", positions.Position(f.Pos()), f.Name)
		}
	}
}

func TestMisnamedCommentsAreFound(t *testing.T) {
	file := parse(t, "", "package p\n// old runs.\nfunc renamed() {}\n// kept runs.\nfunc kept() {}\n// A sentence may come first.\nfunc free() {}")
	if found := misnamed(file); len(found) != 1 || found[0].Name.Name != "renamed" {
		t.Errorf("found %v, want only the function renamed", found)
	}
}

// leadingName matches a comment that starts with an unexported name. Any other sentence starts with a capital letter.
var leadingName = regexp.MustCompile(`^[a-z]\w*\b`)

func misnamed(file *ast.File) (found []*ast.FuncDecl) {
	for _, declaration := range file.Decls {
		f, ok := declaration.(*ast.FuncDecl)
		if !ok || strings.HasPrefix(f.Name.Name, "Test") {
			continue
		}
		if name := leadingName.FindString(f.Doc.Text()); name != "" && name != f.Name.Name {
			found = append(found, f)
		}
	}
	return found
}

func TestTasksDocCommentListsEveryMethod(t *testing.T) {
	t.Parallel()
	source := texts(t, ".go")
	method := regexp.MustCompile(`(?m)^func \(\w+ \*Task\) ([A-Z]\w*)`)
	overview, _, _ := strings.Cut(source["core/task.go"], "type Task struct")
	var methods []string
	for name, text := range source {
		if strings.HasPrefix(name, "core/") && strings.Count(name, "/") == 1 {
			for _, match := range method.FindAllStringSubmatch(text, -1) {
				methods = append(methods, match[1])
			}
		}
	}
	if !slices.Contains(methods, "Hold") {
		t.Fatalf("the methods of core.Task were not found: got %q", methods)
	}
	for _, name := range methods {
		if !strings.Contains(overview, "[Task."+name+"]") {
			t.Errorf("add %s to a group in the doc comment of core.Task", name)
		}
	}
}
