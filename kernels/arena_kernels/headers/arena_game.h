/* The rules of a compiled game for agent-arena, as a struct of functions. C99, or C++.
 *
 * A state is `state_size` plain bytes, aligned to 8, which the harness owns. It copies them,
 * compares them and sends them to other processes. So a state holds no pointer, and a function
 * depends on its arguments alone: it keeps nothing in a global, and draws no chance itself.
 * Several threads may call it at once.
 *
 * `arena check` tests all that this file asks for. This file is under the MIT licence, and a game
 * may ship a copy of it.
 */
#ifndef ARENA_GAME_H
#define ARENA_GAME_H

#include <stdint.h>

#define ARENA_GAME_VERSION 1

#define ARENA_CHANCE (-1)
#define ARENA_TERMINAL (-2)

#define ARENA_MAX_PLAYERS 1024
#define ARENA_MAX_COUNT 16777216 /* of actions, of outcomes, and of features */
#define ARENA_MAX_STATE_SIZE 65536
#define ARENA_MAX_SIGNALS 256 /* that one seat gets from one move */
#define ARENA_RULES_SIZE 65536

#ifdef __cplusplus
extern "C" {
#endif

struct _object; /* Python's PyObject */

/* The harness hands this over zeroed, but for `rules`. Leave what the game does not need. */
typedef struct arena_game {
    int version;      /* ARENA_GAME_VERSION */
    int num_players;  /* seats are numbered from 0 */
    int num_actions;  /* actions are numbered below this */
    int num_outcomes; /* and chance's outcomes below this; 0 in a game without chance */
    int num_features; /* 0 in a game without `features` */
    int state_size;

    /* The first argument of every function. It points to ARENA_RULES_SIZE zeroed bytes, for the
     * game's parameters and tables. You may point it to anything else that outlives the game. */
    void* rules;

    /* ---- Every game has these four. ---- */

    /* The seat to act, or ARENA_CHANCE, or ARENA_TERMINAL. Every game must end. */
    int (*player)(const void* rules, const void* state);
    /* Write the seat's legal actions in ascending order, and return how many: one or more. */
    int (*legal)(const void* rules, const void* state, int* actions);
    /* Play a legal action, or one of chance's outcomes. */
    void (*apply)(const void* rules, void* state, int move);
    /* Write what each seat has earned so far, in any state. `out` is zeroed. */
    void (*returns)(const void* rules, const void* state, double* out);

    /* Set up a zeroed state. Without it, the game starts from zeros. */
    void (*start)(const void* rules, void* state);
    /* Write chance's outcomes in ascending order, with their chances, and return how many. The
     * chances are above 0, and sum to 1. */
    int (*chance)(const void* rules, const void* state, int* outcomes, double* chances);

    /* ---- A game that hides anything has `signals` and `censor`, and they must agree. ----
     * Without them, every seat sees every move. */

    /* Write what `seat` perceives of `move`, which is yet to be applied, as any numbers, and return
     * how many. A seat's signals so far are its information state: they tell it all that it has
     * seen and done, its own actions included. */
    int (*signals)(const void* rules, const void* state, int move, int seat, int* out);
    /* Erase what is hidden from `seat`, and keep what it has learned about that. At the seat's
     * turn, the same signals must leave the same bytes. `player` must still tell whether it is the
     * seat's turn, and `legal` must give the same actions. */
    void (*censor)(const void* rules, void* state, int seat);
    /* For search. At the turn of `seat`, fill in what `censor` erased, to make a state that play
     * can reach. Draw as chance would, from `stream`, and infer nothing from others' choices. */
    void (*determinize)(const void* rules, void* state, int seat, uint64_t* stream);

    /* ---- What a seat is shown. The state is always censored, but may be at any turn. ---- */

    /* For networks. Write `num_features` finite numbers. `out` is zeroed. */
    void (*features)(const void* rules, const void* state, int seat, float* out);
    /* These two are for rules that use Python's C API, as Cython does. Other rules leave them to
     * the methods of `arena.CompiledGame`. Each returns a new reference, or NULL with an error.
     * A view that is callable is called with the list of the seat's signals, to give the view. */
    struct _object* (*view)(const void* rules, const void* state, int seat);
    struct _object* (*token)(const void* rules, int signal);
} arena_game;

#ifdef _WIN32
#define ARENA_EXPORT __declspec(dllexport)
#else
#define ARENA_EXPORT __attribute__((visibility("default")))
#endif

/* What a shared library defines. `parameters` are the fields of the game's Python class, in order.
 * Fill `game` and return NULL, or return a line that says what is wrong with the parameters. */
ARENA_EXPORT const char* arena_fill_game(arena_game* game, const double* parameters, int count);

/* Draw uniformly from [0, 1), by SplitMix64, and advance the stream. */
static inline double arena_uniform(uint64_t* stream) {
    uint64_t z = *stream += UINT64_C(0x9E3779B97F4A7C15);
    z = (z ^ (z >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94D049BB133111EB);
    return (double)((z ^ (z >> 31)) >> 11) / 9007199254740992.0;
}

/* Draw a whole number from 0 to `limit` - 1. */
static inline int arena_below(uint64_t* stream, int limit) {
    return (int)(limit * arena_uniform(stream));
}

#ifdef __cplusplus
}
#endif
#endif
