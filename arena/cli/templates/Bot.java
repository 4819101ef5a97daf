// A bot for agent-arena. It reads one JSON object a line, and answers "hello" and "act".
// Standard output is for answers only: print anything else on System.err.
// To read "view", put a JSON library's jar in this folder, and on the class paths in bot.toml.
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.Arrays;
import java.util.SplittableRandom;

public class Bot {
    static int choose(int[] legalActions, SplittableRandom rng) {
        return legalActions[rng.nextInt(legalActions.length)];
    }

    // The text between two marks of the message.
    static String between(String line, String start, String end) {
        int from = line.indexOf(start) + start.length();
        return line.substring(from, line.indexOf(end, from));
    }

    public static void main(String[] arguments) throws IOException {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        SplittableRandom rng = new SplittableRandom();
        for (String line; (line = input.readLine()) != null; System.out.flush()) {
            String type = between(line, "\"type\": \"", "\"");
            if (type.equals("hello")) {
                System.out.println("{\"ready\": true}");
            } else if (type.equals("reset")) {
                rng = new SplittableRandom(Long.parseLong(between(line, "\"seed\": ", "}")));
            } else if (type.equals("act")) {
                String[] listed = between(line, "\"legal_actions\": [", "]").split(", ");
                int[] legalActions = Arrays.stream(listed).mapToInt(Integer::parseInt).toArray();
                System.out.println("{\"action\": " + choose(legalActions, rng) + "}");
            }
        }
    }
}
