// The least that a game can be, in C++: the seats in turn take 1 or 2 stones, and whoever takes the
// last wins 1 from each of the others. The state is as long as it is told to be.
#include "arena_game.h"

struct Rules { int seats, stones, size; };

static const Rules& of(const void* rules) { return *static_cast<const Rules*>(rules); }
static int taken(const void* rules, const void* state) {
    return static_cast<const uint8_t*>(state)[of(rules).size - 1];
}
static int turns(const void* state) { return static_cast<const uint8_t*>(state)[0]; }

const char* arena_fill_game(arena_game* game, const double* parameters, int) {
    Rules& r = *static_cast<Rules*>(game->rules);
    r = {int(parameters[0]), int(parameters[1]), int(parameters[2])};
    game->version = ARENA_GAME_VERSION;
    game->num_players = r.seats, game->num_actions = 2, game->state_size = r.size;
    game->player = [](const void* rules, const void* state) {
        bool is_over = taken(rules, state) == of(rules).stones;
        return is_over ? ARENA_TERMINAL : turns(state) % of(rules).seats;
    };
    game->legal = [](const void* rules, const void* state, int* actions) {
        actions[0] = 0, actions[1] = 1;
        return 1 + (of(rules).stones - taken(rules, state) > 1);
    };
    game->apply = [](const void* rules, void* state, int move) {
        static_cast<uint8_t*>(state)[0]++;
        static_cast<uint8_t*>(state)[of(rules).size - 1] += 1 + move;
    };
    game->returns = [](const void* rules, const void* state, double* out) {
        int seats = of(rules).seats;
        if (taken(rules, state) < of(rules).stones) return;
        for (int seat = 0; seat < seats; seat++)
            out[seat] = seat == (turns(state) - 1) % seats ? seats - 1 : -1;
    };
    return nullptr;
}
