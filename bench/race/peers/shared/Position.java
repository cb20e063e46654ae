package race;

/** A source's place in the endless input. The sources take its lines in turn. */
final class Position {
    long next;
    private final int index;
    private final int tasks;
    private boolean hasPaused;

    Position(int index, int tasks) {
        this.next = index;
        this.index = index;
        this.tasks = tasks;
    }

    /** Returns the number of the next line and moves past it, or returns -1 if that line is not released. */
    long take(long until) {
        if (until == Referee.PAUSED && !hasPaused) {
            hasPaused = true;
            Referee.say("@paused", next);
        }
        next = Math.max(next, Referee.from + index);
        if (next >= until) {
            return -1;
        }
        next += tasks;
        return next - tasks;
    }
}
