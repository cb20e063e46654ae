package jar

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"sync"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/gust-stream/gust/cmd/internal/submit"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/java"
	"github.com/gust-stream/gust/internal/wire"
	"github.com/gust-stream/gust/thrift"
	"github.com/gust-stream/gust/thrift/gen/storm"
)

// A target is where a program's topologies go. Its Call takes all of Storm's other calls to Nimbus.
type target interface {
	apache.TClient
	submit(context.Context, protocol.Submission, submit.Source) error
	// unreadable is called for a topology that cannot be converted. It returns the error for the program.
	unreadable(name string, reason error) error
}

// A front is a proxy that looks like Nimbus to the program.
type front struct {
	*session
	target target

	mu sync.Mutex
	// uploads holds the paths of the uploaded files.
	uploads map[string]bool
	// ownName is the program's own name for the topology that --name renames.
	ownName string
}

func newFront(s *session, to target) *front {
	return &front{session: s, target: to, uploads: map[string]bool{}}
}

func (f *front) listen(more []apache.TProcessor) (*thrift.Server, error) {
	listener, err := net.Listen("unix", filepath.Join(f.dir, "front"))
	if err != nil {
		return nil, err
	}
	nimbus := perCall(func() apache.TProcessor { return storm.NewNimbusProcessor(nimbusCall{storm.NewNimbusClient(f), f}) })
	return thrift.NewServer(listener, thrift.ServerConfig{MaxRequest: thrift.MaxFrame}, append(more, nimbus)...), nil
}

// perCall returns a service that is created again for each call. So a generated client, which is
// not safe for concurrent use, can be its handler and pass the call on.
func perCall(service func() apache.TProcessor) apache.TProcessor {
	all := service()
	for method := range all.ProcessorMap() {
		all.AddToProcessorMap(method, apache.WrappedTProcessorFunction{
			Wrapped: func(ctx context.Context, seq int32, in, out apache.TProtocol) (bool, apache.TException) {
				return service().ProcessorMap()[method].Process(ctx, seq, in, out)
			},
		})
	}
	return all
}

// Call passes a call on. Under --name the program goes on using its own name for its topology.
func (f *front) Call(ctx context.Context, method string, args, result apache.TStruct) (apache.ResponseMeta, error) {
	f.mu.Lock()
	if name := reflect.ValueOf(args).Elem().FieldByName("Name"); f.ownName != "" && name.IsValid() && name.String() == f.ownName {
		name.SetString(f.Options.Name())
	}
	f.mu.Unlock()
	return f.target.Call(ctx, method, args, result)
}

// rename notes the program's name for the topology that gets --name.
func (f *front) rename(own string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.Options.Name() == "" {
		return nil
	}
	if f.ownName != "" && f.ownName != own {
		return fmt.Errorf("--name is for one topology, and the program submits both %q and %q", f.ownName, own)
	}
	f.ownName = own
	return nil
}

// A nimbusCall answers the calls that make up a submission. Its client passes the others on.
type nimbusCall struct {
	*storm.NimbusClient
	front *front
}

func (c nimbusCall) IsTopologyNameAllowed(ctx context.Context, name string) (bool, error) {
	options := c.front.Options
	if options.Replace() || options.Name() != "" {
		return true, nil // Nimbus decides at the submission, when it knows of --replace and --name.
	}
	return c.NimbusClient.IsTopologyNameAllowed(ctx, name)
}

// BeginFileUpload keeps the upload here until the submission, since a program may name another jar than its own.
func (c nimbusCall) BeginFileUpload(context.Context) (string, error) {
	file, err := os.CreateTemp(c.front.dir, "upload-*.jar")
	if err != nil {
		return "", err
	}
	c.front.mu.Lock()
	defer c.front.mu.Unlock()
	c.front.uploads[file.Name()] = true
	return file.Name(), file.Close()
}

func (f *front) checkUpload(location string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.uploads[location] {
		return fmt.Errorf("there is no upload at %q: use the location that beginFileUpload returns", location)
	}
	return nil
}

func (c nimbusCall) UploadChunk(_ context.Context, location string, chunk []byte) error {
	if err := c.front.checkUpload(location); err != nil {
		return err
	}
	file, err := os.OpenFile(location, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(chunk)
	return errors.Join(err, file.Close())
}

func (c nimbusCall) FinishFileUpload(_ context.Context, location string) error {
	return c.front.checkUpload(location)
}

func (c nimbusCall) SubmitTopology(ctx context.Context, name, location, conf string, graph *storm.StormTopology) error {
	return c.SubmitTopologyWithOpts(ctx, name, location, conf, graph, nil)
}

// SubmitTopologyWithOpts prints a refusal itself, since many programs swallow exceptions or print only their class.
func (c nimbusCall) SubmitTopologyWithOpts(ctx context.Context, name, location, conf string, graph *storm.StormTopology, options *storm.SubmitOptions) error {
	err := c.front.submit(ctx, name, location, conf, graph, options)
	if err == nil {
		return nil
	}
	c.front.refused.Store(true)
	c.front.printError(err)
	if errors.Is(err, protocol.AlreadyAlive) {
		return &storm.AlreadyAliveException{Msg: err.Error()}
	}
	if denial, ok := errors.AsType[*security.Denial](err); ok {
		return &storm.AuthorizationException{Msg: denial.Error()}
	}
	return &storm.InvalidTopologyException{Msg: err.Error()}
}

func (f *front) submit(ctx context.Context, name, location, conf string, graph *storm.StormTopology, options *storm.SubmitOptions) error {
	source := submit.Source{Archive: f.Jar, Jars: f.Jars}
	if location != "" { // LocalCluster uploads nothing.
		if err := f.checkUpload(location); err != nil {
			return err
		}
		source.Archive = location
	}
	topology, err := wire.FromStorm(name, conf, graph)
	if err = errors.Join(err, f.rename(name)); err != nil {
		return f.target.unreadable(name, err)
	}
	source.Topology = java.Adapt(topology)
	submission, err := f.Options.Prepare(ctx, source, f.Settings, f.Overrides)
	if err != nil {
		return err
	}
	submission.Inactive = submission.Inactive || options != nil && options.InitialStatus == storm.TopologyInitialStatus_INACTIVE
	return f.target.submit(ctx, submission, source)
}

// asItRuns returns a submission's topology with its overrides applied.
func asItRuns(s protocol.Submission) spec.Topology {
	s.Topology.Config = spec.Merge(s.Topology.Config, s.Overrides)
	return s.Topology
}
