package protobuf

import (
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/types/descriptorpb"
)

const entryOption = "map_entry"

// withExplicitEntries parses a file that spells a map out as a repeated message with the option map_entry. It
// returns nil for any other text. Registries hold such files for schemas that came from generated code, and the
// compiler accepts them only as descriptors.
func withExplicitEntries(name, text string) *descriptorpb.FileDescriptorProto {
	if !strings.Contains(text, entryOption) {
		return nil
	}
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(name, strings.NewReader(text), handler)
	if err != nil {
		return nil // The compiler reports it.
	}
	result, err := parser.ResultFromAST(tree, false, handler)
	if err != nil || !markEntries(result.FileDescriptorProto().GetMessageType()) {
		return nil
	}
	return result.FileDescriptorProto()
}

// markEntries applies the option in these messages and in their nested messages, and reports whether any
// message has it.
func markEntries(messages []*descriptorpb.DescriptorProto) (found bool) {
	for _, m := range messages {
		options := m.GetOptions().GetUninterpretedOption()
		if at := slices.IndexFunc(options, isEntryOption); at >= 0 {
			m.Options.MapEntry = new(options[at].GetIdentifierValue() == "true")
			m.Options.UninterpretedOption = slices.Delete(options, at, at+1)
			found = true
		}
		found = markEntries(m.GetNestedType()) || found
	}
	return found
}

func isEntryOption(option *descriptorpb.UninterpretedOption) bool {
	name := option.GetName()
	return len(name) == 1 && !name[0].GetIsExtension() && name[0].GetNamePart() == entryOption
}
