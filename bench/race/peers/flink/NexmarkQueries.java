package race;

import java.util.List;
import java.util.Map;
import race.NexmarkEvents.Kind;

/** Nexmark's tables and queries, as SQL. Their settings are in nexmark_settings.go. */
final class NexmarkQueries {
    private NexmarkQueries() {}

    /**
     * A query, and the columns of its result that depend on how a tie is broken.
     * Its tables have watermarks only if it uses event time.
     */
    record Query(String sql, boolean eventTime, List<String> tied) {
        boolean reads(Kind kind) {
            return sql.matches("(?s).*(FROM|JOIN|TABLE) " + kind.table + "\\b.*");
        }

        /** The published tables have no primary keys. With them, a join finds its row without a scan. */
        String declare(Kind kind) {
            String columns = switch (kind) {
                case PERSON -> """
                    id BIGINT PRIMARY KEY NOT ENFORCED, name STRING NOT NULL, email STRING NOT NULL, credit_card STRING NOT NULL,
                    city STRING NOT NULL, us_state STRING NOT NULL, joined TIMESTAMP(3) NOT NULL, extra STRING NOT NULL""";
                case AUCTION -> """
                    id BIGINT PRIMARY KEY NOT ENFORCED, item_name STRING NOT NULL, description STRING NOT NULL, initial_bid BIGINT NOT NULL,
                    reserve BIGINT NOT NULL, opened TIMESTAMP(3) NOT NULL, expires TIMESTAMP(3) NOT NULL, seller BIGINT NOT NULL,
                    category BIGINT NOT NULL, extra STRING NOT NULL""";
                case BID -> """
                    auction BIGINT NOT NULL, bidder BIGINT NOT NULL, price BIGINT NOT NULL, channel STRING NOT NULL, url STRING NOT NULL,
                    placed TIMESTAMP(3) NOT NULL, extra STRING NOT NULL""";
            };
            String time = switch (kind) {
                case PERSON -> "joined";
                case AUCTION -> "opened";
                case BID -> "placed";
            };
            String watermark = eventTime ? ", WATERMARK FOR " + time + " AS SOURCE_WATERMARK()" : "";
            return "CREATE TABLE " + kind.table + " (" + columns + watermark + ") WITH ('connector' = 'nexmark')";
        }
    }

    private static Map.Entry<String, Query> query(String name, String sql, String... tied) {
        return Map.entry(name, new Query(sql, false, List.of(tied)));
    }

    private static Map.Entry<String, Query> inEventTime(String name, String sql, String... tied) {
        return Map.entry(name, new Query(sql, true, List.of(tied)));
    }

    static final Map<String, Query> ALL = Map.ofEntries(
        query("q0", "SELECT auction, bidder, price, placed, extra FROM bids"),
        query("q1", "SELECT auction, bidder, 908 * price AS price, placed, extra FROM bids"),
        query("q2", "SELECT auction, price FROM bids WHERE MOD(auction, 123) = 0"),
        query("q3", """
            SELECT p.name, p.city, p.us_state, a.id
            FROM auctions a JOIN persons p ON p.id = a.seller
            WHERE a.category = 10 AND p.us_state IN ('OR', 'ID', 'CA')"""),
        query("q4", """
            WITH winners AS (
                SELECT a.category, MAX(b.price) AS price
                FROM auctions a JOIN bids b ON b.auction = a.id AND b.placed BETWEEN a.opened AND a.expires
                GROUP BY a.id, a.category)
            SELECT category, AVG(price) AS price FROM winners GROUP BY category"""),
        // A window top-N would keep only one of the auctions that share the highest count.
        inEventTime("q5", """
            WITH tallies AS (
                SELECT window_start, window_end, auction, COUNT(*) AS tally
                FROM HOP(TABLE bids, DESCRIPTOR(placed), INTERVAL '2' SECOND, INTERVAL '10' SECOND)
                GROUP BY window_start, window_end, auction),
            most AS (SELECT window_start, window_end, MAX(tally) AS tally FROM tallies GROUP BY window_start, window_end)
            SELECT t.auction, t.tally
            FROM tallies t JOIN most m ON m.window_start = t.window_start AND m.window_end = t.window_end AND m.tally = t.tally"""),
        // This top-1 updates each window's row until it is final. It takes half the time of the published join, and a
        // sixth of a window top-N's. It leaves the same rows unless two bids share a highest price, which the checksum would show.
        inEventTime("q7", """
            WITH offers AS (
                SELECT auction, bidder, price, CAST(placed AS TIMESTAMP(3)) AS placed, extra, window_start AS began
                FROM TUMBLE(TABLE bids, DESCRIPTOR(placed), INTERVAL '10' SECOND)),
            ranked AS (SELECT *, ROW_NUMBER() OVER (PARTITION BY began ORDER BY price DESC) AS place FROM offers)
            SELECT auction, bidder, price, placed, extra FROM ranked WHERE place = 1"""),
        inEventTime("q8", """
            WITH members AS (
                SELECT window_start, window_end, id, name FROM TUMBLE(TABLE persons, DESCRIPTOR(joined), INTERVAL '10' SECOND)),
            sellers AS (
                SELECT window_start, window_end, seller FROM TUMBLE(TABLE auctions, DESCRIPTOR(opened), INTERVAL '10' SECOND)
                GROUP BY window_start, window_end, seller)
            SELECT m.id, m.name, m.window_start AS began
            FROM members m JOIN sellers s ON s.window_start = m.window_start AND s.window_end = m.window_end AND s.seller = m.id"""),
        // Without the first step, Flink would keep each bid's channel and URL too.
        query("q9", """
            WITH offers AS (SELECT auction, bidder, price, placed, extra FROM bids),
            ranked AS (
                SELECT a.*, b.bidder, b.price, b.placed, b.extra AS bid_extra,
                    ROW_NUMBER() OVER (PARTITION BY a.id ORDER BY b.price DESC, b.placed) AS place
                FROM auctions a JOIN offers b ON b.auction = a.id AND b.placed BETWEEN a.opened AND a.expires)
            SELECT id, item_name, description, initial_bid, reserve, opened, expires, seller, category, extra, bidder, price, placed, bid_extra
            FROM ranked WHERE place = 1""", "bidder", "bid_extra"),
        inEventTime("q11", """
            SELECT bidder, COUNT(*) AS tally, SESSION_START(placed, INTERVAL '10' SECOND) AS began, SESSION_END(placed, INTERVAL '10' SECOND) AS ended
            FROM bids GROUP BY bidder, SESSION(placed, INTERVAL '10' SECOND)"""),
        // The published query formats each bid's day as text, which is slower.
        query("q15", """
            WITH levels AS (
                SELECT CAST(placed AS DATE) AS bid_day, auction, bidder,
                    price < 10000 AS low, price >= 10000 AND price < 1000000 AS middle, price >= 1000000 AS high
                FROM bids)
            SELECT CAST(bid_day AS STRING),
                COUNT(*), COUNT(*) FILTER (WHERE low), COUNT(*) FILTER (WHERE middle), COUNT(*) FILTER (WHERE high),
                COUNT(DISTINCT bidder), COUNT(DISTINCT bidder) FILTER (WHERE low),
                COUNT(DISTINCT bidder) FILTER (WHERE middle), COUNT(DISTINCT bidder) FILTER (WHERE high),
                COUNT(DISTINCT auction), COUNT(DISTINCT auction) FILTER (WHERE low),
                COUNT(DISTINCT auction) FILTER (WHERE middle), COUNT(DISTINCT auction) FILTER (WHERE high)
            FROM levels GROUP BY bid_day"""),
        inEventTime("q18", """
            WITH ranked AS (SELECT *, ROW_NUMBER() OVER (PARTITION BY bidder, auction ORDER BY placed DESC) AS place FROM bids)
            SELECT auction, bidder, price, channel, url, placed, extra FROM ranked WHERE place = 1""", "price", "channel", "url", "extra"),
        query("q19", """
            WITH ranked AS (SELECT *, ROW_NUMBER() OVER (PARTITION BY auction ORDER BY price DESC) AS place FROM bids)
            SELECT * FROM ranked WHERE place <= 10""", "bidder", "channel", "url", "placed", "extra"),
        query("q20", """
            SELECT b.*, a.item_name, a.description, a.initial_bid, a.reserve, a.opened, a.expires, a.seller, a.category, a.extra AS auction_extra
            FROM bids b JOIN auctions a ON a.id = b.auction
            WHERE a.category = 10"""));
}
