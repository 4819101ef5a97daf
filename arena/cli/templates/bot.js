// A bot for agent-arena. It reads one JSON object a line, and answers "hello" and "act".
// Standard output is for answers only: print anything else with console.error.
const readline = require("node:readline");

let state = 0;

// From 0 up to 1. Unlike Math.random, it follows the seed, so that games repeat.
function random() {
  state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
  return state / 2 ** 32;
}

// message.view is the position, as this seat sees it.
function choose(message) {
  return message.legal_actions[Math.floor(random() * message.legal_actions.length)];
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const message = JSON.parse(line);
  if (message.type === "hello") console.log(JSON.stringify({ ready: true }));
  if (message.type === "reset") state = message.seed;
  if (message.type === "act") console.log(JSON.stringify({ action: choose(message) }));
});
