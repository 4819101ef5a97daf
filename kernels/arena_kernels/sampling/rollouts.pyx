"""Play numbered deals, many at once or one at a time.

Both make the same draws, so a deal is the same game in each. `streams[0]` is chance's, and
`streams[1 + seat]` that seat's; a deal's own streams are derived from these and its number.
"""
from bisect import bisect_left

import numpy as np

cimport cython
from cpython.number cimport PyNumber_Index
from libc.stdint cimport uint64_t
from libcpp.algorithm cimport binary_search
from libcpp.vector cimport vector

from arena_kernels.arrays cimport to_array
from arena_kernels.draws cimport derive, next_below, next_uniform, pick
from arena_kernels.exact.flat_tree cimport FlatTree, Node
from arena_kernels.sampling.frontier cimport Frontier
from arena_kernels.games.rules cimport CHANCE, TERMINAL
from arena_kernels.games.states cimport SourceBatch, one_more_chance_move

from arena_kernels.errors import ArenaError

cdef enum:
    UNDEALT = -3
    MAX_GAMES = 100_000_000
    MANY_ACTIONS = 64  # more legal ones are searched, and not listed again

INCONSTANT = "the game's rules gave different moves for one history"


cdef class Rollouts(Frontier):
    """`size` games side by side. `players` has the seat to act in each, or TERMINAL."""

    cdef Py_ssize_t size, width
    cdef vector[uint64_t] roots, streams
    cdef vector[int] turn  # UNDEALT until a game is started
    cdef vector[vector[int]] histories
    cdef vector[int] kept_moves, kept_lengths
    cdef vector[double] kept_returns
    cdef Py_ssize_t random_opening  # decisions
    cdef vector[vector[int]] opening_lines
    cdef readonly uint64_t steps  # the decisions so far, in all games

    def __init__(self, states, Py_ssize_t size, streams):
        if self.size:
            raise ValueError("these rollouts have their games already")
        self.width = self.states.num_players + 1
        self.roots = streams
        if not 0 < size <= MAX_GAMES or <Py_ssize_t>self.roots.size() != self.width:
            raise ValueError("rollouts need a game, and a stream for chance and for each seat")
        self.states.reserve(size)
        self.streams.resize(size * self.width)
        self.turn.resize(size, UNDEALT)
        self.histories.resize(size)
        self.size = size

    cdef int begin(self, Py_ssize_t game, uint64_t deal) except -1:
        cdef Py_ssize_t k
        if not 0 <= game < self.size:
            raise ValueError(f"there is no game {game}")
        for k in range(self.width):
            self.streams[game * self.width + k] = derive(self.roots[k], deal)
        self.histories[game].clear()
        self.states.reset(game, self.streams[game * self.width])
        if self.random_opening or not self.opening_lines.empty():
            self.play_opening(game, deal)
        self.settle(game)

    def set_openings(self, unsigned int decisions, vector[vector[int]] lines):
        """Start each deal with that many uniform decisions, or else with the lines in rotation."""
        self.random_opening, self.opening_lines = decisions, lines

    cdef int play_opening(self, Py_ssize_t game, uint64_t deal) except -1:
        """It has a stream of its own, so it is the same in every seating and changes no draw."""
        cdef uint64_t stream = derive(~self.roots[0], deal)
        cdef Py_ssize_t k, line = -1, count, length = self.random_opening
        cdef int action
        if not length:
            line = deal % self.opening_lines.size()
            length = self.opening_lines[line].size()
        for k in range(length):
            Rollouts.settle(self, game)
            if self.turn[game] == TERMINAL:
                break
            if line < 0:
                count = self.states.legal(game)
                action = self.states.moves[next_below(&stream, count)]
            else:
                action = self.opening_lines[line][k]
                if not self.is_legal(game, action):
                    raise ArenaError(
                        f"move {k + 1} of opening {line + 1} is not legal in deal {deal}. Each "
                        "opening must be playable whatever chance deals."
                    )
            self.apply(game, action)

    cdef int apply(self, Py_ssize_t game, int move) except -1:
        if 0 < self.states.max_length <= <Py_ssize_t>self.histories[game].size():
            raise ArenaError(
                f"a game passed {self.states.max_length:,} moves without ending. Give it a limit "
                "on turns, or raise its max_length."
            )
        self.histories[game].push_back(move)
        self.steps += self.turn[game] != CHANCE
        self.states.apply(game, move)

    cdef int settle(self, Py_ssize_t game) except -1:
        cdef Py_ssize_t count, moves = 0
        cdef double draw
        self.turn[game] = self.states.player(game)
        while self.turn[game] == CHANCE:
            moves = one_more_chance_move(moves)
            count = self.states.chance(game)
            draw = next_uniform(&self.streams[game * self.width])
            self.apply(game, self.states.moves[pick(self.states.chances.data(), count, draw)])
            self.turn[game] = self.states.player(game)

    cdef Py_ssize_t cell_of(self, Py_ssize_t game) except -1:
        if not 0 <= game < self.size or self.turn[game] == UNDEALT:
            raise ValueError(f"game {game} has not been started")
        return game

    @property
    def players(self):
        return to_array(self.turn, "i4")

    def start(self, games, deals):
        for game, deal in zip(games, deals, strict=True):
            self.begin(game, deal)

    def sources(self, const Py_ssize_t[::1] games not None):
        cdef SourceBatch sources = self.states.new_sources()
        cdef Py_ssize_t row
        for row in range(games.shape[0]):
            self.states.record(sources, games[row], self.seat_in(games[row]))
        return sources

    def observe(self, Py_ssize_t game, int seat):
        if not 0 <= seat < self.states.num_players:
            raise ValueError(f"there is no seat {seat}")
        return self.states.observe(self.cell_of(game), seat)

    def draws(self, const Py_ssize_t[::1] games not None):
        """The next uniform draw of the seat to act in each game."""
        draws = np.empty(games.shape[0])
        cdef double[::1] out = draws
        cdef Py_ssize_t row, stream
        for row in range(games.shape[0]):
            stream = games[row] * self.width + 1 + self.seat_in(games[row])
            out[row] = next_uniform(&self.streams[stream])
        return draws

    cdef bint is_legal(self, Py_ssize_t game, Py_ssize_t action) except -1:
        cdef Py_ssize_t k, count = self.states.legal(game)
        if count > MANY_ACTIONS:
            return 0 <= action < self.states.num_actions and binary_search(
                self.states.moves.begin(), self.states.moves.begin() + count, <int>action
            )
        for k in range(count):
            if self.states.moves[k] == action:
                return True
        return False

    def step(self, const Py_ssize_t[::1] games not None, const Py_ssize_t[::1] actions not None):
        cdef Py_ssize_t row
        if games.shape[0] != actions.shape[0]:
            raise ValueError("expected one action for each game")
        for row in range(games.shape[0]):
            self.seat_in(games[row])
            if not self.is_legal(games[row], actions[row]):
                raise ValueError(f"action {actions[row]} is not legal in game {games[row]}")
            self.apply(games[row], actions[row])
            self.settle(games[row])

    def returns(self, const Py_ssize_t[::1] games not None):
        """What each seat has earned so far. [B] -> [B, seats]."""
        earned = np.empty((games.shape[0], self.states.num_players))
        cdef double[:, ::1] out = earned
        cdef Py_ssize_t row
        for row in range(games.shape[0]):
            self.states.returns(self.cell_of(games[row]), &out[row, 0])
        return earned

    def keep(self, Py_ssize_t game, paid=None):
        """Keep a game, with what it earned, or else with the returns `paid`."""
        cdef vector[int]* moves = &self.histories[self.cell_of(game)]
        cdef Py_ssize_t seat, first = self.kept_returns.size()
        self.kept_returns.resize(first + self.states.num_players)
        if paid is None:
            self.states.returns(game, &self.kept_returns[first])
        else:
            with cython.boundscheck(True):
                for seat in range(self.states.num_players):
                    self.kept_returns[first + seat] = paid[seat]
        self.kept_moves.insert(self.kept_moves.end(), moves.begin(), moves.end())
        self.kept_lengths.push_back(moves.size())

    def kept_games(self):
        """The kept games, as `play_tree` returns them."""
        returns = to_array(self.kept_returns, "f8").reshape(-1, self.states.num_players)
        return returns, to_array(self.kept_moves, "i4"), to_array(self.kept_lengths, "i4")


@cython.final
cdef class SingleRollout(Rollouts):
    """One game at a time, for agents. The seats in `tabulated` play `strategy` by themselves."""

    cdef FlatTree tree
    cdef const double[::1] strategy
    cdef vector[char] tabulated
    cdef const Node* node

    def __init__(self, states, streams, FlatTree tree=None, strategy=None, tabulated=()):
        Rollouts.__init__(self, states, 1, streams)
        if tree is not None:
            if strategy is None or tree.num_players != self.states.num_players:
                raise ValueError("expected this game's tree, with a strategy")
            self.strategy = strategy
            tree.check(self.strategy)
            self.tabulated = [seat in tabulated for seat in range(self.states.num_players)]
            self.tree, self.node = tree, tree.nodes

    cdef int apply(self, Py_ssize_t game, int move) except -1:
        cdef const int* moves
        cdef Py_ssize_t k
        Rollouts.apply(self, game, move)
        if self.tree is None:
            return 0
        moves = self.tree.outcomes if self.node.player == CHANCE else self.tree.actions
        for k in range(self.node.count):
            if moves[self.node.index + k] == move:
                self.node = self.tree.nodes + self.node.first + k
                return 0
        raise ArenaError(INCONSTANT)

    cdef int settle(self, Py_ssize_t game) except -1:
        cdef double draw
        cdef Py_ssize_t k
        Rollouts.settle(self, game)
        while self.tree is not None and self.node.player >= 0 and self.tabulated[self.node.player]:
            draw = next_uniform(&self.streams[1 + self.node.player])
            k = pick(&self.strategy[self.node.index], self.node.count, draw)
            if not self.is_legal(game, self.tree.actions[self.node.index + k]):
                raise ArenaError(INCONSTANT)
            self.apply(game, self.tree.actions[self.node.index + k])
            Rollouts.settle(self, game)

    cdef int begin(self, Py_ssize_t game, uint64_t deal) except -1:
        if self.tree is not None:
            self.node = self.tree.nodes
        Rollouts.begin(self, game, deal)

    def deal(self, uint64_t deal):
        self.begin(0, deal)

    def current_player(self):
        return self.turn[self.cell_of(0)]

    def observation(self, int seat):
        return self.observe(0, seat)

    @cython.boundscheck(True)
    def state(self):
        """The state of a game that is written in Python."""
        return self.states.states[self.cell_of(0)]

    def legal_actions(self):
        cdef Py_ssize_t k, count = self.states.legal(self.cell_of(0))
        return tuple([self.states.moves[k] for k in range(count)])

    def move(self, Py_ssize_t action):
        self.step(np.zeros(1, np.intp), np.array([action], np.intp))

    @cython.boundscheck(True)
    def advance(self, list actors not None):
        """The fast form of `Position.advance`, which also makes every legal move that it gets."""
        cdef int seat
        cdef Py_ssize_t action
        self.cell_of(0)
        while self.turn[0] != TERMINAL:
            seat = self.turn[0]
            if actors[seat] is None:
                return seat, None, None
            observation = self.states.observe(0, seat)
            legal = observation._legal
            try:
                answer = actors[seat](observation)
            except (Exception, SystemExit) as error:
                return seat, error, None
            try:
                action = PyNumber_Index(answer)
            except Exception:
                return seat, None, answer
            if not callable(legal) and len(legal) > MANY_ACTIONS:
                if legal[bisect_left(legal, action, 0, len(legal) - 1)] != action:
                    return seat, None, answer
            elif not self.is_legal(0, action):
                return seat, None, answer
            self.apply(0, action)
            self.settle(0)

    def earned(self):
        cdef vector[double] out
        out.resize(self.states.num_players)
        self.states.returns(self.cell_of(0), out.data())
        return out


def deal_seed(uint64_t chance_stream, uint64_t deal):
    """The seed that a black box is reset with."""
    return derive(chance_stream, deal)
