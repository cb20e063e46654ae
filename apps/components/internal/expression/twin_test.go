package expression_test

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/builtin"

	"github.com/gust-stream/gust/apps/components/internal/expression"
	"github.com/gust-stream/gust/core"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var names = []string{"a", "b", "c"}

// evaluate runs an expression with args as the fields a, b and c.
func evaluate(e *expression.Expression, args ...any) (core.Value, error) {
	return new(expression.Machine).Value(e, func(name string) core.Value { return must(core.ValueOf(args[slices.Index(names, name)])) })
}

func jsonOf(v core.Value) string { return string(must(v.MarshalJSON())) }

func integer(digits string) *big.Int {
	n, _ := new(big.Int).SetString(digits, 10)
	return n
}

var noon = time.Date(2024, 2, 29, 12, 0, 0, 0, time.UTC)

// ordinary holds values for which the library's own machine is right, if it gives a result.
var ordinary = []any{
	nil, true, false, 0, 2, -3, 2.0, 2.5, "", "ab", "b a", noon, noon.Add(time.Hour),
	[]any{}, []any{3, 1, 2, 1}, []any{"b", "a"}, []any{true, false}, []any{[]any{"k", 1.5}},
	map[string]any{"ab": 1},
}

// unusual holds the other kinds of value that a tuple can carry.
var unusual = []any{
	math.MaxInt64, math.MinInt64, integer("9223372036854775808"), integer("-" + strings.Repeat("9", 400)),
	1e300, math.NaN(), math.Inf(-1), "日本", "7", []byte("ab"), []byte{0xff}, time.Time{},
	[]any{nil, integer("9223372036854775808"), math.NaN(), []byte("x"), noon}, map[int]any{1: []any{2}},
}

// forms returns a use of every operator and built-in function, with each number of arguments that it takes.
func forms(t *testing.T) []string {
	all := []string{
		"-a", "+a", "!a", "a[b]", "a?.[b]", "a?.ab", "a?.ab ?? b", "a[b:]", "a[:b]", "a[b:c]", "a ? b : c", "a ?: b", "[a, b]", "{k: a, (b): 1}",
		"let x = a; x + x", "a; b", "a in b..c", "a not in b", "a < b < c", `a matches "^a"`, "if a { b } else { c }", "a | map(#index)",
		"a.Year()", "a?.Format(b)", "a.AddDate(b, 0, 1)", "a.Before(b)", "a.Sub(b).Hours()", `a + duration("1h")`, `a - duration("1h")`, `duration("1h") * a`,
		`a.In(timezone("Asia/Tokyo")).Hour()`, `date("2024-02-29") < a`, `date("29.2.24", "2.1.06", "Asia/Tokyo") < a`, "now() > a",
		"reduce(a, #acc + #)", "reduce(a, #acc + #, b)", `sortBy(a, #, "desc")`, `sort(a, "desc")`, "groupBy(a, #)[b]", "map(a, map(b, #))",
	}
	for operator := range strings.FieldsSeq("+ - * / % ** ^ == != < <= > >= && || ?? in .. contains startsWith endsWith matches") {
		all = append(all, "a "+operator+" b")
	}
	for _, f := range builtin.Builtins {
		lists, before := []string{"a", "a, b", "a, b, c"}, len(all)
		if f.Predicate {
			lists = []string{"a", "a, #", "a, # == b"}
		}
		for _, args := range lists {
			if _, err := expression.Compile(f.Name+"("+args+")", names); err == nil {
				all = append(all, f.Name+"("+args+")")
			}
		}
		if len(all) == before && f.Name != "now" {
			t.Errorf("the function %s is missing", f.Name)
		}
	}
	return all
}

var fieldNames = regexp.MustCompile(`\b[abc]\b`)

// eachUse calls try with every choice of values for the fields that a form reads.
func eachUse(form string, values []any, try func(args []any)) {
	last := slices.Max(append(fieldNames.FindAllString(form, -1), "a"))
	var choose func(args []any)
	choose = func(args []any) {
		if len(args) > slices.Index(names, last) {
			try(args)
			return
		}
		choices := values
		if len(args) == 2 {
			choices = []any{nil, 2, "ab"}
		}
		for _, value := range choices {
			choose(append(args, value))
		}
	}
	choose(nil)
}

func TestOrdinaryValuesGiveWhatTheLibraryGives(t *testing.T) {
	compared := 0
	for _, form := range forms(t) {
		ours, theirs := must(expression.Compile(form, names)), must(expr.Compile(form))
		eachUse(form, ordinary, func(args []any) {
			env := map[string]any{}
			for i, arg := range args {
				env[names[i]] = arg
			}
			result, err := expr.Run(theirs, env)
			want, unfit := core.ValueOf(result)
			if err != nil || unfit != nil {
				return
			}
			got, err := evaluate(ours, args...)
			switch {
			case err != nil && refusals.MatchString(form+": "+err.Error()):
			case err != nil:
				t.Errorf("%s with %#v: %v, and the library gives %s", form, args, err, jsonOf(want))
			case jsonOf(got) == jsonOf(want):
				compared++
			case !corrected(form, args, got):
				t.Errorf("%s with %#v gives %s, and the library gives %s", form, args, jsonOf(got), jsonOf(want))
			}
		})
	}
	if compared < 5000 {
		t.Errorf("only %d results were compared", compared)
	}
}

// refusals are where the library makes up a result: it cuts 2.5 to 2, loops over the
// bytes of a text, sorts a number into an empty list, and takes nil for the year 1.
var refusals = regexp.MustCompile(`^(` + strings.Join([]string{
	`.*: (.*want a whole number, not 2.5|a range needs whole numbers).*`,
	`.*: want an array, not (string|map)`,
	`sort\(.*: want an array, not .*`,
	`(first|last)\(a\): .*want an array or a string.*`,
	`(min|max)\(a\): .*want numbers.*`,
	`\+a: want a number.*`,
	`a (&&|\|\|) b: want true or false, not [^n].*`,
	`a (not )?in b: .*string in time.Time`,
	`a\??\..*, not nil`,
	`a / b: division by zero`,
	`a (\*\*|\^) b: the result is .*`,
	`log2.*above 0.*`,
}, "|") + `)$`)

// corrected lists where the library's result is wrong.
func corrected(form string, args []any, got core.Value) bool {
	text, isText := args[0].(string)
	character, _ := got.Any().(string)
	switch form {
	case "a[b]", "a?.[b]", "get(a, b)", "first(a)", "last(a)": // It gives the number of a byte.
		return isText && len(character) == 1 && strings.Contains(text, character)
	case "groupBy(a, #)[b]": // It misses the key 2 when it is given 2.0.
		return args[1] == 2.0 && jsonOf(got) == "[2]"
	case "mean(a)", "mean(a, b)", "median(a)", "median(a, b)": // It gives 0 for no numbers.
		return fmt.Sprint(args[0]) == "[]" && got.IsNull()
	}
	return false
}

// goText matches what Go prints for its own types and run-time errors.
var goText = regexp.MustCompile(`big\.|reflect|interface|(runtime|internal) error|expression\.|%!|&\{|\{(true|false) |0x[0-9a-f]{6}`)

func TestEveryValueGivesAResultOrAPlainError(t *testing.T) {
	values := slices.Concat(unusual, []any{nil, true, 2, "ab", noon, []any{1}, map[string]any{"ab": 1}})
	for _, form := range forms(t) {
		e := must(expression.Compile(form, names))
		eachUse(form, values, func(args []any) {
			got, err := evaluate(e, args...)
			if text := fmt.Sprint(jsonOf(got), err); goText.MatchString(text) {
				t.Errorf("%s with %v gives %.200s", form, args, text)
			}
		})
	}
}

func TestNumbersAgreeWithExactArithmetic(t *testing.T) {
	var numbers []any
	for _, bits := range []uint{0, 31, 32, 53, 62, 63, 64, 200} {
		edge := new(big.Int).Lsh(big.NewInt(1), bits)
		for _, offset := range []int64{-1, 0, 1} {
			n := new(big.Int).Add(edge, big.NewInt(offset))
			numbers = append(numbers, n, new(big.Int).Neg(n))
		}
		numbers = append(numbers, math.Ldexp(1, int(bits)), -math.Ldexp(1.5, int(bits)))
	}
	exact := func(n any) *big.Rat {
		if f, ok := n.(float64); ok {
			return new(big.Rat).SetFloat64(f)
		}
		return new(big.Rat).SetInt(n.(*big.Int))
	}
	compiled := map[string]*expression.Expression{}
	for _, a := range numbers {
		for _, b := range numbers {
			order := exact(a).Cmp(exact(b))
			want := map[string]any{
				"a == b": order == 0, "a < b": order < 0, "a >= b": order >= 0, "a in [b]": order == 0, "[a] == [b]": order == 0,
				"len(uniq([a, b])) == 1": order == 0, "len(groupBy([a], #)[b]) == 1": order == 0, "a in fromPairs([[b, 0]])": order == 0,
				"max(a, b) == a": order >= 0, "sort([a, b])[0] == a": order <= 0,
			}
			x, xWhole := a.(*big.Int)
			y, yWhole := b.(*big.Int)
			if xWhole && yWhole {
				z := func() *big.Int { return new(big.Int) }
				want["a + b"], want["a - b"], want["a * b"], want["sum([a, b])"] = z().Add(x, y), z().Sub(x, y), z().Mul(x, y), z().Add(x, y)
				want["-a"], want["abs(a)"], want["int(round(a))"], want["int(median(a))"] = z().Neg(x), z().Abs(x), x, x
				want["bitand(a, b)"], want["bitxor(a, b)"], want["bitshl(a, 3)"] = z().And(x, y), z().Xor(x, y), z().Mul(x, big.NewInt(8))
				want["string(a)"], want["int(string(a))"], want["fromJSON(toJSON(a))"], want["a in b..b+1"] = x.String(), x, x, order == 0 || z().Sub(x, y).Cmp(big.NewInt(1)) == 0
				if y.Sign() != 0 {
					want["a % b"] = z().Rem(x, y)
					want["a / b + 0"], _ = new(big.Rat).SetFrac(x, y).Float64()
				}
			}
			for form, result := range want {
				if compiled[form] == nil {
					compiled[form] = must(expression.Compile(form, names))
				}
				got, err := evaluate(compiled[form], a, b)
				if want := jsonOf(must(core.ValueOf(result))); err != nil || jsonOf(got) != want {
					t.Fatalf("%s with %v and %v gives %s, %v; want %s", form, a, b, jsonOf(got), err, want)
				}
			}
		}
	}
}

func BenchmarkCondition(b *testing.B) {
	const source = `a in 500..599 && b startsWith "/api" && c * 2 > 10`
	row := map[string]core.Value{"a": must(core.ValueOf(503)), "b": must(core.ValueOf("/api/x")), "c": must(core.ValueOf(1000))}
	e, m := must(expression.CompileCondition(source, names)), new(expression.Machine)
	for b.Loop() {
		m.NextTuple()
		must(m.Holds(e, func(name string) core.Value { return row[name] }))
	}
}
