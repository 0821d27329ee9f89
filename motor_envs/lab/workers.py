"""Do jobs in other processes, here or on a Dask cluster. Each is yielded as soon as it is done."""

import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from functools import partial
from typing import Any, TypeVar

import gymnasium as gym

from motor_envs import env_ids
from motor_envs.extras import needs

with needs("lab"):
    import loky

Job = TypeVar("Job")
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)


def cores() -> int:
    return loky.cpu_count()


def _knowing_users_envs(work: Callable[[Job], Any]) -> Callable[[Job], Any]:
    """Another process has registered only the built-in ids."""
    return partial(_register_then, {id: gym.spec(id) for id in env_ids()}, work)


def _register_then(specs: dict[str, Any], work: Callable[[Job], Any], job: Job) -> Any:
    gym.registry.update(specs)
    return work(job)


def locally(
    work: Callable[[Job], Any], jobs: Sequence[Job], workers: int
) -> Generator[tuple[Job, Future[Any]], None, None]:
    """Each worker is a pool to itself, so that a job which kills its process fails alone."""
    # loky takes a worker that has loaded torch for a leak, and says so as it replaces it.
    warnings.filterwarnings("ignore", "A worker (stopped|was restarted)", UserWarning)
    waiting = list(reversed(jobs))
    idle: list[Any] = []
    busy: dict[Future[Any], tuple[Job, Any]] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < workers:
                pool = idle.pop() if idle else loky.ProcessPoolExecutor(1, env=_ONE_THREAD)
                job = waiting.pop()
                busy[pool.submit(_knowing_users_envs(work), job)] = job, pool
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                job, pool = busy.pop(future)
                if not isinstance(future.exception(), BrokenExecutor):
                    idle.append(pool)
                yield job, future
    finally:
        for pool in (*idle, *(pool for _, pool in busy.values())):
            pool.shutdown(kill_workers=True)


def on_cluster(
    work: Callable[[Job], Any], jobs: Sequence[Job], scheduler: str
) -> Generator[tuple[Job, Future[Any]], None, None]:
    """Dask gives the job of a lost worker to another."""
    with needs("dask"):
        from distributed import Client, as_completed

    with Client(scheduler, timeout=10, set_as_default=False) as client:
        work = _knowing_users_envs(work)
        futures = {client.submit(work, job, pure=False): job for job in jobs}
        for future in as_completed(futures, loop=client.loop):
            yield futures[future], future
            future.release()
