import java.lang.management.ManagementFactory;

/** Spends its time in compiled code, for the given number of milliseconds. */
public class Busy {
    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    static long cpuTime() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    }

    public static void main(String[] arguments) {
        long end = cpuTime() + Long.parseLong(arguments[0]) * 1000000;
        while (cpuTime() < end)
            fibonacci(27);
    }
}
