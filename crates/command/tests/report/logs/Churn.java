import java.util.Random;

/** Replaces entries of a table at random, which brings on every kind of pause in a small heap. */
public class Churn {
    public static void main(String[] arguments) {
        int steps = Integer.parseInt(arguments[0]);
        Object[] table = new Object[40_000];
        Random random = new Random(1);
        for (int step = 1; step <= steps; step++) {
            table[random.nextInt(table.length)] = new byte[step % 50_000 == 0 ? 1 << 20 : 400];
            // Unfinished lines, so that the log's lines start in the middle of the program's.
            if (step % 40_000 == 0) System.out.print("step [" + step + "] took 12.5ms" + (step % 80_000 == 0 ? "\n" : " "));
        }
        System.gc();
    }
}
