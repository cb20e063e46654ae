package tuple

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/gust-stream/gust/internal/testing/memtest"
)

type inner struct {
	UserID  uint64
	HTTPURL string `gust:"url"`
}

type everything struct {
	Text    string
	Empty   string
	N       int
	Small   int8
	F       float64
	Half    float32
	Yes     bool
	Raw     []byte
	At      time.Time
	Ancient time.Time
	Never   time.Time
	Wait    time.Duration
	Huge    *big.Int
	Addr    netip.Addr
	List    []inner
	Pair    [2]int
	ByID    map[int]string
	Absent  *inner
	Free    any
	skipped int `gust:"-"` // shows that a tagged field may be unexported
}

func sample() everything {
	huge, _ := new(big.Int).SetString("-123456789012345678901234567890", 10)
	return everything{
		Text: "热门 \x00", N: math.MinInt64, Small: -8, F: math.Inf(1), Half: 0.5, Yes: true, Raw: []byte{0xff, 0},
		At: time.Unix(1438912800, 123456789).UTC(), Ancient: time.Date(1066, 10, 14, 9, 0, 0, 1, time.UTC), Wait: time.Hour,
		Huge: huge, Addr: netip.MustParseAddr("2001:db8::1"), List: []inner{{math.MaxUint64, "u"}}, Pair: [2]int{1, 2},
		ByID: map[int]string{2: "b", 1: "a"}, Free: map[string]any{"k": []any{int64(1), 2.0, nil}},
	}
}

func of(t testing.TB, x any) Value {
	t.Helper()
	v, err := Of(x)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestValuesSurviveStorage(t *testing.T) {
	v, rest, err := Read(Append(nil, of(t, sample())))
	var got everything
	if err != nil || len(rest) > 0 || v.Decode(&got) != nil || !reflect.DeepEqual(got, sample()) {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestStructsSurviveARowInAnyFieldOrder(t *testing.T) {
	typ := reflect.TypeFor[everything]()
	fields := FieldsOf(typ)
	fields[0], fields[5] = fields[5], fields[0]
	b, err := Bind(typ, fields)
	if err != nil {
		t.Fatal(err)
	}
	in, out, row := sample(), everything{Empty: "stale", Absent: new(inner)}, make([]Value, len(fields))
	if b.Write(row, unsafe.Pointer(&in)) != nil || b.Read(unsafe.Pointer(&out), row) != nil || !reflect.DeepEqual(in, out) || row[5].String() != in.Text {
		t.Fatalf("got %+v", out)
	}
}

func TestFieldNames(t *testing.T) {
	type names struct {
		PartialCount, URL, URLs, HTTPServer, Top10N int
		Body                                        inner `gust:",inline"`
	}
	if got := strings.Join(Names(FieldsOf(reflect.TypeFor[names]())), " "); got != "partial_count url urls http_server top10_n user_id url" {
		t.Fatal(got)
	}
}

func TestNumbersMustFitExactly(t *testing.T) {
	for _, c := range []struct{ from, into any }{
		{300, new(int8)}, {-1, new(uint)}, {1.5, new(int)}, {uint64(math.MaxUint64), new(int64)},
		{"3", new(int)}, {3, new(string)}, {1e300, new(float32)}, {math.NaN(), new(int)}, {[]int{1}, new([2]int)},
	} {
		if of(t, c.from).Decode(c.into) == nil {
			t.Errorf("%v went into %T", c.from, c.into)
		}
	}
	var n int
	if err := of(t, 3.0).Decode(&n); err != nil || n != 3 {
		t.Errorf("3.0 gave %d, %v", n, err)
	}
}

func TestWhatCannotTravelIsRefused(t *testing.T) {
	type hidden struct{ secret int }
	type loop struct{ Next *loop }
	cycle := new(loop)
	cycle.Next = cycle
	var self any
	self = &self
	for want, x := range map[string]any{"secret": hidden{1}, "chan int": make(chan int), "deeper": cycle, "levels": self} {
		if _, err := Of(x); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%T gave %v", x, err)
		}
	}
}

func TestEqualKeysMeet(t *testing.T) {
	key := func(parts ...any) Key {
		var values []Value
		for _, p := range parts {
			values = append(values, of(t, p))
		}
		return KeyOf(values)
	}
	classes := [][]Key{
		{key(3), key(3.0), key(uint8(3)), key(big.NewInt(3))}, {key("3")}, {key(3.5)}, {key([]byte("3"))},
		{key(0), key(math.Copysign(0, -1))}, {key(1e19), key(uint64(1e19))}, {key(nil)}, {key("")}, {key()}, {key("\xff")},
		{key("a", "bc")}, {key("ab", "c")}, {key([]any{1, 2.0}), key([]int{1, 2})},
		{key(inner{1, "u"}), key(map[string]any{"user_id": 1, "url": "u"})},
	}
	for i, class := range classes {
		for j, other := range classes {
			for _, k := range class {
				if (k == other[0]) != (i == j) || KeyOf(k.Values()) != k {
					t.Errorf("keys %q and %q", k.Text, other[0].Text)
				}
			}
		}
	}
}

// These values are part of the stored format: after a change, no stored key would be found.
func TestStoredFormIsFixed(t *testing.T) {
	if got := hex.EncodeToString(Append(nil, of(t, []any{nil, true, -2, 0.5, "é", []byte{7}}))); got != "08060001020203033fe00000000000000502c3a9060107" {
		t.Errorf("encoding %s", got)
	}
	if got := Hash(""); got != 0x38d394c2 { // the low half of XXH3's published 2d06800538d394c2
		t.Errorf("hash %x", got)
	}
}

func TestEachGroupHasOneOwner(t *testing.T) {
	for _, tasks := range []int{1, 2, 3, 7, 300, Groups} {
		next := 0
		for index := range tasks {
			from, to := Owned(index, tasks)
			if from != next || to <= from || Owner(InGroup(0, from), tasks) != index || Owner(InGroup(1<<32-1, to-1), tasks) != index {
				t.Fatalf("task %d of %d has [%d, %d)", index, tasks, from, to)
			}
			next = to
		}
		if next != Groups {
			t.Fatalf("%d tasks own %d groups", tasks, next)
		}
	}
}

func FuzzRead(f *testing.F) {
	whole := Append(nil, of(f, sample()))
	for end := 0; end <= len(whole); end += 7 {
		f.Add(whole[:end])
	}
	f.Add(whole)
	f.Add(bytes.Repeat([]byte{byte(KindList), 1}, 1000))
	f.Fuzz(func(t *testing.T, b []byte) {
		var v Value
		var err error
		memtest.Within(t, decodingBudget(len(b)), func() { v, _, err = Read(b) })
		if err != nil {
			return
		}
		encoded := Append(nil, v)
		again, _, err := Read(encoded)
		if err != nil || !bytes.Equal(Append(nil, again), encoded) {
			t.Fatalf("%x does not read back: %v", encoded, err)
		}
		if _, err := v.MarshalJSON(); err != nil {
			t.Fatal(err)
		}
		_ = v.Decode(new(everything))
	})
}
