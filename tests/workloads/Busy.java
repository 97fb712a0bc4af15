public class Busy {
    static long scramble(int rounds) {
        long value = 1;
        for (int i = 0; i < rounds; i++) {
            value = value * 6364136223846793005L + (value >>> 33);
        }
        return value;
    }

    static long descend(int depth, int rounds) {
        return depth > 0 ? descend(depth - 1, rounds) + 1 : scramble(rounds);
    }

    public static void main(String[] arguments) {
        long end = System.nanoTime() + (long) (1e9 * Double.parseDouble(arguments[0]));
        long total = 0;
        while (System.nanoTime() < end) {
            total += descend(5, 200000);
        }
        System.out.println(ProcessHandle.current().pid() + " " + total);
    }
}
