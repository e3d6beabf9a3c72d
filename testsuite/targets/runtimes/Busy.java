import java.lang.management.ManagementFactory;

/** Spends its time in compiled code. */
public class Busy {
    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    public static void main(String[] arguments) {
        while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < 700000000L)
            fibonacci(27);
    }
}
