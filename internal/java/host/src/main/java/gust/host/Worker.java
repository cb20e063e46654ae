package gust.host;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The JVM's listener for Gust workers. Each connection gets a thread, which serves a session's control or one of its tasks. */
public final class Worker {
    private final ServerSocketChannel listener;
    /** Whether the JVM exists for one session alone. */
    private final boolean dedicated;
    private final Map<String, Session> sessions = new ConcurrentHashMap<>();

    private Worker(Path socket, boolean dedicated) throws IOException {
        listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX).bind(UnixDomainSocketAddress.of(socket));
        this.dedicated = dedicated;
    }

    /** Serves the worker that has started this JVM, at the socket that the argument names. */
    public static void main(String[] args) throws IOException {
        new Worker(Path.of(args[0]), true).accept();
    }

    /** Lets any number of workers run their Java tasks in this JVM, beside what else it does. */
    public static void listen(Path socket) throws IOException {
        Thread.setDefaultUncaughtExceptionHandler(Session::uncaughtInSharedJvm);
        Threads.daemon("gust-listener", new Worker(socket, false)::accept).start();
    }

    private void accept() {
        try {
            while (true) {
                var connection = new Connection(listener.accept());
                Threads.daemon("gust-control", () -> serve(connection)).start();
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void serve(Connection connection) {
        try {
            ByteBuffer first = connection.read();
            if (first.get() == Wire.SETUP) {
                runSession(new Session(connection, first));
            } else {
                Session session = sessions.get(Connection.text(first));
                if (session != null) {
                    session.runTask(connection, first);
                }
            }
        } catch (IOException e) {
            // The worker has gone.
        } finally {
            connection.close();
        }
    }

    private void runSession(Session session) throws IOException {
        sessions.put(session.id, session);
        if (dedicated) {
            session.takeOverProcess();
        }
        try {
            session.serve();
        } finally {
            sessions.remove(session.id);
            session.end();
            if (dedicated) {
                System.exit(0);
            }
        }
    }
}
