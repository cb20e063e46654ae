package main

import (
	"context"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/gust-stream/gust/thrift/gen/storm"
)

// The floors are the Thrift library's own server and client at their fastest: one write for each frame, a
// connection for each caller, no time-outs and no connectivity check.
var (
	bareTransports = apache.NewTFramedTransportFactoryConf(apache.NewTBufferedTransportFactory(4096), nil)
	bareProtocols  = apache.NewTBinaryProtocolFactoryConf(nil)
)

// serveBare serves until the process ends, and returns its address.
func serveBare(processors apache.TProcessorFactory) (string, error) {
	apache.ServerConnectivityCheckInterval = 0
	socket, err := apache.NewTServerSocket("127.0.0.1:0")
	if err != nil {
		return "", err
	}
	server := apache.NewTSimpleServerFactory4(processors, socket, bareTransports, bareProtocols)
	if err := server.Listen(); err != nil {
		return "", err
	}
	go func() { _ = server.Serve() }() // A server that fails shows as failed calls.
	return socket.Addr().String(), nil
}

type echoService struct{}

func (echoService) Execute(_ context.Context, _, args string) (string, error) { return args, nil }

// A relay passes each caller's calls on to the server at this address. Each caller has a connection of its
// own there too, so one goroutine does all the work of a call, and takes no lock.
type relay string

func (r relay) GetProcessor(apache.TTransport) apache.TProcessor {
	next, _, _ := openStock(string(r)) // A connection that did not open shows as failed calls.
	return storm.NewDistributedRPCProcessor(next)
}

func openStock(addr string) (*storm.DistributedRPCClient, apache.TTransport, error) {
	transport, err := bareTransports.GetTransport(apache.NewTSocketConf(addr, nil))
	if err != nil {
		return nil, nil, err
	}
	return storm.NewDistributedRPCClientFactory(transport, bareProtocols), transport, transport.Open()
}

// dialStock gives each caller the library's generated client, on a connection of its own.
func dialStock(addr, function string) drpcDial {
	return func(callers int) (calls []func() error, hangUp func(), err error) {
		var transports []apache.TTransport
		hangUp = func() {
			for _, transport := range transports {
				_ = transport.Close()
			}
		}
		for range callers {
			client, transport, err := openStock(addr)
			if err != nil {
				hangUp()
				return nil, nil, err
			}
			transports = append(transports, transport)
			calls = append(calls, func() error { return wantWord(client.Execute(context.Background(), function, drpcWord)) })
		}
		return calls, hangUp, nil
	}
}
