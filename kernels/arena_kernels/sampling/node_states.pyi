from arena_kernels.exact.flat_tree import FlatTree
from arena_kernels.games.states import States

class NodeStates(States):
    def __init__(self, tree: FlatTree, num_actions: int) -> None: ...
