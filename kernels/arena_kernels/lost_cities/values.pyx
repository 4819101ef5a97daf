"""A small network's value for each way to play a Lost Cities turn.

An afterstate (the position after a turn, before any new card is seen) is valued as the lead so far,
plus a heuristic for the rest, plus the network's correction. Without the heuristic, self-play never
learns to open an expedition. It also estimates the final lead's variance, and so the chance to win.

Every colour goes through the same three layers, and their sum through two more. A turn changes
at most two colours, so the others' embeddings are computed once for all the ways to play it.
"""
import numpy as np

from libc.math cimport exp, sqrt
from libc.stdint cimport uint64_t

from arena_kernels.lost_cities.rules cimport (
    DRAWING, MAX_COLOURS, NUMBERS, OVER, Cards, LostCitiesRules, Position, copies, playable, single,
    top_rank)
from arena_kernels.simd_dispatch cimport simd_void

cdef extern from *:
    """
    /* out = bias + the sum of values[k] * weights[places[k]], for a width that 32 divides. */
    static SIMD_DISPATCH void add_rows(const float* weights, const float* bias, Py_ssize_t width,
                                       const int* places, const float* values, Py_ssize_t count,
                                       float* out) {
    #ifdef __GNUC__
        typedef float Eight __attribute__((vector_size(32), aligned(4), may_alias));
        for (Py_ssize_t first = 0; first < width; first += 32) {
            const Eight* row = (const Eight*)(bias + first);
            Eight a = row[0], b = row[1], c = row[2], d = row[3], *sums = (Eight*)(out + first);
            for (Py_ssize_t k = 0; k < count; k++) {
                row = (const Eight*)(weights + places[k] * width + first);
                a += values[k] * row[0], b += values[k] * row[1];
                c += values[k] * row[2], d += values[k] * row[3];
            }
            sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
        }
    #else
        for (Py_ssize_t j = 0; j < width; j++) {
            out[j] = bias[j];
            for (Py_ssize_t k = 0; k < count; k++)
                out[j] += values[k] * weights[places[k] * width + j];
        }
    #endif
    }
    """
    simd_void add_rows(
        const float* weights, const float* bias, Py_ssize_t width, const int* places,
        const float* values, Py_ssize_t count, float* out,
    ) noexcept nogil

cdef enum:
    WIDTH = 64  # of a colour's embedding. Its first number goes straight to the lead.
    HEAD = 32  # of the last layer. Its first two numbers go straight to the two outputs.
    MAX_HIDDEN = 512
    BUCKETS = 24  # of the turns left
    # A colour's inputs: its cards by place, by who can still play them and by rank; each player's
    # highest card, wagers and size; the turns left; some sums; and the opponent's habits.
    EXPEDITIONS = 6 * 3 * 10
    CLOCK = EXPEDITIONS + 2 * 23
    SUMS = CLOCK + BUCKETS
    FEATURES = SUMS + 14 + HABITS
    POINTS = 20  # in one unit of the output
    TAKE_PENALTY = 5  # the heuristic's cost, in points, of drawing from a pile, not the deck
    TEMPO = 14  # with no more turns left than this, it considers taking a card that it cannot play
    FREE_TAKES = 10  # each further take costs a point more than the last, which ends cycles

INPUTS, PART_WIDTH, HEAD_WIDTH = FEATURES, WIDTH, HEAD
STAGES, OUTPUT_POINTS = 2 * BUCKETS, POINTS

cdef float[WIDTH] ZEROS


cdef int turns_left(LostCitiesRules rules, const Position* at) noexcept nogil:
    return min(at.deck_size, rules.max_turns - at.turn + (at.phase == DRAWING))


cdef inline int bucket(int left) noexcept nogil:
    return max(left, 0) if left < 13 else min(10 + left // 4, BUCKETS - 1)


cdef int stage_of(int left, bint took) noexcept nogil:
    return 2 * bucket(left) + took


cdef inline Cards usable(Cards cards, Cards expedition) noexcept nogil:
    cdef Cards below = expedition & NUMBERS
    if not below:
        return cards
    below |= below >> 1
    below |= below >> 2
    below |= below >> 4
    return cards & NUMBERS & ~(below | below >> 8)


cdef Habits habits_seen(LostCitiesRules rules, const Position* at, int seat) noexcept nogil:
    """How the other seat has played so far. The turn of `seat` changes none of it."""
    cdef int colour, played = 0, opened = 0, other = 1 - seat
    cdef int turns = (at.turn - (at.phase == DRAWING) + seat) // 2
    cdef Habits habits
    for colour in range(rules.colours):
        played += rules.size(at.played[other][colour])
        opened += at.played[other][colour] != 0
    habits.values = [
        min(turns - played, 20) / 6.0,
        (played + 1.0) / (turns + 2.0),
        opened / 5.0,
        (at.takes[other] == 0) * min(turns, 15) / 15.0,
    ]
    return habits


cdef int encode(
    LostCitiesRules rules, const Position* at, int seat, int colour, int left,
    const Habits* habits, int* places, float* values,
) noexcept nogil:
    """Write a colour's sparse inputs as (place, value) pairs, and return how many."""
    cdef Cards mine = at.played[seat][colour], theirs = at.played[1 - seat][colour]
    cdef Cards held = at.hands[seat][colour], known = at.known[1 - seat][colour]
    cdef Cards unseen = at.deck[colour] + at.hands[1 - seat][colour] - known
    cdef Cards[3] sets = [held, unseen, known]
    cdef Cards[2] expeditions = [mine, theirs]
    cdef int[10] users
    cdef int[2] highest = [mine != 0, theirs != 0]
    cdef uint64_t pile = at.piles[colour]
    cdef int rank, place, side, first, depth = 0, count = 0, top = top_rank(pile)
    for rank in range(10):
        users[rank] = playable(mine, rank) + 2 * playable(theirs, rank)
    for place in range(3):
        places[count], values[count] = (3 * place + users[0] - 1) * 10, copies(sets[place], 0)
        count += users[0] > 0 and copies(sets[place], 0) > 0
    for rank in range(1, 10):
        place = (unseen >> rank & 1) + 2 * (known >> rank & 1)
        places[count], values[count] = (3 * place + users[rank] - 1) * 10 + rank, 1
        count += (users[rank] > 0) & ((held | unseen | known) >> rank & 1)
        highest[0] = rank + 1 if mine >> rank & 1 else highest[0]
        highest[1] = rank + 1 if theirs >> rank & 1 else highest[1]
    while pile:
        rank = top_rank(pile)
        places[count], values[count] = (3 * (3 + min(depth, 2)) + users[rank] - 1) * 10 + rank, 1
        count += users[rank] > 0
        depth += 1
        pile >>= 4
    for side in range(2):
        first = EXPEDITIONS + 23 * side
        places[count], values[count] = first + highest[side], 1
        places[count + 1], values[count + 1] = first + 10 + copies(expeditions[side], 0), 1
        count += 1 + (copies(expeditions[side], 0) > 0)
        places[count], values[count] = first + 13 + min(rules.size(expeditions[side]), 9), 1
        count += expeditions[side] != 0
    places[count], values[count] = CLOCK + bucket(left), 1
    count += 1

    cdef Cards ready = usable(held, mine)
    cdef float unit = 0.5 / rules.cost, time = left / 44.0
    cdef float stake = unit * (1 + copies(mine, 0))
    cdef float their_stake = unit * (1 + copies(theirs, 0)) * (theirs != 0)
    cdef float to_come = time * rules.total(usable(unseen, mine))
    cdef float[14] sums = [
        unit * rules.score(mine),
        unit * rules.score(theirs),
        stake * rules.total(ready),
        stake * to_come,
        (stake + unit * copies(ready, 0))
        * (rules.total(mine + ready) + 0.5 * to_come - rules.cost),
        their_stake * time * rules.total(usable(unseen, theirs)),
        their_stake * rules.total(usable(known, theirs)),
        their_stake * rules.total(usable(held, theirs)),
        2 * their_stake * (top + 1) * (top >= 0 and playable(theirs, top)),
        0.25 * rules.size(ready),
        0.5 * rules.size(held - ready),
        0.125 * rules.size(unseen),
        time,
        top >= 0,
    ]
    for place in range(14):
        places[count], values[count] = SUMS + place, sums[place]
        count += sums[place] != 0
    for place in range(HABITS):
        places[count], values[count] = SUMS + 14 + place, habits.values[place]
        count += 1
    return count


cdef float colour_heuristic(
    LostCitiesRules rules, const Position* at, int seat, int colour, int left
) noexcept nogil:
    """The heuristic for one colour, in points."""
    cdef Cards mine = at.played[seat][colour], theirs = at.played[1 - seat][colour]
    cdef Cards unseen = at.deck[colour] + at.hands[1 - seat][colour] - at.known[1 - seat][colour]
    cdef float share = 0.4 * (left - 1) / rules.first_deck_size
    cdef float ours = share * rules.total(usable(unseen, mine))
    ours += min(0.07 * (left - 1), 0.8) * rules.total(usable(at.hands[seat][colour], mine))
    ours = ours * (1 + copies(mine, 0)) if mine else 0.5 * max(ours - rules.cost, 0.0)
    cdef int stake = 1 + copies(theirs, 0)
    return ours - share * rules.total(usable(unseen, theirs)) * stake * (theirs != 0)


cdef float heuristic(
    LostCitiesRules rules, const Position* at, int seat, int left, bint took
) noexcept nogil:
    cdef float total = rules.lead(at, seat) - TAKE_PENALTY * took
    cdef int colour
    for colour in range(rules.colours):
        total += colour_heuristic(rules, at, seat, colour, left)
    return total


cdef inline int active(const float* layer, int width, int* places, float* values) noexcept nogil:
    cdef int k, count = 0
    for k in range(width):
        places[count], values[count] = k, layer[k]
        count += layer[k] > 0
    return count


cdef int best_of(const Turn* turns, int count) noexcept nogil:
    cdef int k, best = 0
    for k in range(1, count):
        if turns[k].value > turns[best].value:
            best = k
    return best


cdef void play(LostCitiesRules rules, Position* at, const Turn* turn) noexcept nogil:
    if turn.place != NO_ACTION:
        rules.apply(at, turn.place)
    if turn.draw != NO_ACTION:
        rules.apply(at, turn.draw)


cdef inline void take(Position* at, int colour) noexcept nogil:
    at.hands[at.player][colour] += single(top_rank(at.piles[colour]))
    at.piles[colour] >>= 4


cdef class Evaluator:
    """Each matrix in `weights` has a row for each of its inputs."""

    def __cinit__(self, LostCitiesRules rules not None, weights):
        self.rules = rules
        one, two = len(weights["first_bias"]), len(weights["second_bias"])
        shapes = {
            "first": (FEATURES, one), "first_bias": (one,), "second": (one, two),
            "second_bias": (two,), "third": (two, WIDTH), "stages": (2 * BUCKETS, WIDTH),
            "fourth": (WIDTH, HEAD), "fourth_bias": (HEAD,), "output": (2, HEAD),
            "holding": (two, 10), "win": (1,),
        }
        own = {name: np.array(weights[name], np.float32, order="C") for name in shapes}
        fit = all([own[n].shape == shapes[n] and np.isfinite(own[n]).all() for n in shapes])
        if not fit or one % 32 or two % 32 or not 0 < min(one, two) <= max(one, two) <= MAX_HIDDEN:
            raise ValueError("these are not the weights of a Lost Cities value network")
        self.first, self.first_bias = own["first"], own["first_bias"]
        self.second, self.second_bias = own["second"], own["second_bias"]
        self.fourth, self.fourth_bias = own["fourth"], own["fourth_bias"]
        self.third, self.stages, self.output = own["third"], own["stages"], own["output"]
        self.holding, self.win = own["holding"], own["win"][0]

    cdef int hidden_units(
        self, const Position* at, int seat, int colour, int left, const Habits* habits,
        int* places, float* values,
    ) noexcept nogil:
        """Write the second layer's units that are not 0, and return how many."""
        cdef float[MAX_HIDDEN] layer
        cdef int one = self.first.shape[1], two = self.second.shape[1]
        cdef int count = encode(self.rules, at, seat, colour, left, habits, places, values)
        add_rows(&self.first[0, 0], &self.first_bias[0], one, places, values, count, layer)
        count = active(layer, one, places, values)
        add_rows(&self.second[0, 0], &self.second_bias[0], two, places, values, count, layer)
        return active(layer, two, places, values)

    cdef void embed(
        self, const Position* at, int seat, int colour, int left, const Habits* habits, float* out
    ) noexcept nogil:
        cdef int[MAX_HIDDEN] places
        cdef float[MAX_HIDDEN] values
        cdef int count = self.hidden_units(at, seat, colour, left, habits, places, values)
        add_rows(&self.third[0, 0], ZEROS, WIDTH, places, values, count, out)
        out[0] += colour_heuristic(self.rules, at, seat, colour, left) / <float>POINTS

    cdef void odds(
        self, const Position* after, int seat, int left, const Habits* habits, double* out
    ) noexcept nogil:
        cdef int[MAX_HIDDEN] places
        cdef float[MAX_HIDDEN] values
        cdef int colour, rank, k, count
        cdef double logit
        for colour in range(self.rules.colours):
            count = self.hidden_units(after, seat, colour, left, habits, places, values)
            for rank in range(10):
                logit = 0
                for k in range(count):
                    logit += values[k] * self.holding[places[k], rank]
                out[10 * colour + rank] = exp(min(logit, 8.0)) if logit > -8 else exp(-8)

    cdef float utility(self, float lead, float variance) noexcept nogil:
        """lead + win * (2 P(win) - 1), where the fraction approximates 2 Φ(lead / σ) - 1."""
        cdef float scaled = 0.8 * lead * (1 + 0.25 * lead * lead / (variance + 0.01))
        return lead + self.win * scaled / sqrt(variance + 0.01 + scaled * scaled)

    cdef void head(
        self, const float* total, const float* change, int left, bint took, Turn* turn
    ) noexcept nogil:
        cdef const float* bias = &self.stages[stage_of(left, took), 0]
        cdef int[WIDTH] places
        cdef float[WIDTH] parts, values
        cdef float[HEAD] layer
        cdef float[8] leads, variances
        cdef Py_ssize_t k, j
        for k in range(WIDTH):
            parts[k] = total[k] + change[k] + bias[k]
        cdef float lead = parts[0]
        parts[0] = 0
        k = active(parts, WIDTH, places, values)
        add_rows(&self.fourth[0, 0], &self.fourth_bias[0], HEAD, places, values, k, layer)
        lead += layer[0]
        cdef float variance = layer[1]
        layer[0] = layer[1] = 0
        for k in range(HEAD):
            layer[k] = layer[k] if layer[k] > 0 else <float>0
        for j in range(8):
            leads[j] = variances[j] = 0
        for k in range(HEAD // 8):
            for j in range(8):
                leads[j] += layer[8 * k + j] * self.output[0, 8 * k + j]
                variances[j] += layer[8 * k + j] * self.output[1, 8 * k + j]
        for j in range(8):
            lead += leads[j]
            variance += variances[j]
        turn.lead += POINTS * lead
        turn.variance = max(TURN_VARIANCE * left + POINTS * POINTS * variance, <float>left)

    cdef int turns(self, const Position* at, Turn* out) noexcept nogil:
        cdef int[16] placings
        cdef float[MAX_COLOURS][WIDTH] parts, takings
        cdef float[WIDTH] total = ZEROS, placed, change, scratch
        cdef bint[MAX_COLOURS] wanted
        cdef const float* taking
        cdef Habits habits = habits_seen(self.rules, at, at.player)
        cdef Position after, taken
        cdef int me = at.player, left = turns_left(self.rules, at), deck = self.rules.deck_action
        placings[0] = NO_ACTION
        cdef int count = 0, ways = 1 if at.phase == DRAWING else self.rules.legal(at, placings)
        cdef int way, colour, pile, lead, action
        cdef int penalty = TAKE_PENALTY + max(at.takes[me] - FREE_TAKES, 0)
        cdef Py_ssize_t k
        for colour in range(self.rules.colours):
            self.embed(at, me, colour, left, &habits, parts[colour])
            for k in range(WIDTH):
                total[k] += parts[colour][k]
            wanted[colour] = at.piles[colour] != 0 and (
                left <= TEMPO or playable(at.played[me][colour], top_rank(at.piles[colour]))
            )
            if wanted[colour]:
                taken = at[0]
                take(&taken, colour)
                self.embed(&taken, me, colour, left, &habits, takings[colour])
                for k in range(WIDTH):
                    takings[colour][k] -= parts[colour][k]

        for way in range(ways):
            action, after, colour = placings[way], at[0], -1
            placed = total
            if action != NO_ACTION:
                colour = action // 20
                self.rules.place(&after, action)
                self.embed(&after, me, colour, left, &habits, change)
                for k in range(WIDTH):
                    placed[k] += change[k] - parts[colour][k]
            lead = self.rules.lead(&after, me)
            out[count] = Turn(action, NO_ACTION if after.phase == OVER else deck, lead, 0, 0)
            if after.phase != OVER and after.deck_size > 1:
                self.head(placed, ZEROS, left, False, &out[count])
            count += 1
            for pile in range(self.rules.colours if after.phase != OVER else 0):
                if not wanted[pile] or pile == after.blocked:
                    continue
                out[count] = Turn(action, deck + 1 + pile, lead - penalty, 0, 0)
                if pile == colour:
                    taken = after
                    take(&taken, pile)
                    self.embed(&taken, me, pile, left, &habits, scratch)
                    for k in range(WIDTH):
                        scratch[k] -= change[k]
                taking = &scratch[0] if pile == colour else &takings[pile][0]
                self.head(placed, taking, left, True, &out[count])
                count += 1
        for way in range(count):
            out[way].value = self.utility(out[way].lead, out[way].variance)
        return count
