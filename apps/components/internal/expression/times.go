package expression

import (
	"math"
	"math/big"
	"reflect"
	"time"

	"github.com/expr-lang/expr/builtin"
)

func failDuration() { failf("a duration is over 292 years") }

func durationOf(nanoseconds *big.Int) time.Duration {
	if !nanoseconds.IsInt64() {
		failDuration()
	}
	return time.Duration(nanoseconds.Int64())
}

func nanosecondsOf(d time.Duration) *big.Int { return big.NewInt(int64(d)) }

// addTimes adds a duration to a time or to another duration.
func addTimes(a, b any) (result any, ok bool) {
	d, ok := b.(time.Duration)
	if !ok {
		d, ok = a.(time.Duration)
		a = b
	}
	switch x := a.(type) {
	case time.Time:
		return x.Add(d), ok
	case time.Duration:
		return durationOf(new(big.Int).Add(nanosecondsOf(x), nanosecondsOf(d))), ok
	}
	return nil, false
}

func subtractTimes(a, b any) (result any, ok bool) {
	switch y := b.(type) {
	case time.Duration:
		return addTimes(a, scaleDuration(y, -1))
	case time.Time:
		if x, ok := a.(time.Time); ok {
			d := x.Sub(y)
			if !y.Add(d).Equal(x) { // Sub gives the longest duration in place of a longer one.
				failDuration()
			}
			return d, true
		}
	}
	return nil, false
}

func scaleDuration(d time.Duration, factor any) time.Duration {
	if isWhole(factor) {
		return durationOf(new(big.Int).Mul(nanosecondsOf(d), bigOf(factor)))
	}
	return durationOf(bigOf(finite(math.Round(float64(d) * floatOf(factor)))))
}

// zoneSize is about how many bytes a time zone takes once it is loaded.
const zoneSize = 4 << 10

func timezone(m *Machine, args []any) any {
	m.chargeText(zoneSize)
	return must(time.LoadLocation(m.text(args[0])))
}

// now drops the monotonic clock reading, which would show in string().
func now(_ *Machine, args []any) any {
	zone, ok := optional(args, 0, time.Local).(*time.Location)
	if !ok {
		failType("a time zone", args[0])
	}
	return time.Now().Round(0).In(zone)
}

func duration(m *Machine, args []any) any { return must(time.ParseDuration(m.text(args[0]))) }

// date leaves the layouts to the library. Its arguments are an optional zone, a text, a layout and a zone's name.
func date(m *Machine, args []any) any {
	texts := args
	if _, isZone := args[0].(*time.Location); isZone {
		texts = args[1:]
	}
	for i, arg := range texts {
		texts[i] = m.text(arg)
	}
	if len(texts) > 3 {
		failf("too many arguments")
	} else if len(texts) == 3 {
		m.chargeText(zoneSize)
	}
	m.chargeSteps(methodSteps)
	at := must(builtin.Builtins[builtin.Index["date"]].Func(args...)).(time.Time)
	// Go reads an abbreviation that it does not know, such as PST, as if it were UTC.
	if name, offset := at.Zone(); offset == 0 && name == at.Location().String() && name != "" && name != "UTC" && name != "GMT" {
		failf("the zone %q is ambiguous: give a layout, and a zone such as America/New_York", name)
	}
	return at
}

// methodSteps is the cost of a call by reflection.
const methodSteps = 20

// callMethod calls a method of a time, a duration or the like. A method with several results gives a list.
func (m *Machine) callMethod(receiver any, name string, args []any) any {
	m.chargeSteps(methodSteps)
	var method reflect.Value
	switch receiver.(type) {
	case time.Time, time.Duration, time.Month, time.Weekday, *time.Location:
		method = reflect.ValueOf(receiver).MethodByName(name)
	case int, *big.Int:
		if name == "String" && len(args) == 0 {
			return m.format(receiver)
		}
	}
	if !method.IsValid() {
		failf("%s has no method %.60s", typeName(receiver), name)
	}
	in := m.methodArguments(name, method.Type(), args)
	if at, isTime := receiver.(time.Time); isTime {
		switch name {
		case "Sub":
			return m.subtract(at, args[0])
		case "UnixNano": // Go's result is undefined outside the years 1678 to 2262.
			return m.add(m.multiply(imported(at.Unix()), int(time.Second)), at.Nanosecond())
		case "Zone":
			abbreviation, _ := at.Zone()
			return abbreviation
		}
	}
	var results []any
	for _, out := range method.Call(in) {
		if out.Type() == reflect.TypeFor[error]() {
			err, _ := reflect.TypeAssert[error](out)
			check(err)
			continue
		}
		result := imported(out.Interface())
		m.chargeText(textSize(result))
		results = append(results, result)
	}
	if len(results) == 1 {
		return results[0]
	}
	return append(m.newList(len(results)), results...)
}

func (m *Machine) methodArguments(name string, method reflect.Type, args []any) []reflect.Value {
	if len(args) != method.NumIn() {
		failf("%s takes %d arguments, not %d", name, method.NumIn(), len(args))
	}
	in := make([]reflect.Value, len(args))
	for i, arg := range args {
		switch want := method.In(i); want {
		case reflect.TypeFor[string]():
			arg = m.text(arg)
			m.needText(len(arg.(string)))
		case reflect.TypeFor[int]():
			n := whole(arg)
			if n != int(int32(n)) { // AddDate would wrap.
				failf("an argument of %s is too large", name)
			}
			arg = n
		case reflect.TypeFor[[]byte]():
			failf("%s is not supported, as it would change its argument", name)
		default:
			if reflect.TypeOf(arg) != want {
				failf("%s takes %s, not %s", name, want, typeName(arg))
			}
		}
		in[i] = reflect.ValueOf(arg)
	}
	return in
}
