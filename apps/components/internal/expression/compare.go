package expression

import (
	"bytes"
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"
)

// equal compares by value: 2 is 2.0, and bytes are the text that they hold.
func (m *Machine) equal(a, b any, depth int) bool {
	m.visit(depth)
	switch x := a.(type) {
	case nil:
		return isNil(b)
	case bool:
		return a == b
	case []any:
		y, isList := b.([]any)
		if !isList || len(x) != len(y) {
			return x == nil && b == nil
		}
		for i := range x {
			if !m.equal(x[i], y[i], depth+1) {
				return false
			}
		}
		return true
	case map[string]any, *table:
		return isMap(b) && size(a) == size(b) && m.equalMaps(a, b, depth)
	case *time.Location:
		y, isZone := b.(*time.Location)
		return isZone && x.String() == y.String()
	}
	order, ordered := m.compare(a, b)
	return ordered && order == 0
}

func (m *Machine) equalMaps(a, b any, depth int) bool {
	for _, e := range m.entries(a) {
		other, found := m.find(b, e.key)
		if !found || !m.equal(e.value, other, depth+1) {
			return false
		}
	}
	return true
}

// compare orders two numbers, texts, times or durations. NaN has no order.
func (m *Machine) compare(a, b any) (order int, ordered bool) {
	switch x := a.(type) {
	case string:
		if y, ok := b.(string); ok {
			m.chargeReading(min(len(x), len(y)))
			return strings.Compare(x, y), true
		}
	case []byte:
		if y, ok := b.([]byte); ok {
			m.chargeReading(min(len(x), len(y)))
			return bytes.Compare(x, y), true
		}
	case time.Time:
		y, ok := b.(time.Time)
		return x.Compare(y), ok
	case time.Duration:
		y, ok := b.(time.Duration)
		return cmp.Compare(x, y), ok
	}
	if isNumber(a) && isNumber(b) && !isNaN(a) && !isNaN(b) {
		m.chargeReading(textSize(a) + textSize(b))
		return compareNumbers(a, b), true
	}
	if isText(a) && isText(b) {
		return strings.Compare(m.raw(a), m.raw(b)), true
	}
	return 0, false
}

// order is compare for sorting, where every value needs a place.
func (m *Machine) order(a, b any) int {
	m.chargeSteps(1)
	order, ordered := m.compare(a, b)
	if isNaN(a) || isNaN(b) {
		failf("NaN has no order")
	}
	if !ordered {
		failf("cannot order %s and %s", typeName(a), typeName(b))
	}
	return order
}

// A comparison is a use of ==, <, in or the like. The text "404" is not 404, and "9" is
// more than "10", so a column that is left without a type would give wrong results and
// no error. A comparison fails where a text spells the kind of value that it is compared with.
type comparison struct {
	operator string
	// left and right name the operands that are fields.
	left, right string
	// untyped says that neither operand is computed, so nobody has chosen to order them as text.
	untyped bool
}

func comparisonAt(n *ast.BinaryNode) comparison {
	_, leftIsLiteral := literal(n.Left)
	_, rightIsLiteral := literal(n.Right)
	leftIsInput, rightIsInput := isInput(n.Left), isInput(n.Right)
	return comparison{
		operator: n.Operator, left: fieldName(n.Left), right: fieldName(n.Right),
		untyped: leftIsInput && (rightIsInput || rightIsLiteral) || leftIsLiteral && rightIsInput,
	}
}

func fieldName(tree ast.Node) string {
	if id, ok := tree.(*ast.IdentifierNode); ok && isVariable(id.Value) {
		return id.Value[1:]
	}
	return ""
}

// isInput reports whether a tree only picks a field, a loop's item, or a part of one.
func isInput(tree ast.Node) bool {
	switch n := tree.(type) {
	case *ast.ChainNode:
		return isInput(n.Node)
	case *ast.MemberNode:
		return isInput(n.Node)
	case *ast.PointerNode:
		return true
	}
	return fieldName(tree) != ""
}

func (c comparison) holds(m *Machine, a, b any) bool {
	switch c.operator {
	case "in":
		return c.in(m, a, b)
	case "==", "!=":
		c.checkKinds(m, a, b)
		return m.equal(a, b, 0) == (c.operator == "==")
	}
	order, ordered := m.compare(a, b)
	if !ordered {
		if isNumber(a) && isNumber(b) { // One of them is NaN.
			return false
		}
		c.checkKinds(m, a, b)
		failOperands(a, c.operator, b)
	}
	if c.untyped && isText(a) {
		c.checkOrder(m.raw(a), m.raw(b), order)
	}
	switch c.operator {
	case "<":
		return order < 0
	case "<=":
		return order <= 0
	case ">":
		return order > 0
	}
	return order >= 0
}

func (c comparison) in(m *Machine, item, within any) bool {
	if within == nil {
		return false
	}
	if isMap(within) {
		_, found := m.lookUp(within, item)
		return found
	}
	list, isList := within.([]any)
	if _, isBytes := within.([]byte); isBytes && isNumber(item) {
		list = m.list(within)
	} else if !isList {
		failOperands(item, "in", within)
	}
	for _, other := range list {
		if m.equal(item, other, 0) {
			return true
		}
	}
	for _, other := range list {
		c.checkKinds(m, item, other)
	}
	return false
}

// inRange is item in from..to, with no list built.
func (c comparison) inRange(m *Machine, item, from, to any) bool {
	for _, end := range []any{from, to} {
		if !isWhole(end) {
			failf("a range needs whole numbers, not %s", typeName(end))
		}
	}
	c.checkKinds(m, item, from)
	return isWhole(item) && compareNumbers(from, item) <= 0 && compareNumbers(item, to) <= 0
}

// checkKinds fails if two values of different kinds were probably meant to be of one.
func (c comparison) checkKinds(m *Machine, a, b any) {
	textField, otherField := c.left, c.right
	if isText(b) || isNumber(a) {
		a, b, textField, otherField = b, a, otherField, textField
	}
	if _, isDuration := a.(time.Duration); isDuration && isNumber(b) {
		failf(`a duration is compared with a number: use duration("1s"), or a method such as Seconds()`)
	}
	if !isText(a) || isText(b) {
		return
	}
	text := m.raw(a)
	switch kind := spelledKind(text, b); {
	case kind == "":
	case textField != "":
		failUntyped(textField, text, kind)
	case otherField != "" && c.operator != "in":
		failf("field %q is %s, and is compared with the text %.60q", otherField, kind, text)
	default:
		failf("the text %.60q is compared with %s: convert one of them", text, kind)
	}
}

func failUntyped(field, text, kind string) {
	failf(`field %q is text, and %.60q is compared with %s: give it a type in the parser's "types"`, field, text, kind)
}

// checkOrder fails if two texts spell numbers that are in the opposite order.
func (c comparison) checkOrder(a, b string, order int) {
	x, xSpelled := spelledNumber(a)
	y, ySpelled := spelledNumber(b)
	if !xSpelled || !ySpelled || cmp.Compare(x, y)*order >= 0 {
		return
	}
	const kind = "a number written as text"
	if field := cmp.Or(c.left, c.right); field != "" {
		failUntyped(field, a, kind)
	}
	failf("the text %.60q is compared with %s: use float() or string() on both", a, kind)
}

var startsWithDate = regexp.MustCompile(`^\d{4}[-/]\d\d?[-/]\d\d?([Tt ]|$)`)

// spelledKind names the kind of other, if text spells a value of that kind too.
func spelledKind(text string, other any) string {
	switch other := other.(type) {
	case bool:
		if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
			return "a truth value"
		}
	case time.Time:
		if startsWithDate.MatchString(text) {
			return "a time"
		}
	case time.Duration:
		if _, err := time.ParseDuration(text); err == nil {
			return "a duration"
		}
	case time.Month, time.Weekday:
		return "a " + typeName(other)
	}
	if isNumber(other) {
		if _, ok := spelledNumber(text); ok {
			return "a number"
		}
	}
	return ""
}

func spelledNumber(text string) (float64, bool) {
	text = strings.TrimSpace(text)
	if text == "" || !strings.Contains("+-.0123456789", text[:1]) || strings.ContainsAny(text, "xX_") {
		return 0, false // This saves the cost of strconv's error.
	}
	f, err := strconv.ParseFloat(text, 64)
	return f, err == nil && isFinite(f)
}
