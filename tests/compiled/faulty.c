/* A sound card game, with one fault switched on by a parameter. Each seat gets a hidden card, and
 * the seats then take two public actions each. The higher card wins 1, plus the sum of the actions.
 * With `rare`, the fault shows only where seat 1 holds the highest card and seat 0 has played 2. */
#include <math.h>
#include <signal.h>
#include <stdlib.h>

#include "arena_game.h"

enum {
    NONE, KEEPS_SECRET, SIGNALS_DEAL, SIGNALS_LATER, ERASES_OWN_CARD, ERASES_TURN, FORGETS_ACTION,
    FEATURES_READ_GLOBAL, CARD_IN_GLOBAL, CARD_IN_RULES, CARD_BEHIND_POINTER, MALLOCS,
    POINTS_TO_TABLE, POINTS_TO_RULES, POINTS_TO_HEAP,
    CHANCES_SHORT, CHANCE_NEGATIVE, CHANCE_NAN, CHANCE_UNWRITTEN, UNSORTED,
    REPEATED, OUT_OF_RANGE, NO_ACTIONS, TOO_MANY_ACTIONS, LEGAL_OVERRUN, FEATURES_OVERRUN,
    FEATURES_UNDERRUN, RETURNS_OVERRUN, SIGNALS_OVERRUN, STATE_OVERRUN, WRITES_CONST, UNINITIALISED,
    DRAWS_ITSELF, NO_SUCH_SEAT, PAYS_TOO_MUCH, NOT_ZERO_SUM, RETURNS_NAN, FEATURES_NAN, ENDLESS,
    DRAW_CHANGES_OWN, DRAW_REPEATS_CARD, DRAW_BIASED, DRAW_CONSTANT, CRASHES, HANGS,
    OTHER_VERSION, NO_APPLY, NO_CHANCE, NO_SIGNALS, NO_DETERMINIZE, HUGE_STATE, NO_SEATS
};

typedef struct { int fault, cards, rare, card; } Rules;
typedef struct {
    const int* pointer;
    int cards[2], actions[4], moves, spare;
} State;

static int global_card, *far;
static const int table[1] = {0};

#define R ((Rules*)rules)
#define S ((State*)state)
#define IS(name) (R->fault == name && (!R->rare || (S->cards[1] == R->cards && S->actions[0] == 2)))

static void start(const void* rules, void* state) {
    if (IS(MALLOCS)) S->pointer = (int*)malloc(1 << 26) + (1 << 23);
    if (IS(POINTS_TO_TABLE)) S->pointer = table;
    if (IS(POINTS_TO_RULES)) S->pointer = rules;
    if (IS(POINTS_TO_HEAP)) S->pointer = far;
    if (IS(CARD_BEHIND_POINTER)) S->pointer = far;
}

static int player(const void* rules, const void* state) {
    if (IS(WRITES_CONST)) S->spare = 1;
    if (IS(NO_SUCH_SEAT) && S->moves == 3) return 2;
    return S->moves < 2 ? ARENA_CHANCE : S->moves == 6 ? ARENA_TERMINAL : S->moves % 2;
}

static int legal(const void* rules, const void* state, int* actions) {
    for (int k = 0; k < 3 + IS(LEGAL_OVERRUN); k++) actions[k] = k;
    if (IS(UNSORTED)) actions[0] = 1, actions[1] = 0;
    if (IS(REPEATED)) actions[1] = 0;
    if (IS(OUT_OF_RANGE)) actions[2] = 3;
    return IS(NO_ACTIONS) ? 0 : IS(TOO_MANY_ACTIONS) ? 1 << 30 : 3;
}

static int chance(const void* rules, const void* state, int* outcomes, double* chances) {
    int count = 0;
    for (int card = 1; card <= R->cards; card++) {
        if (card == S->cards[0]) continue;
        if (count || !IS(CHANCE_UNWRITTEN))
            chances[count] = 1.0 / (IS(CHANCES_SHORT) ? R->cards : R->cards - S->moves);
        outcomes[count++] = card - 1;
    }
    if (IS(CHANCE_NEGATIVE)) chances[0] -= 1, chances[1] += 1;
    if (IS(CHANCE_NAN)) chances[0] = NAN;
    return count;
}

static void apply(const void* rules, void* state, int move) {
    volatile int unset[64];
    if (S->moves < 2) S->cards[S->moves] = move + 1;
    else S->actions[S->moves - 2] = move;
    if (S->moves == 1) global_card = *far = move + 1;
    if (S->moves == 1 && IS(CARD_IN_RULES)) R->card = move + 1;
    if (IS(STATE_OVERRUN)) ((char*)state)[sizeof(State)] = 0;
    if (IS(UNINITIALISED)) S->spare = unset[7];
    if (IS(DRAWS_ITSELF)) S->spare = rand();
    if (IS(CRASHES) && S->moves == 4) raise(SIGSEGV);
    while (IS(HANGS)) unset[0] = 0;
    S->moves = IS(ENDLESS) && S->moves == 5 ? 4 : S->moves + 1;
}

static void returns(const void* rules, const void* state, double* out) {
    int second = IS(CARD_IN_GLOBAL) ? global_card : IS(CARD_IN_RULES) ? R->card : S->cards[1];
    if (IS(CARD_BEHIND_POINTER)) second = *S->pointer;
    if (IS(RETURNS_OVERRUN)) out[2] = 0;
    if (S->moves < 6) return;
    double stake = 1 + S->actions[0] + S->actions[1] + S->actions[2] + S->actions[3];
    out[0] = (S->cards[0] > second ? stake : -stake) * (IS(PAYS_TOO_MUCH) ? 10 : 1);
    out[1] = IS(NOT_ZERO_SUM) ? 0 : IS(RETURNS_NAN) ? NAN : -out[0];
}

static int signals(const void* rules, const void* state, int move, int seat, int* out) {
    out[0] = move;
    if (IS(SIGNALS_OVERRUN)) out[ARENA_MAX_SIGNALS] = 0;
    if (IS(SIGNALS_LATER) && S->moves == 3) out[0] += 3 * S->cards[1 - seat];
    if (IS(FORGETS_ACTION) && S->moves == 2 + seat) return 0;
    return S->moves >= 2 || S->moves == seat || IS(SIGNALS_DEAL);
}

static void censor(const void* rules, void* state, int seat) {
    if (!IS(KEEPS_SECRET)) S->cards[1 - seat] = 0;
    if (IS(ERASES_OWN_CARD)) S->cards[seat] = 0;
    if (IS(ERASES_TURN)) S->moves = 0;
}

static void determinize(const void* rules, void* state, int seat, uint64_t* stream) {
    int card = 1 + arena_below(stream, R->cards - 1), again = 1 + arena_below(stream, R->cards - 1);
    if (IS(DRAW_BIASED) && again > card) card = again;
    if (IS(DRAW_CONSTANT)) card = 1;
    S->cards[1 - seat] = card + (card >= S->cards[seat]);
    if (IS(DRAW_REPEATS_CARD)) S->cards[1 - seat] = 1 + arena_below(stream, R->cards);
    if (IS(DRAW_CHANGES_OWN)) S->cards[seat] = 1;
}

static void features(const void* rules, const void* state, int seat, float* out) {
    out[0] = S->cards[seat];
    out[1] = IS(FEATURES_READ_GLOBAL) ? global_card : IS(FEATURES_NAN) ? NAN : S->cards[1 - seat];
    if (IS(FEATURES_OVERRUN)) out[2] = 1;
    if (IS(FEATURES_UNDERRUN)) out[-1] = 1;
}

const char* arena_fill_game(arena_game* game, const double* parameters, int count) {
    Rules* r = game->rules;
    r->fault = parameters[0], r->cards = parameters[1], r->rare = parameters[2];
    if (!far) far = (int*)calloc(1 << 26, 1) + (1 << 23); /* from the library, and the rules */
    if (count != 3 || r->cards < 2) return "a deck needs two cards";
    game->version = ARENA_GAME_VERSION + (r->fault == OTHER_VERSION);
    game->num_players = r->fault == NO_SEATS ? 0 : 2;
    game->num_actions = 3, game->num_outcomes = r->cards, game->num_features = 2;
    game->state_size = r->fault == HUGE_STATE ? ARENA_MAX_STATE_SIZE + 1 : sizeof(State);
    game->start = start, game->player = player, game->legal = legal, game->returns = returns;
    game->censor = censor, game->features = features;
    if (r->fault != NO_APPLY) game->apply = apply;
    if (r->fault != NO_CHANCE) game->chance = chance;
    if (r->fault != NO_SIGNALS) game->signals = signals;
    if (r->fault != NO_DETERMINIZE) game->determinize = determinize;
    return NULL;
}
