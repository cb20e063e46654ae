package gust.host.submit;

import gust.host.Worker;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.function.Predicate;
import org.apache.storm.utils.DRPCClient;
import org.apache.storm.utils.NimbusClient;

/** Calls a program's main method for "gust jar", with Storm's clients redirected to the command. */
public final class Submitter {
    private Submitter() {
    }

    /** The arguments are the mode, the command's folder, the class, and then the program's own. */
    public static void main(String[] args) throws Throwable {
        Thread.currentThread().setUncaughtExceptionHandler(Failures::print);
        Command command = Command.connect(args[0], Path.of(args[1]));
        MethodHandle main = findMain(args[2]);
        new NimbusClient.LocalOverride(new FrontNimbus());
        if (command.mode() != Command.Mode.CLUSTER) {
            new DRPCClient.LocalOverride(new FrontDrpc());
        }
        String[] own = Arrays.copyOfRange(args, 3, args.length);
        if (command.mode() == Command.Mode.CLUSTER) {
            main.invoke(own); // The JVM then ends as usual, when its last thread ends.
        } else {
            System.exit(runHere(command, main, own));
        }
    }

    private static int runHere(Command command, MethodHandle main, String[] args) throws Exception {
        if (command.mode() == Command.Mode.LOCAL) {
            Worker.listen(command.socket("tasks"));
            // Ctrl-C reaches this JVM too. The hook keeps it alive until its tasks have cleaned up.
            Runtime.getRuntime().addShutdownHook(new Thread(() -> {
                command.tell(anyOtherThread(t -> t.getName().matches("SIG[A-Z]+ handler")) ? "signal" : "exit");
                command.awaitRelease();
            }, "gust-shutdown"));
        }
        try {
            main.invoke(args);
        } catch (Throwable error) {
            Failures.print(Thread.currentThread(), error);
            return 1;
        }
        command.tell(anyOtherThread(t -> !t.isDaemon()) ? "returned" : "finished");
        command.awaitRelease();
        return 0;
    }

    private static boolean anyOtherThread(Predicate<Thread> test) {
        return Thread.getAllStackTraces().keySet().stream().anyMatch(t -> t != Thread.currentThread() && test.test(t));
    }

    private static MethodHandle findMain(String name) throws IllegalAccessException {
        try {
            Class<?> program = Class.forName(name.replace('/', '.'), false, ClassLoader.getSystemClassLoader());
            Method main = program.getMethod("main", String[].class);
            if (Modifier.isStatic(main.getModifiers())) {
                main.setAccessible(true); // The class itself need not be public.
                return MethodHandles.lookup().unreflect(main);
            }
        } catch (ClassNotFoundException e) {
            throw new Refusal(System.getProperty("storm.jar") + " has no class " + name + ": give its whole name, with the package");
        } catch (NoSuchMethodException e) {
            // This is refused below, with a main that is not static.
        }
        throw new Refusal("the class " + name + " has no method \"public static void main(String[])\"");
    }
}
