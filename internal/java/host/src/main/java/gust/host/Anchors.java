package gust.host;

import java.nio.ByteBuffer;
import java.util.AbstractMap;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.storm.tuple.MessageId;

/** The anchors of a tuple that is in only one tree, as most are. Storm wants a map from root to edge. This map boxes nothing. */
final class Anchors extends AbstractMap<Long, Long> {
    final long root;
    final long edge;

    private Anchors(long root, long edge) {
        this.root = root;
        this.edge = edge;
    }

    static MessageId read(ByteBuffer in) {
        int count = in.getChar();
        if (count <= 1) {
            return count == 0 ? MessageId.makeUnanchored() : MessageId.makeId(new Anchors(in.getLong(), in.getLong()));
        }
        var edges = new HashMap<Long, Long>();
        for (int i = 0; i < count; i++) {
            xor(edges, in.getLong(), in.getLong());
        }
        return MessageId.makeId(edges);
    }

    static void write(Writer out, Map<Long, Long> edges) {
        out.u16(edges.size());
        edges.forEach((root, edge) -> out.u64(root).u64(edge));
    }

    static void xor(Map<Long, Long> edges, long root, long edge) {
        edges.merge(root, edge, (a, b) -> a ^ b);
    }

    @Override
    public int size() {
        return 1;
    }

    @Override
    public Set<Entry<Long, Long>> entrySet() {
        return Set.of(Map.entry(root, edge));
    }
}
