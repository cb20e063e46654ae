package race;

import java.io.BufferedReader;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStreamWriter;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.LinkedBlockingQueue;

/** A worker process's link to the referee. referee.go gives the protocol. */
final class Referee {
    /** The value of until that pauses the sources. */
    static final long PAUSED = -1;
    /** How many words a counting task takes in between two reports of its progress. */
    static final int PROGRESS_STEP = 1 << 16;

    static volatile long until;
    static volatile long from;
    static volatile long at = Long.MAX_VALUE;

    private static final BlockingQueue<String> outbox = new LinkedBlockingQueue<>();
    private static final Object released = new Object();
    private static Socket socket;
    private static String[] corpus;

    private Referee() {}

    static synchronized void join() {
        if (socket != null) {
            return;
        }
        try {
            socket = new Socket("127.0.0.1", 7000);
            socket.setTcpNoDelay(true);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        say("hello", ProcessHandle.current().pid());
        inBackground(Referee::listen);
        inBackground(Referee::speak);
    }

    /** Tells the referee that a task with this role has opened. */
    static void joinAs(String role) {
        join();
        say(role, 0);
    }

    static void say(String text, long number) {
        outbox.add(text + " " + number + "\n");
    }

    /** Waits until a line has been released. */
    static void await(long line) throws InterruptedException {
        synchronized (released) {
            while (line >= until) {
                released.wait();
            }
        }
    }

    /** Waits until the referee has given until another value. */
    static void awaitChange(long known) throws InterruptedException {
        synchronized (released) {
            while (until == known) {
                released.wait();
            }
        }
    }

    /** Returns one copy for all of a process's tasks. */
    static synchronized String[] corpus(String file) {
        try {
            if (corpus == null) {
                corpus = Files.readAllLines(Path.of(file)).toArray(String[]::new);
            }
            return corpus;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Void listen() throws IOException {
        var in = new BufferedReader(new InputStreamReader(socket.getInputStream()));
        for (String line; (line = in.readLine()) != null; ) {
            long number = Long.parseLong(line.substring(line.indexOf(' ') + 1));
            if (line.startsWith("at")) {
                at = number;
                say("at", number);
                continue;
            }
            if (line.startsWith("from")) {
                from = number;
                continue;
            }
            synchronized (released) {
                until = number;
                released.notifyAll();
            }
        }
        return null;
    }

    private static Void speak() throws IOException, InterruptedException {
        var out = new BufferedWriter(new OutputStreamWriter(socket.getOutputStream()));
        while (true) {
            out.write(outbox.take());
            if (outbox.isEmpty()) {
                out.flush();
            }
        }
    }

    private static void inBackground(Callable<Void> work) {
        var thread = new Thread(() -> {
            try {
                work.call();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        });
        thread.setDaemon(true);
        thread.start();
    }
}
