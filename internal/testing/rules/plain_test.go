package rules

import (
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestNoConditionHidesAStep(t *testing.T) {
	t.Parallel()
	for name, text := range texts(t, ".go") {
		for _, step := range hiddenSteps(parse(t, name, text)) {
			t.Errorf("%s: give this step its own line, since the condition does not test its result", positions.Position(step))
		}
	}
}

func TestHiddenStepsAreFound(t *testing.T) {
	for code, want := range map[string]int{
		"if err := f(); err != nil {}":           0,
		"if s.x, err = f(); err != nil {}":       0,
		"switch n := f(); { case n > 0: }":       0,
		"if opening.Done(); ready {}":            1,
		"if n++; n > 3 {}":                       1,
		"if all = append(all, x); all != nil {}": 1,
		"if n := f(); other {}":                  1,
		"switch f(); n {}":                       1,
	} {
		if got := len(hiddenSteps(parse(t, "", "package p; func _() {"+code+"}"))); got != want {
			t.Errorf("%s has %d hidden steps, want %d", code, got, want)
		}
	}
}

// hiddenSteps finds each statement that opens an if or a switch, and does more than name what is tested.
func hiddenSteps(file *ast.File) (found []token.Pos) {
	ast.Inspect(file, func(n ast.Node) bool {
		var init ast.Stmt
		var tests []ast.Expr
		switch s := n.(type) {
		case *ast.IfStmt:
			init, tests = s.Init, []ast.Expr{s.Cond}
		case *ast.SwitchStmt:
			init = s.Init
			if s.Tag != nil {
				tests = append(tests, s.Tag)
			}
			for _, clause := range s.Body.List {
				tests = append(tests, clause.(*ast.CaseClause).List...)
			}
		}
		if init != nil && !namesWhatIsTested(init, identifiers(tests)) {
			found = append(found, init.Pos())
		}
		return true
	})
	return found
}

func namesWhatIsTested(init ast.Stmt, tested []string) bool {
	assign, ok := init.(*ast.AssignStmt)
	if !ok {
		return false
	}
	if assign.Tok == token.DEFINE {
		return slices.ContainsFunc(identifiers(assign.Lhs), func(name string) bool { return slices.Contains(tested, name) })
	}
	// Go's usual "if x, err = f(); err != nil" is one step with its check.
	last, ok := assign.Lhs[len(assign.Lhs)-1].(*ast.Ident)
	return ok && len(assign.Rhs) == 1 && (last.Name == "err" || last.Name == "ok") && slices.Contains(tested, last.Name)
}

func identifiers(expressions []ast.Expr) (names []string) {
	for _, e := range expressions {
		for n := range ast.Preorder(e) {
			if id, ok := n.(*ast.Ident); ok {
				names = append(names, id.Name)
			}
		}
	}
	return names
}

// usualWords has, for each word that the field does not use, the word that it does use.
var usualWords = map[string]string{
	"mend": "fix", "mends": "fixes", "mended": "fixed", "mending": "fixing",
	"conceal": "redact", "conceals": "redacts", "concealed": "redacted",
	"bury": "dead-letter", "buries": "dead-letters", "buried": "dead-lettered",
	"pass over": "skip", "passes over": "skips", "passed over": "skipped",
	"heats":   "scenarios",
	"figures": "metrics",
}

// releasedNames are exported names and routes that have such a word, and must stay.
var releasedNames = regexp.MustCompile(`[/"=]figures\b|\bfigures\.[A-Z]|[Pp]ackage figures|\bFigures\b|\bConcealed\b`)

func TestTheFieldsUsualWordsAreUsed(t *testing.T) {
	t.Parallel()
	for name, text := range texts(t, ".go", ".md", ".ts", ".tsx", ".java", ".py") {
		// The generated feed is prose about the world, and this folder names the words on purpose.
		if strings.HasPrefix(name, "internal/feed/") || strings.HasPrefix(name, "internal/testing/rules/") {
			continue
		}
		for i, line := range strings.Split(text, "\n") {
			for _, word := range unusualWords(line) {
				t.Errorf("%s:%d: write %q, not %q", name, i+1, usualWords[word], word)
			}
		}
	}
}

func TestUnusualWordsAreFound(t *testing.T) {
	got := unusualWords("// Mend it, or pass over its figures: var w figures.Worker // amended")
	if want := []string{"mend", "pass over", "figures"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func unusualWords(line string) (found []string) {
	if strings.Contains(line, "igures") || strings.Contains(line, "Concealed") {
		line = releasedNames.ReplaceAllString(line, "")
	}
	previous := ""
	for word := range strings.FieldsFuncSeq(strings.ToLower(line), func(r rune) bool { return r < 'a' || r > 'z' }) {
		if word == "over" {
			word = previous + " over"
		}
		if usualWords[word] != "" {
			found = append(found, word)
		}
		previous = word
	}
	return found
}
