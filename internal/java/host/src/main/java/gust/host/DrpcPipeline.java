package gust.host;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.List;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.generated.DRPCRequest;
import org.apache.storm.generated.DistributedRPCInvocations;
import org.apache.storm.thrift.TBase;
import org.apache.storm.thrift.TException;
import org.apache.storm.thrift.protocol.TBinaryProtocol;
import org.apache.storm.thrift.transport.TIOStreamTransport;
import org.apache.storm.thrift.transport.layered.TFramedTransport;
import org.apache.storm.utils.ObjectReader;

/**
 * Makes Storm's calls to a DRPC server's invocations port, several in one round trip.
 *
 * <p>Storm's client waits for each reply. A topology's calls then come one at a time, and no step ever gets a batch.
 */
final class DrpcPipeline {
    /** The most calls in a round trip. Their requests or their replies are small, so neither end waits for the other to read. */
    static final int MAX_CALLS = 64;

    private static final int CONNECT_MILLIS = 2_000;
    private static final int REPLY_MILLIS = 10_000;

    /** The answer to one DRPC call. */
    record Result(String id, String text) {}

    private interface Exchange {
        void run() throws IOException, TException;
    }

    /** Gives every call the same number, since the generated client accepts only a reply to its latest. */
    private static final class Client extends DistributedRPCInvocations.Client {
        Client(TFramedTransport transport) {
            super(new TBinaryProtocol(transport));
        }

        @Override
        protected void sendBase(String method, TBase<?, ?> args) throws TException {
            seqid_ = 0;
            super.sendBase(method, args);
        }
    }

    final String host;
    final int port;
    private final int largestFrame;
    private Socket socket;
    private ByteArrayOutputStream requests;
    private Client client;

    DrpcPipeline(Map<String, Object> config, String host, int port) {
        this.host = host;
        this.port = port;
        largestFrame = ObjectReader.getInt(config.get(Config.DRPC_MAX_BUFFER_SIZE));
    }

    /** Asks for up to a number of calls of a function. After a failure, the list still has the calls that came before it. */
    void fetch(String function, int count, List<DRPCRequest> into) throws IOException {
        exchange(() -> {
            for (int i = 0; i < count; i++) {
                client.send_fetchRequest(function);
            }
            send();
            for (int i = 0; i < count; i++) {
                DRPCRequest request = client.recv_fetchRequest();
                if (!request.get_request_id().isEmpty()) {
                    into.add(request);
                }
            }
        });
    }

    void answer(List<Result> results) throws IOException {
        exchange(() -> {
            for (Result result : results) {
                client.send_result(result.id, result.text);
            }
            send();
            for (int i = 0; i < results.size(); i++) {
                client.recv_result();
            }
        });
    }

    void fail(String id) throws IOException {
        exchange(() -> {
            client.send_failRequest(id);
            send();
            client.recv_failRequest();
        });
    }

    private void send() throws IOException {
        requests.writeTo(socket.getOutputStream());
        requests.reset();
    }

    /** Connects if there is no connection. After any failure, the next exchange connects again. */
    private void exchange(Exchange exchange) throws IOException {
        try {
            if (socket == null) {
                socket = new Socket();
                socket.setTcpNoDelay(true);
                socket.setSoTimeout(REPLY_MILLIS);
                socket.connect(new InetSocketAddress(host, port), CONNECT_MILLIS);
                requests = new ByteArrayOutputStream();
                var streams = new TIOStreamTransport(new BufferedInputStream(socket.getInputStream()), requests);
                client = new Client(new TFramedTransport(streams, largestFrame));
            }
            exchange.run();
        } catch (IOException | TException e) {
            close();
            throw new IOException("the DRPC server at " + host + ":" + port + " failed: " + e.getMessage(), e);
        }
    }

    void close() {
        try {
            if (socket != null) {
                socket.close();
            }
        } catch (IOException e) {
            // Nothing more can be done with it.
        }
        socket = null;
    }
}
