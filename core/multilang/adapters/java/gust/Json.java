package gust;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * JSON as null, Boolean, Long, BigInteger, Double, String, List and Map. It reads only what the
 * worker writes, so it checks little.
 */
final class Json {
    private final String text;
    private int at;

    private Json(String text) {
        this.text = text;
    }

    static Object parse(String text) {
        return new Json(text + '\n').value(); // A number is read up to the character after it.
    }

    static String text(Object value) {
        return write(new StringBuilder(), value).toString();
    }

    private boolean take(char c) {
        while (Character.isWhitespace(text.charAt(at))) {
            at++;
        }
        boolean found = text.charAt(at) == c;
        at += found ? 1 : 0;
        return found;
    }

    private Object value() {
        if (take('"')) {
            return string();
        }
        if (take('[')) {
            List<Object> list = new ArrayList<>();
            for (; !take(']'); take(',')) {
                list.add(value());
            }
            return list;
        }
        if (take('{')) {
            Map<Object, Object> map = new LinkedHashMap<>();
            for (; !take('}'); take(',')) {
                Object key = value();
                take(':');
                map.put(key, value());
            }
            return map;
        }
        int start = at;
        while (",]} \t\r\n".indexOf(text.charAt(at)) < 0) {
            at++;
        }
        return word(text.substring(start, at));
    }

    private static Object word(String word) {
        if (word.equals("null")) {
            return null;
        }
        if (word.equals("true") || word.equals("false")) {
            return Boolean.valueOf(word);
        }
        if (!word.chars().allMatch(c -> c == '-' || Character.isDigit(c))) {
            return Double.valueOf(word);
        }
        BigInteger whole = new BigInteger(word);
        return whole.bitLength() < 64 ? (Object) whole.longValue() : whole;
    }

    private String string() {
        StringBuilder s = new StringBuilder();
        for (char c; (c = text.charAt(at++)) != '"'; s.append(c)) {
            if (c != '\\') {
                continue;
            }
            if ((c = text.charAt(at++)) == 'u') {
                c = (char) Integer.parseInt(text, at, at += 4, 16);
            } else {
                c = "\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(c));
            }
        }
        return s.toString();
    }

    static StringBuilder write(StringBuilder out, Object value) {
        if (value == null || value instanceof Boolean) {
            return out.append(value);
        }
        if (value instanceof Number n) {
            // Such as Clojure's ratios, whose own text is not JSON.
            return out.append(n.toString().contains("/") ? (Object) n.doubleValue() : n);
        }
        if (value instanceof CharSequence s) {
            return quote(out, s);
        }
        String comma = "";
        if (value instanceof Map<?, ?> map) {
            out.append('{');
            for (Map.Entry<?, ?> entry : map.entrySet()) {
                write(quote(out.append(comma), String.valueOf(entry.getKey())).append(':'), entry.getValue());
                comma = ",";
            }
            return out.append('}');
        }
        if (value instanceof Iterable<?> items) {
            out.append('[');
            for (Object item : items) {
                write(out.append(comma), item);
                comma = ",";
            }
            return out.append(']');
        }
        throw new IllegalArgumentException("JSON has no form for a " + value.getClass().getName());
    }

    private static StringBuilder quote(StringBuilder out, CharSequence s) {
        out.append('"');
        for (int i = 0; i < s.length(); i++) {
            char c = s.charAt(i);
            if (c < ' ' || c > '~' || c == '"' || c == '\\') {
                out.append("\\u").append(Integer.toHexString(0x10000 | c), 1, 5);
            } else {
                out.append(c);
            }
        }
        return out.append('"');
    }
}
