"""Keeps an agent apart from the global state that stable-baselines3 works in."""

from typing import Any

import numpy as np
import torch


class Private:
    """While entered, the global generators give this object's streams, and torch has one thread.

    Small networks are fastest on one, and results then do not depend on the number of cores.
    """

    def __init__(self, rng: np.random.Generator) -> None:
        seed = int(rng.integers(2**32))
        self._torch = torch.Generator().manual_seed(seed).get_state()
        self._numpy: Any = np.random.RandomState(seed).get_state()
        self._threads = 1

    def _swap(self, *_: object) -> None:
        outer = torch.get_rng_state(), np.random.get_state(), torch.get_num_threads()  # noqa: NPY002
        torch.set_rng_state(self._torch)
        np.random.set_state(self._numpy)  # noqa: NPY002
        torch.set_num_threads(self._threads)
        self._torch, self._numpy, self._threads = outer

    __enter__ = __exit__ = _swap
