// Package schema defines what Avro and Protobuf values have in common: where their schemas come from, and how
// they are read and written. Its packages avro and protobuf each make a [Codec], so a program links only the
// format that it uses.
//
// docs/schemas.md says which value each type of a schema becomes.
package schema

import (
	"io/fs"

	"github.com/gust-stream/gust/core"
)

// Config says where schemas come from. It needs a File, a Registry or both.
type Config struct {
	// File is an .avsc or a .proto file. Without a Registry, values are read and written with this schema, and
	// have no prefix.
	File string
	// FS, if set, holds File and the files that it imports. An [embed.FS] brings them to every worker.
	FS fs.FS
	// Message is the Protobuf message to write, or to read without a Registry. The default is the schema's
	// first message.
	Message string

	// Registry is the URL of a Confluent-style schema registry. Each value then starts with the id of the
	// schema that is used to read it.
	Registry string
	// Subject is needed to write with a Registry. If File is set, values are written with that schema, which is
	// registered under Subject if necessary. Otherwise they are written with the subject's latest version.
	Subject string
	// User logs in to the Registry, with the password in the environment variable that PasswordEnv names, which
	// is GUST_REGISTRY_PASSWORD by default.
	User, PasswordEnv string
}

// A Codec reads and writes the values of one format. Tasks may share it.
//
// Return its errors from Execute. A value that does not fit its schema is then a dead
// letter, and a mistake in the [Config] ends the run. While the registry is down, a
// call that needs a new schema waits for as long as its task runs.
type Codec interface {
	// Load reads the File, if there is one. Call it in Open to report a mistake in the file before the first tuple.
	Load() error
	// Decode decodes data into the value that dst points to. It converts types as [core.Value]'s Decode does.
	Decode(t *core.Task, data string, dst any) error
	// Encode encodes anything that [core.ValueOf] accepts, and returns it as bytes.
	Encode(t *core.Task, value any) (core.Value, error)
}
