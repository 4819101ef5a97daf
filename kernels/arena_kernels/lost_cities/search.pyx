"""Choose a Lost Cities move: the network's best, or the best of a few by paired rollouts.

Every candidate is played out in the same determinizations (common random numbers), with the network
moving for both seats, so most of the sampling noise cancels in their differences.
"""
from libc.math cimport sqrt
from libc.stdint cimport uint64_t

from arena_kernels.compiled.observations cimport state_seen
from arena_kernels.draws cimport derive, digest
from arena_kernels.lost_cities.rules cimport MAX_COLOURS, OVER, REVEALING, Position
from arena_kernels.lost_cities.hands cimport Belief, deal_hidden, set_belief
from arena_kernels.lost_cities.values cimport (
    MAX_TURNS, NO_ACTION, Evaluator, Habits, Turn, best_of, habits_seen, play, turns_left)

cdef enum:
    MAX_CANDIDATES = 4
    ROUND = 12  # determinizations between tests for candidates to drop
    MAX_GAP = 3  # a candidate is within this many points of the network's best
    ENDGAME = 8  # with this many turns left, rollouts go to the end
    PRIOR = 40  # the network's own value counts as this many determinizations

cdef double DROP_AT = 2.5  # standard errors behind the leader, at which a candidate is dropped


cdef double rollout(
    Evaluator network, Position at, const Turn* first, uint64_t deck
) noexcept nogil:
    """A turn's value, estimated at the mover's next turn, or played out in the endgame."""
    cdef Turn[MAX_TURNS] turns
    cdef const Turn* turn = first
    cdef int me = at.player
    cdef bint to_the_end = turns_left(network.rules, &at) <= ENDGAME
    while True:
        play(network.rules, &at, turn)
        if at.phase == REVEALING:
            network.rules.apply(&at, network.rules.random_card(&at, &deck))
        if at.phase == OVER:
            return network.utility(network.rules.lead(&at, me), 0)
        turn = &turns[best_of(turns, network.turns(&at, turns))]
        if at.player == me and not to_the_end:
            return turn.value


cdef void infer_hand(
    Evaluator network, const Position* at, const Turn* likely, Belief* belief
) noexcept nogil:
    """Infer the opponent's hand. The network takes only afterstates, so play `likely` first."""
    cdef double[10 * MAX_COLOURS] odds
    cdef Habits habits = habits_seen(network.rules, at, at.player)
    cdef Position after = at[0]
    play(network.rules, &after, likely)
    network.odds(&after, at.player, turns_left(network.rules, at), &habits, odds)
    set_belief(belief, network.rules, at, odds)


cdef Turn search(Evaluator network, const Position* at, Py_ssize_t simulations) noexcept nogil:
    cdef Turn[MAX_TURNS] turns
    cdef Turn[MAX_CANDIDATES] candidates
    cdef int k, j, best, count = 0, ways = network.turns(at, turns)
    cdef bint choice = False
    while count < min(ways, MAX_CANDIDATES if simulations else 1):
        best = best_of(turns, ways - count)
        if count and not turns[best].value > candidates[0].value - MAX_GAP:
            break
        candidates[count], turns[best] = turns[best], turns[ways - count - 1]
        choice |= action_of(&candidates[count]) != action_of(&candidates[0])
        count += 1

    cdef double[MAX_CANDIDATES] results, totals = [0, 0, 0, 0], scores
    cdef double[MAX_CANDIDATES][MAX_CANDIDATES] squares  # of the differences
    cdef bint[MAX_CANDIDATES] running
    cdef uint64_t seed = digest(at, sizeof(Position)), stream
    cdef Position determinization
    cdef Py_ssize_t sampled = 0
    cdef double gap, error
    cdef Belief belief
    if choice:
        infer_hand(network, at, &candidates[0], &belief)
    best = 0
    for k in range(count):
        running[k] = True
        squares[k] = totals
    while choice and simulations > 0:
        determinization, stream = at[0], derive(seed, sampled)
        deal_hidden(&belief, &determinization, &stream)
        sampled += 1
        for k in range(count):
            if running[k]:
                results[k] = rollout(network, determinization, &candidates[k], stream)
                totals[k] += results[k]
                scores[k] = totals[k] + PRIOR * candidates[k].value
                simulations -= 1
                for j in range(k):
                    squares[k][j] += (results[k] - results[j]) ** 2
                    squares[j][k] = squares[k][j]
        for k in range(count):
            if running[k] and scores[k] > scores[best]:
                best = k
        if sampled % ROUND == 0:
            choice = False
            for k in range(count):
                gap = totals[best] - totals[k]
                error = sqrt(max(squares[best][k] - gap * gap / sampled, 0.0))
                running[k] &= scores[best] - scores[k] <= DROP_AT * error
                choice |= running[k] and action_of(&candidates[k]) != action_of(&candidates[best])
    return candidates[best]


cdef inline int action_of(const Turn* turn) noexcept nogil:
    return turn.draw if turn.place == NO_ACTION else turn.place


def choose(Evaluator network not None, observation, Py_ssize_t simulations):
    """The action depends on the observation alone, because the position seeds the search."""
    cdef Position at = (<const Position*>state_seen(observation, network.rules))[0]
    cdef Turn turn
    with nogil:
        turn = search(network, &at, max(simulations, 0))
    return action_of(&turn)
