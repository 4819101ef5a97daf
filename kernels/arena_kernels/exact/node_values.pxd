from arena_kernels.exact.flat_tree cimport FlatTree, Node
from arena_kernels.games.rules cimport CHANCE


# The probability of each of a node's children.
cdef inline const double* probs(FlatTree tree, const Node* node, const double* strategy) noexcept:
    return (tree.chances if node.player == CHANCE else strategy) + node.index


cdef double[:, ::1] node_values(FlatTree tree, const double[::1] strategy)
