package distinct

import (
	"encoding/binary"
	"errors"
	"slices"
)

// MarshalBinary encodes a set to send it between tasks. The form is not stored. A list
// is shorter than the registers, so the length tells them apart.
func (s *Set) MarshalBinary() ([]byte, error) {
	if s.ranks != nil {
		return slices.Clone(s.ranks[:]), nil
	}
	return binary.Append(nil, binary.LittleEndian, s.list)
}

// UnmarshalBinary is the inverse of MarshalBinary.
func (s *Set) UnmarshalBinary(data []byte) error {
	const hashSize = 8
	switch {
	case len(data) == registers:
		*s = Set{ranks: new([registers]uint8(data))}
		return nil
	case len(data)%hashSize != 0:
		return errors.New("the set is truncated")
	}
	*s = Set{list: make([]uint64, len(data)/hashSize)}
	_, err := binary.Decode(data, binary.LittleEndian, s.list)
	return err
}
