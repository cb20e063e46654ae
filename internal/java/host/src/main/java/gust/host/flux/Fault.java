package gust.host.flux;

import java.lang.reflect.InvocationTargetException;

/** A fault of the YAML file. Its message begins with the file and line, and ends with the remedy. */
final class Fault extends RuntimeException {
    static final String ADD_JAR = "name its jar with --jars, or under \"jars\" in the file";

    private static final long serialVersionUID = 1;
    private static final int MAX_CAUSES = 16;

    Fault(Entry at, String message) {
        super(at.text("at") + ": " + message);
    }

    /** Returns the fault for an error in the user's code. The argument "what" names that code. */
    static Fault thrown(Entry at, String what, Throwable error) {
        boolean wrapped = error instanceof InvocationTargetException || error instanceof ExceptionInInitializerError;
        Throwable thrown = wrapped && error.getCause() != null ? error.getCause() : error;
        Throwable root = thrown;
        for (int i = 0; i < MAX_CAUSES && root.getCause() != null; i++) {
            root = root.getCause();
        }
        if (root instanceof ClassNotFoundException) {
            return new Fault(at, what + " needs the class " + root.getMessage() + ", which was not found: " + ADD_JAR);
        }
        if (thrown instanceof UnsupportedClassVersionError) {
            return new Fault(at, thrown.getMessage() + ": point JAVA_HOME at a later Java");
        }
        String cause = root == thrown ? "" : ", caused by " + root;
        return new Fault(at, what + " threw " + thrown + cause + origin(root) + ": check the values that the file gives it");
    }

    /** Returns the innermost place outside the JDK where an error arose. */
    private static String origin(Throwable error) {
        for (StackTraceElement frame : error.getStackTrace()) {
            if (frame.getModuleName() == null) {
                return frame.getFileName() == null ? "" : " (" + frame.getFileName() + ":" + frame.getLineNumber() + ")";
            }
        }
        return "";
    }
}
