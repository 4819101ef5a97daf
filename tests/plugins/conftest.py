import pytest
import torch


@pytest.fixture(autouse=True)
def one_thread():
    """On networks this small, threads that wait for a busy core make a step many times slower."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)
