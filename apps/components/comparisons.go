package components

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"
)

// A comparison describes a comparison of fields and constants in an expression. For the library, the text "404"
// is not equal to 404, and "9" is greater than "10". So without this check, a column with no type would give
// wrong results and no error.
type comparison struct {
	left, right operand
	ordered     bool
}

// An operand is a field, or else a constant.
type operand struct {
	field, variable string
	constant        any
}

// comparisonsAt returns the comparisons that a node makes.
func comparisonsAt(node ast.Node, declared []string) (found []comparison) {
	binary, ok := node.(*ast.BinaryNode)
	if !ok {
		return nil
	}
	ordered := slices.Contains([]string{"<", "<=", ">", ">="}, binary.Operator)
	if !ordered && !slices.Contains([]string{"==", "!=", "in"}, binary.Operator) {
		return nil
	}
	others := []ast.Node{binary.Right}
	if list, ok := binary.Right.(*ast.ArrayNode); ok && binary.Operator == "in" {
		others = list.Nodes
	} else if span, ok := binary.Right.(*ast.BinaryNode); ok && span.Operator == ".." {
		others = []ast.Node{span.Left}
	}
	left := operandAt(binary.Left, declared)
	for _, other := range others {
		if right := operandAt(other, declared); left != nil && right != nil && left.field+right.field != "" {
			found = append(found, comparison{*left, *right, ordered})
		}
	}
	return found
}

func operandAt(node ast.Node, declared []string) *operand {
	switch n := node.(type) {
	case *ast.IntegerNode:
		return &operand{constant: n.Value}
	case *ast.FloatNode:
		return &operand{constant: n.Value}
	case *ast.BoolNode:
		return &operand{constant: n.Value}
	case *ast.StringNode:
		return &operand{constant: n.Value}
	case *ast.UnaryNode:
		if o := operandAt(n.Node, declared); o != nil && o.field == "" { // Only the constant's type matters.
			return o
		}
	}
	if field := fieldAt(node, declared); field != "" {
		return &operand{field: field, variable: variable(field)}
	}
	return nil
}

func (o operand) in(env map[string]any) any {
	if o.field == "" {
		return o.constant
	}
	return env[o.variable]
}

func (c comparison) check(env map[string]any) error {
	a, b := c.left, c.right
	x, y := a.in(env), b.in(env)
	if _, isText := x.(string); !isText {
		a, b, x, y = b, a, y, x
	}
	text, isText := x.(string)
	if !isText {
		return nil
	}
	switch kind := c.mistaken(text, y); {
	case kind == "":
		return nil
	case a.field == "" && kind != numberInText:
		return fmt.Errorf("field %q is %s, and is compared with the text %.60q", b.field, kind, text)
	default:
		return fmt.Errorf(`field %q is text, and %.60q is compared with %s: give it a type in the parser's "types"`, cmp.Or(a.field, b.field), text, kind)
	}
}

const numberInText = "a number written as text"

// mistaken returns the kind of other, if text looks like a value of that kind. Otherwise it returns "".
func (c comparison) mistaken(text string, other any) string {
	switch other := other.(type) {
	case int, float64, bigInt:
		if _, ok := textAsNumber(text); ok {
			return "a number"
		}
	case bool:
		if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
			return "a boolean"
		}
	case time.Time:
		if _, ok := parseISO(text, time.UTC); ok {
			return "a time"
		}
	case string:
		if c.ordered && misordered(text, other) {
			return numberInText
		}
	}
	return ""
}

// misordered reports whether two texts are numbers whose numeric order is the opposite of their text order.
func misordered(a, b string) bool {
	x, xIsNumber := textAsNumber(a)
	y, yIsNumber := textAsNumber(b)
	return xIsNumber && yIsNumber && cmp.Compare(x, y)*strings.Compare(a, b) < 0
}
