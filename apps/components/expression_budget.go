package components

import (
	"fmt"
	"reflect"
)

const (
	maxItems     = 1_000_000
	maxTextBytes = 16 << 20
	// maxDepth is above the 64 levels that a tuple can carry.
	maxDepth = 100
	// maxVisits limits the work of measuring, which a loop may repeat for one large value.
	maxVisits = 50_000_000
)

// A budget limits the memory and work in one run of an expression, where the library's own limit does not.
//
// The library counts a list once, however often other lists hold it. So a few steps can
// build a value that takes gigabytes when it is emitted, or hours when it is searched. Values
// grow like that only by being used again: as a variable, an accumulator or a loop's item.
// Each of those is measured as if nothing in it were shared, and so is the result.
type budget struct {
	collected size // collected is the total of all loops.
	visits    int
}

type size struct{ items, textBytes int }

// fits fails if a value is too large by itself.
func (b *budget) fits(value any) error {
	if _, isText := value.(string); isText { // It has no parts to share.
		return nil
	}
	return b.measure(value, new(size), 0)
}

// collect fails if the loops have collected too much with this value.
func (b *budget) collect(value any) error { return b.measure(value, &b.collected, 0) }

// measure adds a value's parts to total, and stops at the first limit.
func (b *budget) measure(value any, total *size, depth int) error {
	var parts []any
	switch v := value.(type) {
	case string:
		total.textBytes += len(v)
	case []byte:
		total.textBytes += len(v)
	case []int: // This is a range.
		total.items += len(v)
	case []any:
		total.items += len(v)
		parts = v
	default:
		items, all := partsOf(reflect.ValueOf(value))
		total.items += items
		parts = all
	}
	b.visits += len(parts)
	if err := b.check(*total, depth); err != nil {
		return err
	}
	for _, part := range parts {
		if err := b.measure(part, total, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// partsOf returns the length of a list or a map of any type, and its keys and items.
func partsOf(value reflect.Value) (length int, parts []any) {
	switch value.Kind() {
	case reflect.Slice, reflect.Array:
		for i := range value.Len() {
			parts = append(parts, value.Index(i).Interface())
		}
		return value.Len(), parts
	case reflect.Map:
		parts = make([]any, 0, 2*value.Len())
		for entry := value.MapRange(); entry.Next(); {
			parts = append(parts, entry.Key().Interface(), entry.Value().Interface())
		}
		return value.Len(), parts
	}
	return 0, nil
}

func (b *budget) check(total size, depth int) error {
	switch {
	case total.items > maxItems:
		return fmt.Errorf("memory budget exceeded: the expression builds over %d items", maxItems)
	case total.textBytes > maxTextBytes:
		return fmt.Errorf("memory budget exceeded: the expression builds over %d MiB of text", maxTextBytes>>20)
	case depth > maxDepth:
		return fmt.Errorf("the expression builds a value of over %d levels", maxDepth)
	case b.visits > maxVisits:
		return fmt.Errorf("the expression's loops handle over %d keys and items", maxVisits)
	}
	return nil
}
