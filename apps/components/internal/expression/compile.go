package expression

import (
	"regexp"

	"github.com/expr-lang/expr/ast"
)

// A node is a compiled part of an expression.
type node func(*Machine) any

// A compiler turns a checked tree into nodes. The language has no recursion, so
// each variable and each loop has fixed slots in the machine.
type compiler struct {
	slots int
	// terms counts the nodes so far, which gives the cost of a loop's body.
	terms int
	// names holds the slots of the fields and variables in scope.
	names map[string]int
	// loop is the innermost loop, or nil.
	loop *loop
}

func newCompiler(fields []string) *compiler {
	c := &compiler{names: map[string]int{}}
	for _, field := range fields {
		c.names[variable(field)] = c.newSlot()
	}
	return c
}

func (c *compiler) newSlot() int {
	c.slots++
	return c.slots - 1
}

func constant(value any) node { return func(*Machine) any { return value } }

func slot(i int) node { return func(m *Machine) any { return m.slots[i] } }

func (c *compiler) compile(tree ast.Node) node {
	c.terms++
	if value, ok := literal(tree); ok {
		return constant(value)
	}
	switch n := tree.(type) {
	case *ast.IdentifierNode:
		i, known := c.names[n.Value]
		if !known && n.Value == "$env" {
			failf(`$env takes only a field's name in quotes, as in $env["user-agent"]`)
		} else if !known {
			failf("unknown name %s", n.Value)
		}
		return slot(i)
	case *ast.PointerNode:
		return c.pointer(n.Name)
	case *ast.VariableDeclaratorNode:
		return c.let(n)
	case *ast.UnaryNode:
		return c.unary(n)
	case *ast.BinaryNode:
		return c.binary(n)
	case *ast.ChainNode:
		return c.chain(n.Node)
	case *ast.MemberNode, *ast.SliceNode, *ast.CallNode:
		return c.chain(n)
	case *ast.BuiltinNode:
		return c.builtin(n)
	case *ast.PredicateNode:
		return c.compile(n.Node)
	case *ast.ConditionalNode:
		condition, then, otherwise := c.compile(n.Cond), c.compile(n.Exp1), c.compile(n.Exp2)
		return func(m *Machine) any {
			if truth(condition(m)) {
				return then(m)
			}
			return otherwise(m)
		}
	case *ast.SequenceNode:
		steps := c.compileAll(n.Nodes)
		return func(m *Machine) (last any) {
			for _, step := range steps {
				last = step(m)
			}
			return last
		}
	case *ast.ArrayNode:
		return c.array(n)
	case *ast.MapNode:
		return c.object(n)
	}
	failf("%s is not supported", tree)
	return nil
}

func literal(tree ast.Node) (value any, ok bool) {
	switch n := tree.(type) {
	case *ast.NilNode:
		return nil, true
	case *ast.BoolNode:
		return n.Value, true
	case *ast.IntegerNode:
		return n.Value, true
	case *ast.FloatNode:
		return n.Value, true
	case *ast.StringNode:
		return n.Value, true
	case *ast.BytesNode:
		return n.Value, true
	}
	return nil, false
}

func (c *compiler) compileAll(trees []ast.Node) []node {
	nodes := make([]node, len(trees))
	for i, tree := range trees {
		nodes[i] = c.compile(tree)
	}
	return nodes
}

func (m *Machine) evaluateAll(nodes []node) []any {
	values := make([]any, len(nodes))
	for i, n := range nodes {
		values[i] = n(m)
	}
	return values
}

func (c *compiler) let(n *ast.VariableDeclaratorNode) node {
	value, i := c.compile(n.Value), c.newSlot()
	outer, hides := c.names[n.Name]
	c.names[n.Name] = i
	body := c.compile(n.Expr)
	delete(c.names, n.Name)
	if hides {
		c.names[n.Name] = outer
	}
	return func(m *Machine) any {
		m.slots[i] = value(m)
		return body(m)
	}
}

// array builds a list of literals only once, since values never change.
func (c *compiler) array(n *ast.ArrayNode) node {
	literals := make([]any, 0, len(n.Nodes))
	for _, item := range n.Nodes {
		if value, ok := literal(item); ok {
			literals = append(literals, value)
		}
	}
	if len(literals) == len(n.Nodes) {
		return constant(literals)
	}
	items := c.compileAll(n.Nodes)
	return func(m *Machine) any {
		m.chargeItems(len(items))
		return m.evaluateAll(items)
	}
}

func (c *compiler) object(n *ast.MapNode) node {
	var keys, values []node
	for _, pair := range n.Pairs {
		keys = append(keys, c.compile(pair.(*ast.PairNode).Key))
		values = append(values, c.compile(pair.(*ast.PairNode).Value))
	}
	return func(m *Machine) any {
		m.chargeItems(max(len(keys), smallestMap))
		object := make(map[string]any, len(keys))
		for i, key := range keys {
			name, value := m.text(key(m)), values[i](m)
			if _, taken := object[name]; taken {
				failf("a map has the key %.60q twice", name)
			}
			object[name] = value
		}
		return object
	}
}

func (c *compiler) unary(n *ast.UnaryNode) node {
	operand := c.compile(n.Node)
	switch n.Operator {
	case "-":
		return func(m *Machine) any { return m.negate(operand(m)) }
	case "+":
		return func(m *Machine) any { return number(operand(m)) }
	}
	return func(m *Machine) any { return !truth(operand(m)) }
}

func (c *compiler) binary(n *ast.BinaryNode) node {
	if span, ok := n.Right.(*ast.BinaryNode); ok && n.Operator == "in" && span.Operator == ".." {
		compared, item, from, to := comparisonAt(n), c.compile(n.Left), c.compile(span.Left), c.compile(span.Right)
		return func(m *Machine) any { return compared.inRange(m, item(m), from(m), to(m)) }
	}
	left, right := c.compile(n.Left), c.compile(n.Right)
	switch n.Operator {
	case "and", "&&":
		return logical(left, right, false)
	case "or", "||":
		return logical(left, right, true)
	case "??":
		return func(m *Machine) any {
			if value := left(m); !isNil(value) {
				return value
			}
			return right(m)
		}
	case "==", "!=", "<", "<=", ">", ">=", "in":
		compared := comparisonAt(n)
		return func(m *Machine) any { return compared.holds(m, left(m), right(m)) }
	}
	if source, ok := n.Right.(*ast.StringNode); ok && n.Operator == "matches" {
		pattern := must(regexp.Compile(source.Value))
		return func(m *Machine) any { return m.matches(left(m), pattern, len(source.Value)) }
	}
	operate := operators[n.Operator]
	if operate == nil {
		failf("the operator %s is not supported", n.Operator)
	}
	return func(m *Machine) any { return operate(m, left(m), right(m)) }
}

// logical evaluates right unless left is decisive. As in SQL, true && nil is nil.
func logical(left, right node, decisive bool) node {
	return func(m *Machine) any {
		if truth(left(m)) == decisive {
			return decisive
		}
		if value := right(m); value != nil {
			return truth(value)
		}
		return nil
	}
}

// skipped is what the rest of a chain gives after ?. has met nil.
type skipped struct{}

// chain compiles a row of members, slices and method calls, such as a?.b[1:].
func (c *compiler) chain(tree ast.Node) node {
	last := c.link(tree)
	return func(m *Machine) any {
		if value := last(m); value != (skipped{}) {
			return value
		}
		return nil
	}
}

func (c *compiler) link(tree ast.Node) node {
	c.terms++
	var base ast.Node
	var optional bool
	var apply func(m *Machine, from any) any
	switch n := tree.(type) {
	case *ast.MemberNode:
		key := c.compile(n.Property)
		base, optional = n.Node, n.Optional
		apply = func(m *Machine, from any) any { return m.member(from, key(m)) }
	case *ast.SliceNode:
		start, end := c.compileOr(n.From, 0), c.compileOr(n.To, maxInt)
		base, optional = n.Node, n.Optional
		apply = func(m *Machine, from any) any { return m.slice(from, whole(start(m)), whole(end(m))) }
	case *ast.CallNode:
		method, ok := n.Callee.(*ast.MemberNode)
		if !ok {
			failf("%s is not a function", n.Callee)
		}
		name, args := c.compile(method.Property), c.compileAll(n.Arguments)
		base, optional = method.Node, method.Optional
		apply = func(m *Machine, from any) any { return m.callMethod(from, m.text(name(m)), m.evaluateAll(args)) }
	default:
		return c.compile(tree)
	}
	previous := c.link(base)
	return func(m *Machine) any {
		from := previous(m)
		if from == (skipped{}) || optional && isNil(from) {
			return skipped{}
		}
		return apply(m, from)
	}
}

// compileOr compiles a part that may be left out.
func (c *compiler) compileOr(tree ast.Node, otherwise any) node {
	if tree == nil {
		return constant(otherwise)
	}
	return c.compile(tree)
}

func (c *compiler) builtin(n *ast.BuiltinNode) node {
	if run := loops[n.Name]; run != nil {
		return c.compileLoop(n, run)
	}
	f, known := functions[n.Name]
	if !known {
		failf("the function %s is not supported", n.Name)
	}
	if len(n.Arguments) < f.least || len(n.Arguments) > f.most {
		failf("invalid number of arguments for %s: %d", n.Name, len(n.Arguments))
	}
	args := c.compileAll(n.Arguments)
	return func(m *Machine) any {
		values := m.evaluateAll(args)
		m.function = n.Name
		result := f.call(m, values)
		m.function = ""
		return result
	}
}
