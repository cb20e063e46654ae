package gust.host.flux;

import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Makes the objects that a file describes, and keeps those that others refer to. */
final class Beans {
    private final Map<String, Object> named = new HashMap<>();

    /** Makes one of Flux's "components". */
    void define(Entry object) {
        named.put(object.text("id"), make(object));
    }

    /** Makes an object that must be of a type. */
    <T> T make(Entry object, Class<T> type) {
        Object made = make(object);
        if (!type.isInstance(made)) {
            throw new Fault(object, made.getClass().getName() + " cannot stand here: name a class that implements " + type.getName());
        }
        return type.cast(made);
    }

    Object make(Entry object) {
        String name = object.text("className");
        try {
            Object made = create(object, Class.forName(name));
            object.entries("properties").forEach(property -> set(made, property));
            for (Entry method : object.entries("configMethods")) {
                call(method, made, method.text("name"), arguments(method, "args"));
            }
            return made;
        } catch (ClassNotFoundException e) {
            throw new Fault(object, "the Java class " + name + " was not found: check its spelling, or " + Fault.ADD_JAR);
        } catch (LinkageError e) {
            throw Fault.thrown(object, name, e);
        }
    }

    /** Calls a public method of an object. */
    static Object call(Entry at, Object target, String name, List<Object> args) {
        List<Method> methods = methods(target.getClass(), name);
        return invoke(at, "method " + name + " of " + target.getClass().getName(), methods, target, args);
    }

    private Object create(Entry object, Class<?> type) {
        List<Object> args = arguments(object, "constructorArgs");
        if (object.has("factory") && args.isEmpty()) { // Flux skips a factory if there are constructorArgs
            String name = object.text("factory");
            String what = "static method " + name + " of " + type.getName();
            List<Method> factories = methods(type, name).stream().filter(method -> Modifier.isStatic(method.getModifiers())).toList();
            Object made = invoke(object, what, factories, null, arguments(object, "factoryArgs"));
            if (made == null) {
                throw new Fault(object, "the " + what + " returned nothing: name one that returns the object");
            }
            return made;
        }
        if (Modifier.isAbstract(type.getModifiers())) {
            throw new Fault(object, type.getName() + " is abstract: name a subclass, or a static method as \"factory\"");
        }
        return invoke(object, "constructor of " + type.getName(), List.<Constructor<?>>of(type.getConstructors()), null, args);
    }

    /** Sets a property through its setter, or else as a public field. */
    private void set(Object target, Entry property) {
        String name = property.text("name");
        String setter = "set" + Character.toUpperCase(name.charAt(0)) + name.substring(1);
        List<Object> args = arguments(property, "args");
        List<Method> setters = methods(target.getClass(), setter);
        Field field = Arrays.stream(target.getClass().getFields()).filter(f -> f.getName().equals(name)).findFirst().orElse(null);
        if (field == null && setters.isEmpty()) {
            throw new Fault(property, target.getClass().getName() + " has neither a public method " + setter + " nor a public field "
                + name + ": check the property's name");
        }
        if (field == null || Overloads.choose(setters, args) != null) {
            call(property, target, setter, args);
            return;
        }
        Overloads.Fit fit = Overloads.fit(args.get(0), field.getType());
        if (fit == null) {
            throw new Fault(property, "the field " + name + " cannot take " + typesOf(args) + ": give it " + describe(field.getType()));
        }
        try {
            field.trySetAccessible();
            field.set(target, fit.value());
        } catch (IllegalAccessException e) {
            throw new Fault(property, "the field " + name + " is read-only: remove this property");
        }
    }

    private List<Object> arguments(Entry owner, String key) {
        var args = new ArrayList<Object>();
        for (Entry arg : owner.entries(key)) {
            if (arg.has("ref")) {
                args.add(named.get(arg.text("ref")));
            } else if (arg.has("reflist")) {
                args.add(new ArrayList<>(((List<?>) arg.value("reflist")).stream().map(named::get).toList()));
            } else {
                args.add(arg.value("value"));
            }
        }
        return args;
    }

    private static List<Method> methods(Class<?> type, String name) {
        return Arrays.stream(type.getMethods()).filter(method -> method.getName().equals(name)).toList();
    }

    private static <E extends Executable> Object invoke(Entry at, String what, List<E> candidates, Object target, List<Object> args) {
        if (candidates.isEmpty()) {
            throw new Fault(at, "there is no public " + what + ": check the name, and the version of the jar");
        }
        Overloads.Call<E> call = Overloads.choose(candidates, args);
        if (call == null) {
            String choices = candidates.stream().map(Beans::signature).distinct().sorted().collect(Collectors.joining(" or "));
            throw new Fault(at, "no " + what + " takes " + typesOf(args) + ": give it " + choices);
        }
        call.target().trySetAccessible(); // A factory may return an object of a class that is not public.
        try {
            if (call.target() instanceof Method method) {
                return method.invoke(target, call.args());
            }
            return ((Constructor<?>) call.target()).newInstance(call.args());
        } catch (ReflectiveOperationException e) {
            throw Fault.thrown(at, "the " + what, e);
        }
    }

    /** Names only the types of arguments, since a value may be a password. */
    private static String typesOf(List<Object> args) {
        return args.stream().map(arg -> arg == null ? "null" : arg.getClass().getSimpleName()).collect(Collectors.joining(", ", "(", ")"));
    }

    private static String signature(Executable target) {
        return Arrays.stream(target.getParameterTypes()).map(Beans::describe).collect(Collectors.joining(", ", "(", ")"));
    }

    private static String describe(Class<?> type) {
        if (!type.isEnum()) {
            return type.getSimpleName();
        }
        return Arrays.stream(type.getEnumConstants()).map(constant -> ((Enum<?>) constant).name()).collect(Collectors.joining("|"));
    }
}
