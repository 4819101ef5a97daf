// A bot for agent-arena. It reads one JSON object a line, and answers "hello" and "act".
// Standard output is for answers only: print anything else with eprintln!.
// To read "view", build with Cargo and a JSON crate, such as serde_json.
use std::io::{self, BufRead};

fn choose(legal_actions: &[u32], rng: &mut u64) -> u32 {
    *rng = rng.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    legal_actions[(*rng >> 33) as usize % legal_actions.len()]
}

// The text between two marks of the message.
fn between<'a>(line: &'a str, start: &str, end: char) -> &'a str {
    line.split_once(start).unwrap().1.split(end).next().unwrap()
}

fn main() {
    let mut rng: u64 = 0;
    for line in io::stdin().lock().lines().map(Result::unwrap) {
        match between(&line, "\"type\": \"", '"') {
            "hello" => println!("{{\"ready\": true}}"),
            "reset" => rng = between(&line, "\"seed\": ", '}').parse().unwrap(),
            "act" => {
                let listed = between(&line, "\"legal_actions\": [", ']').split(", ");
                let legal_actions: Vec<u32> = listed.map(|text| text.parse().unwrap()).collect();
                println!("{{\"action\": {}}}", choose(&legal_actions, &mut rng));
            }
            _ => {}
        }
    }
}
