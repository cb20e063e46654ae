package expression

import (
	"math"
	"math/big"
	"strings"
)

// A function is a built-in function that takes no predicate. Those that take one are in loops.
type function struct {
	// least and most bound the number of arguments.
	least, most int
	// call may change args, but not the values in it.
	call func(m *Machine, args []any) any
}

var functions = map[string]function{
	"type":   {1, 1, func(_ *Machine, args []any) any { return typeName(args[0]) }},
	"string": {1, 1, func(m *Machine, args []any) any { return m.format(args[0]) }},
	"int":    {1, 1, toInt},
	"float":  {1, 1, toFloat},

	"abs":    {1, 1, abs},
	"ceil":   rounding(math.Ceil),
	"floor":  rounding(math.Floor),
	"round":  rounding(math.Round),
	"log2":   {1, 1, log2},
	"min":    extreme(-1),
	"max":    extreme(+1),
	"mean":   {1, maxInt, mean},
	"median": {1, maxInt, median},

	"bitand":  bitwise((*big.Int).And),
	"bitor":   bitwise((*big.Int).Or),
	"bitxor":  bitwise((*big.Int).Xor),
	"bitnand": bitwise((*big.Int).AndNot),
	"bitshl":  bitwise(shiftLeft),
	"bitshr":  bitwise(shiftRight),
	"bitushr": bitwise(shiftRightUnsigned),
	"bitnot":  {1, 1, bitnot},

	"trim":        {1, 2, trim},
	"trimPrefix":  trimming(strings.TrimPrefix),
	"trimSuffix":  trimming(strings.TrimSuffix),
	"upper":       changingCase(strings.ToUpper),
	"lower":       changingCase(strings.ToLower),
	"split":       splitting(strings.SplitN),
	"splitAfter":  splitting(strings.SplitAfterN),
	"replace":     {3, 4, replace},
	"repeat":      {2, 2, repeat},
	"join":        {1, 2, join},
	"indexOf":     position(strings.Index),
	"lastIndexOf": position(strings.LastIndex),
	"hasPrefix":   affix(strings.HasPrefix),
	"hasSuffix":   affix(strings.HasSuffix),

	"toJSON":     {1, 1, toJSON},
	"fromJSON":   {1, 1, fromJSON},
	"toBase64":   {1, 1, toBase64},
	"fromBase64": {1, 1, fromBase64},

	"now":      {0, 1, now},
	"duration": {1, 1, duration},
	"date":     {1, 4, date},
	"timezone": {1, 1, timezone},

	"len":     {1, 1, func(m *Machine, args []any) any { return m.length(args[0]) }},
	"get":     {2, 2, get},
	"first":   itemAt(0),
	"last":    itemAt(-1),
	"take":    {2, 2, take},
	"reverse": {1, 1, reverse},
	"concat":  {1, maxInt, concat},
	"flatten": {1, 1, flatten},
	"uniq":    {1, 1, uniq},
	"sort":    {1, 2, sortItems},

	"keys":      listing(keyOf),
	"values":    listing(valueOf),
	"toPairs":   listing(pairOf),
	"fromPairs": {1, 1, fromPairs},
	"merge":     {2, maxInt, merge},
}

// optional returns an argument, or otherwise if it is left out.
func optional(args []any, i int, otherwise any) any {
	if i < len(args) {
		return args[i]
	}
	return otherwise
}
