package gust.host;

import java.io.EOFException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;

/**
 * Frames over a socket to the worker. One thread reads, and any may send.
 *
 * <p>A blocking channel closes when a thread that uses it is interrupted, and the user's threads send here. So it waits in selectors.
 */
final class Connection {
    /** The JDK keeps a direct buffer of each thread's largest transfer, so a transfer is never larger than this. */
    private static final int CHUNK = 128 << 10;

    private final SocketChannel channel;
    private final Selector readable = Selector.open();
    private final Selector writable = Selector.open();
    private ByteBuffer input = ByteBuffer.allocate(CHUNK).order(ByteOrder.LITTLE_ENDIAN).limit(0);

    Connection(SocketChannel channel) throws IOException {
        this.channel = channel;
        channel.configureBlocking(false).register(readable, SelectionKey.OP_READ);
        channel.register(writable, SelectionKey.OP_WRITE);
    }

    /** Reads a text of a frame. */
    static byte[] bytes(ByteBuffer frame) {
        var bytes = new byte[frame.getInt()];
        frame.get(bytes);
        return bytes;
    }

    static String text(ByteBuffer frame) {
        return new String(bytes(frame), StandardCharsets.UTF_8);
    }

    /** Returns the next frame, from its kind on. It is valid until the next call. */
    ByteBuffer read() throws IOException {
        fill(Integer.BYTES);
        int size = input.getInt();
        fill(size);
        ByteBuffer frame = input.slice(input.position(), size).order(ByteOrder.LITTLE_ENDIAN);
        input.position(input.position() + size);
        return frame;
    }

    private void fill(int size) throws IOException {
        if (input.remaining() >= size) {
            return;
        }
        boolean fits = size <= input.capacity() && (input.capacity() <= 8 * CHUNK || input.remaining() > CHUNK);
        input = fits ? input.compact() : ByteBuffer.allocate(Math.max(size, CHUNK)).order(ByteOrder.LITTLE_ENDIAN).put(input);
        while (input.position() < size) {
            await(readable);
            if (Thread.currentThread().isInterrupted()) {
                throw new InterruptedIOException("the task's thread was interrupted");
            }
            input.limit(Math.min(input.capacity(), input.position() + CHUNK));
            if (channel.read(input) < 0) {
                throw new EOFException();
            }
        }
        input.flip();
    }

    private static void await(Selector ready) throws IOException {
        try {
            ready.select(key -> { });
        } catch (ClosedSelectorException e) {
            throw new EOFException();
        }
    }

    /** Sends a frame that began with {@link Writer#frame}. If the worker has gone, it is dropped. The reader ends the session. */
    synchronized void send(Writer frame) {
        ByteBuffer bytes = frame.written().putInt(0, frame.size() - Integer.BYTES);
        boolean interrupted = false;
        try {
            for (int sent = 0; sent < frame.size();) {
                int written = channel.write(bytes.slice(sent, Math.min(CHUNK, frame.size() - sent)));
                if (written == 0) {
                    interrupted |= Thread.interrupted(); // Half a frame cannot be taken back.
                    await(writable);
                }
                sent += written;
            }
        } catch (IOException e) {
            close();
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    void close() {
        try {
            readable.close();
            writable.close();
            channel.close();
        } catch (IOException e) {
            // Nothing more can be done with it.
        }
    }
}
