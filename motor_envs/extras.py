"""Say how to install an optional library that is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Put round the imports of an extra's libraries."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ImportError(
            f'{error.name} is not installed: in the motor-envs folder, run pip install ".[{extra}]"'
        ) from None
