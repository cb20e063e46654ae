package race;

import java.nio.charset.StandardCharsets;
import java.util.stream.Stream;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.BoxedWrapperRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinaryStringData;

/**
 * Makes one partition's events. They equal those of internal/nexmark/events.go, which explains them.
 *
 * <p>Each kind of event has one row, which is reused. A text is a slice of one long random text, and is not copied.
 */
final class NexmarkEvents {
    static final int PARTITIONS = 2;
    static final int ROUND_EVENTS = 50;
    static final long GOLDEN = 0x9e3779b97f4a7c15L;

    /** A kind of event, with its table. The number of columns tells the kind of a row. */
    enum Kind {
        PERSON("persons", 8),
        AUCTION("auctions", 10),
        BID("bids", 7);

        final String table;
        final int columns;

        Kind(String table, int columns) {
            this.table = table;
            this.columns = columns;
        }
    }

    private static final int ROUND_AUCTIONS = 3;
    private static final long PARTITION_ROUNDS = 100_000_000;
    private static final long START_MILLIS = 1_767_225_599_000L;
    private static final long FIRST_ID = 1000;
    private static final int ACTIVE_PERSONS = 1000, OPEN_AUCTIONS = 100, LEAD = 10, HOT_EVERY = 100;
    private static final int LONGEST_AUCTION = 2 * OPEN_AUCTIONS / ROUND_AUCTIONS;
    private static final int TEXT_BYTES = 1 << 20, LONGEST_TEXT = 1024, CHANNEL_COUNT = 10_000;

    private static final BinaryStringData[] STATES = texts("AZ", "CA", "ID", "OR", "WA", "WY");
    private static final BinaryStringData[] CITIES =
        texts("Tucson", "San Diego", "Sacramento", "Nampa", "Eugene", "Salem", "Spokane", "Tacoma", "Casper", "Laramie");
    private static final BinaryStringData[] CHANNELS = new BinaryStringData[CHANNEL_COUNT], URLS = new BinaryStringData[CHANNEL_COUNT];
    private static final MemorySegment[] TEXT;

    static {
        byte[] letters = new byte[TEXT_BYTES + LONGEST_TEXT];
        for (int i = 0; i < letters.length; i++) {
            letters[i] = (byte) ('a' + scale(mix((i + 1) * GOLDEN), 26));
        }
        TEXT = new MemorySegment[] {MemorySegmentFactory.wrap(letters)};
        String[] named = {"web", "app", "mail", "partner"};
        for (int i = 0; i < CHANNEL_COUNT; i++) {
            CHANNELS[i] = text(i < named.length ? named[i] : "channel-" + i);
            URLS[i] = text("https://auctions.example.com/" + new String(letters, 16 * i, 16, StandardCharsets.US_ASCII) + "/item?query=1&channel=" + i);
        }
    }

    private final int partition;
    private final BoxedWrapperRowData person = new BoxedWrapperRowData(Kind.PERSON.columns);
    private final BoxedWrapperRowData auction = new BoxedWrapperRowData(Kind.AUCTION.columns);
    private final BoxedWrapperRowData bid = new BoxedWrapperRowData(Kind.BID.columns);
    private final BinaryStringData name = slice(person, 1), email = slice(person, 2), creditCard = slice(person, 3), personExtra = slice(person, 7);
    private final BinaryStringData itemName = slice(auction, 1), description = slice(auction, 2), auctionExtra = slice(auction, 9);
    private final BinaryStringData bidExtra = slice(bid, 6);
    private long random;
    private long round = -1;

    NexmarkEvents(int partition) {
        this.partition = partition;
    }

    static long millisOf(long n) {
        return START_MILLIS + n / ROUND_EVENTS;
    }

    /** Returns event number n. The row is valid until the next call. */
    RowData event(long n) {
        if (round != n / ROUND_EVENTS) {
            round = n / ROUND_EVENTS;
            var time = TimestampData.fromEpochMillis(millisOf(n));
            person.setNonPrimitiveValue(6, time);
            auction.setNonPrimitiveValue(5, time);
            bid.setNonPrimitiveValue(5, time);
        }
        random = mix(n * PARTITIONS + partition + 1);
        long place = n % ROUND_EVENTS;
        if (place > ROUND_AUCTIONS) {
            return bid();
        }
        return place == 0 ? person() : auction(n);
    }

    private RowData person() {
        person.setLong(0, personId(round));
        letters(name, 8, 16);
        letters(email, 12, 20);
        letters(creditCard, 19, 19);
        person.setNonPrimitiveValue(4, CITIES[(int) below(CITIES.length)]);
        person.setNonPrimitiveValue(5, STATES[(int) below(STATES.length)]);
        letters(personExtra, 108, 162);
        return person;
    }

    private RowData auction(long n) {
        auction.setLong(0, auctionId(round * ROUND_AUCTIONS + n % ROUND_EVENTS - 1));
        letters(itemName, 3, 20);
        letters(description, 3, 100);
        long initialBid = price();
        auction.setLong(3, initialBid);
        auction.setLong(4, initialBid + price());
        auction.setNonPrimitiveValue(6, TimestampData.fromEpochMillis(millisOf(n) + 1 + below(LONGEST_AUCTION)));
        auction.setLong(7, personId(pick(round, ACTIVE_PERSONS, 4, 0)));
        auction.setLong(8, 10 + below(5));
        letters(auctionExtra, 312, 468);
        return auction;
    }

    private RowData bid() {
        bid.setLong(0, auctionId(pick((round + 1) * ROUND_AUCTIONS - 1, OPEN_AUCTIONS, 2, 0)));
        bid.setLong(1, personId(pick(round, ACTIVE_PERSONS, 4, 1)));
        bid.setLong(2, price());
        long drawn = below(2 * CHANNEL_COUNT);
        int channel = (int) choose(CHANNEL_COUNT - 1 - drawn, drawn & 3, drawn);
        bid.setNonPrimitiveValue(3, CHANNELS[channel]);
        bid.setNonPrimitiveValue(4, URLS[channel]);
        letters(bidExtra, 54, 82);
        return bid;
    }

    private long personId(long index) {
        return FIRST_ID + partition * PARTITION_ROUNDS + index;
    }

    private long auctionId(long index) {
        return FIRST_ID + partition * PARTITION_ROUNDS * ROUND_AUCTIONS + index;
    }

    private void letters(BinaryStringData slice, int least, int most) {
        long drawn = next();
        slice.getBinarySection().pointTo(TEXT, (int) drawn & (TEXT_BYTES - 1), least + (int) scale(drawn, most - least + 1));
    }

    private long price() {
        long drawn = next();
        long least = 100L << scale(drawn, 20);
        return least + scale(Long.rotateLeft(drawn, 32), least);
    }

    private long pick(long newest, long few, long oneIn, long offset) {
        long drawn = next();
        long oldest = Math.max(newest - few + 1, 0);
        return choose(-(drawn & (oneIn - 1)), newest / HOT_EVERY * HOT_EVERY + offset, oldest + scale(drawn, newest - oldest + 1 + LEAD));
    }

    /** Returns a if sign is negative, and otherwise b. It has no branch, as in Gust's generator. */
    private static long choose(long sign, long a, long b) {
        long mask = sign >> 63;
        return a & mask | b & ~mask;
    }

    private long below(long n) {
        return scale(next(), n);
    }

    private long next() {
        random += GOLDEN;
        return mix(random);
    }

    static long mix(long x) {
        x = (x ^ x >>> 30) * 0xbf58476d1ce4e5b9L;
        x = (x ^ x >>> 27) * 0x94d049bb133111ebL;
        return x ^ x >>> 31;
    }

    private static long scale(long drawn, long n) {
        return (drawn >>> 32) * n >>> 32;
    }

    /** Puts a text into a column, and returns it so that it can be pointed at other letters. */
    private static BinaryStringData slice(BoxedWrapperRowData row, int column) {
        var slice = BinaryStringData.fromAddress(TEXT, 0, 0);
        row.setNonPrimitiveValue(column, slice);
        return slice;
    }

    private static BinaryStringData text(String text) {
        return BinaryStringData.fromBytes(text.getBytes(StandardCharsets.US_ASCII));
    }

    private static BinaryStringData[] texts(String... texts) {
        return Stream.of(texts).map(NexmarkEvents::text).toArray(BinaryStringData[]::new);
    }
}
