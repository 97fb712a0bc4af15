import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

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
        // CPU time, so that a busy machine does not change the number of samples.
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        long end = clock.getCurrentThreadCpuTime() + (long) (1e9 * Double.parseDouble(arguments[0]));
        long total = 0;
        while (clock.getCurrentThreadCpuTime() < end) {
            total += descend(5, 200000);
        }
        System.out.println(ProcessHandle.current().pid() + " " + total);
    }
}
