// A bot for agent-arena. It reads one JSON object a line, and answers "hello" and "act".
// Standard output is for answers only: print anything else on std::cerr.
// To read "view", put a JSON library's header, such as nlohmann's json.hpp, in this folder.
#include <iostream>
#include <random>
#include <sstream>
#include <string>
#include <vector>

// The text after a key of the message.
std::string after(const std::string& line, const std::string& key) {
    const std::string start = "\"" + key + "\": ";
    return line.substr(line.find(start) + start.size());
}

int choose(const std::vector<int>& legal_actions, std::mt19937& rng) {
    return legal_actions[rng() % legal_actions.size()];
}

int main() {
    std::ios::sync_with_stdio(false);
    std::mt19937 rng;
    for (std::string line; std::getline(std::cin, line);) {
        const std::string type = after(line, "type");
        if (type.rfind("\"hello\"", 0) == 0) {
            std::cout << "{\"ready\": true}" << std::endl;
        } else if (type.rfind("\"reset\"", 0) == 0) {
            rng.seed(std::stoul(after(line, "seed")));
        } else if (type.rfind("\"act\"", 0) == 0) {
            std::istringstream list(after(line, "legal_actions"));
            std::vector<int> legal_actions;
            char mark;
            for (int action; list >> mark && mark != ']' && list >> action;) {
                legal_actions.push_back(action);
            }
            std::cout << "{\"action\": " << choose(legal_actions, rng) << "}" << std::endl;
        }
    }
}
