package gust;

/** Throw it to make the current tuple a dead letter, which is not replayed. Storm only fails the tuple. */
public class Reject extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** Takes the cause that the dead letter will show. */
    public Reject(String reason) {
        super(reason);
    }
}
