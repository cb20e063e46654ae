package tuple

import "reflect"

// A Backup keeps the items of the slices in one value, so that changes to them can be undone.
// It copies memory and reuses its own, which is many times quicker than [Dump].
type Backup[V any] struct {
	value, items V
	// lent are the slices in value, and kept are the same slices in items.
	lent, kept []reflect.Value
}

// NewBackup returns nil unless all that can change in place in a V is the items of its own slices.
func NewBackup[V any]() *Backup[V] {
	b := new(Backup[V])
	if !b.findSlices(reflect.ValueOf(&b.value).Elem(), reflect.ValueOf(&b.items).Elem()) {
		return nil
	}
	return b
}

func (b *Backup[V]) findSlices(lent, kept reflect.Value) bool {
	switch info := infoOf(lent.Type()); {
	case !info.mutable:
	case info.shape == asStruct && !info.hidden:
		for _, f := range info.stored {
			if !b.findSlices(lent.Field(f.index), kept.Field(f.index)) {
				return false
			}
		}
	case (info.shape == asList || info.shape == asBytes) && lent.Kind() == reflect.Slice && !info.item().mutable:
		b.lent, b.kept = append(b.lent, lent), append(b.kept, kept)
	default:
		return false
	}
	return true
}

// Take replaces the backup with one of value.
func (b *Backup[V]) Take(value *V) {
	b.value = *value
	for i, lent := range b.lent {
		kept, n := b.kept[i], lent.Len()
		if n > kept.Cap() {
			kept.SetLen(0)
			kept.Grow(n)
		}
		kept.SetLen(n)
		reflect.Copy(kept, lent)
	}
}

// Value returns the value as Take saw it. The result shares no slice with that value, or with the backup.
func (b *Backup[V]) Value() V {
	for i, kept := range b.kept {
		if kept.Len() > 0 {
			b.lent[i].Set(reflect.AppendSlice(reflect.Zero(kept.Type()), kept))
		}
	}
	return b.value
}

// Clear frees all that the backup refers to.
func (b *Backup[V]) Clear() { b.value, b.items = *new(V), *new(V) }
