// Known stacks. usage: java Shapes SECONDS SHAPE... Each shape runs for that long.

import java.io.InputStream;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.nio.charset.StandardCharsets;
import java.util.function.LongUnaryOperator;
import java.util.zip.CRC32;

public class Shapes {
    static long nanoseconds;
    static volatile long sink;
    static int steps = 12000;

    static void leaf() {
        long value = sink;
        for (long stop = System.nanoTime() + nanoseconds; System.nanoTime() < stop;) {
            for (int i = 0; i < 5000; i++)
                value = value * 31 + (value >>> 7) + i;
        }
        sink = value;
    }

    static void repeat(Runnable work) {
        for (long stop = System.nanoTime() + nanoseconds; System.nanoTime() < stop;) {
            for (int i = 0; i < 20; i++)
                work.run();
        }
    }

    static class Widget {
        Widget() { leaf(); }
    }

    static void method() { new Widget(); }

    static void lambda() {
        Runnable work = () -> leaf();
        work.run();
    }

    static void handle() throws Throwable {
        MethodHandle target = MethodHandles.lookup().findStatic(Shapes.class, "leaf",
                                                                MethodType.methodType(void.class));
        target.invokeExact();
    }

    static class Worker implements Runnable {
        public void run() { leaf(); }
    }

    static void thread() throws Exception {
        Thread thread = new Thread(new Worker());
        thread.start();
        thread.join();
    }

    static void yielding(int depth) {
        if (depth > 0) {
            yielding(depth - 1);
            return;
        }
        Thread.yield();
        leaf();
    }

    // One has never left its carrier. The other comes back with most of its frames in the heap.
    static void virtual() throws Exception {
        var start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        ((Thread) start.invoke(null, new Worker())).join();
        ((Thread) start.invoke(null, (Runnable) () -> yielding(20))).join();
    }

    static native void inC();
    static void fromC() { leaf(); }

    static void through_c() {
        System.load(System.getenv("SHAPES_FOLDER") + "/calls_c.so");
        inC();
    }

    static void recurse(int depth) {
        if (depth == 0)
            leaf();
        else
            recurse(depth - 1);
    }

    static void recursion() { recurse(29); }
    static void abyss() { recurse(5000); }
    static void größe_计算_𠀀() { leaf(); }
    static void unicode() { größe_计算_𠀀(); }

    static long heavy(long value) {
        for (int i = 0; i < steps; i++) value = value * 31 + (value >>> 7) + i; // the heavy line
        return value;
    }

    static long light(long value) {
        for (int i = 0; i < steps; i++) value = value * 31 + (value >>> 7) + i; // the light line
        return value;
    }

    static void three_to_one() { sink = heavy(heavy(light(heavy(sink)))); }
    static void split() { repeat(Shapes::three_to_one); }

    // Each is called only by the one whose name is a letter shorter.
    static int calls(int n) { return a(n) + b(n + 1); }
    static int a(int n) { return (n & 1) == 0 ? aa(n >> 1) + 1 : ab(n >> 1); }
    static int b(int n) { return (n & 1) == 0 ? ba(n >> 1) : bb(n >> 1) + 1; }
    static int aa(int n) { return aaa(n) + aab(n); }
    static int ab(int n) { return aba(n, 1, 2, 3, 4, 5, 6, 7, 8); }
    static int ba(int n) { return n * 3; }
    static int bb(int n) { return bba(n) + 2; }
    static int aaa(int n) { return new int[1 + (n & 7)].length; }
    static int aab(int n) { return n ^ 5; }
    static int aba(int n, int p, int q, int r, int s, int t, int u, int v, int w) { return n + w; }
    static synchronized int bba(int n) { return n + 7; }

    static void storm() {
        repeat(() -> {
            for (int n = 0; n < 200; n++)
                sink += calls(n);
        });
    }

    static void stubs() {
        byte[] from = new byte[1 << 16], to = new byte[1 << 16];
        CRC32 sum = new CRC32();
        repeat(() -> {
            System.arraycopy(from, 0, to, 1, from.length - 1);
            sum.update(to);
        });
    }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    // Each copy of Made000000 has its own number in its names, is compiled, and is then unloaded.
    static void churn() throws Exception {
        String template;
        try (InputStream in = Shapes.class.getResourceAsStream("Shapes$Made000000.class")) {
            template = new String(in.readAllBytes(), StandardCharsets.ISO_8859_1);
        }
        int number = 100000;
        for (long stop = System.nanoTime() + nanoseconds; System.nanoTime() < stop; number++) {
            byte[] bytes = template.replace("000000", "" + number)
                               .getBytes(StandardCharsets.ISO_8859_1);
            var made = (LongUnaryOperator) new Loader().define(bytes).getConstructor().newInstance();
            switch (number % 3) {
            case 0 -> remainder0(made);
            case 1 -> remainder1(made);
            default -> remainder2(made);
            }
            if (number % 8 == 0)
                System.gc();
        }
    }

    // These callers outlive the copies, and show which of them a sample cannot have been in.
    static void remainder0(LongUnaryOperator made) { use(made); }
    static void remainder1(LongUnaryOperator made) { use(made); }
    static void remainder2(LongUnaryOperator made) { use(made); }

    static void use(LongUnaryOperator made) {
        for (int i = 0; i < 3000; i++)
            sink += made.applyAsLong(i);
    }

    public static class Made000000 implements LongUnaryOperator {
        public long applyAsLong(long value) { return f000000(value) + 1; }
        static long f000000(long value) { return g000000(value) + 1; }

        static long g000000(long value) {
            for (int i = 0; i < 500; i++)
                value = value * 31 + (value >>> 7) + i;
            return value;
        }
    }

    static void nap() throws Exception { Thread.sleep(nanoseconds / 1000000); }

    static void hang() throws Exception {
        System.out.println("ready");
        nap();
    }

    static void pause() throws Exception {
        System.out.println("ready");
        System.in.read();
    }

    public static void main(String[] arguments) throws Throwable {
        nanoseconds = (long) (Double.parseDouble(arguments[0]) * 1e9);
        for (int i = 1; i < arguments.length; i++) {
            switch (arguments[i]) {
            case "method" -> method();
            case "lambda" -> lambda();
            case "handle" -> handle();
            case "thread" -> thread();
            case "virtual" -> virtual();
            case "through_c" -> through_c();
            case "recursion" -> recursion();
            case "abyss" -> abyss();
            case "unicode" -> unicode();
            case "split" -> split();
            case "storm" -> storm();
            case "stubs" -> stubs();
            case "churn" -> churn();
            case "hang" -> hang();
            case "pause" -> pause();
            default -> throw new IllegalArgumentException(arguments[i]);
            }
        }
    }
}
