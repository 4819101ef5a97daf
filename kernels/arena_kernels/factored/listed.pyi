from arena_kernels.exact.flat_tree import FlatTree
from arena_kernels.factored.factorisation import Factorisation

class ListedHistories(Factorisation):
    def __init__(self, tree: FlatTree) -> None: ...
