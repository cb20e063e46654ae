package gust.host.submit;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.apache.storm.shade.org.apache.zookeeper.server.NIOServerCnxnFactory;
import org.apache.storm.shade.org.apache.zookeeper.server.ZooKeeperServer;

/** The ZooKeeper that "gust jar --local" starts for Trident. It prints its port, and ends when its input closes. */
public final class LocalZooKeeper {
    private static final int TICK_MILLIS = 2000;
    private static final int NO_CONNECTION_LIMIT = 0;

    private LocalZooKeeper() {
    }

    /** The argument is the folder for its data. */
    public static void main(String[] args) {
        try {
            var folder = new File(args[0]);
            var connections = new NIOServerCnxnFactory();
            connections.configure(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), NO_CONNECTION_LIMIT);
            connections.startup(new ZooKeeperServer(folder, folder, TICK_MILLIS));
            System.out.println("port " + connections.getLocalPort());
            System.in.transferTo(OutputStream.nullOutputStream());
        } catch (IOException | InterruptedException e) {
            System.err.println("ZooKeeper: " + e);
        } finally {
            Runtime.getRuntime().halt(0); // Every write is in its log already.
        }
    }
}
