"""On a busy machine, BLAS threads make work on small matrices a hundred times slower."""

from collections.abc import Iterator
from contextlib import contextmanager

import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)
from threadpoolctl import ThreadpoolController

_libraries = ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """Also a decorator."""
    with _libraries.limit(limits=1, user_api="blas"):
        yield
