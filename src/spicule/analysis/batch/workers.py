"""Running tasks in local processes or on a Dask cluster, where any worker may die."""

import os
import sys
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from spicule.errors import InputError
from spicule.processes import one_process

T = TypeVar("T")
R = TypeVar("R")

_DEFAULT_WORKERS_AT_MOST = 8
_CONNECT_S = 10
_SCHEDULER_LOST = "The Dask scheduler was lost. Start it, and run the command again to go on."
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
)


@dataclass(frozen=True)
class Failed:
    """Stands for the result of a task that raised, or whose worker died."""

    cause: str


class Workers(ABC):
    """Somewhere to run tasks."""

    def run(self, task: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, R | Failed]]:
        """Yield each item with its result, as they finish. Few items are held at a time.

        An item whose worker dies gets a second try, since the cause may lie elsewhere.
        """
        fresh = ((item, False) for item in items)
        again: deque[tuple[T, bool]] = deque()
        running: dict[Future[Any], tuple[T, bool]] = {}
        while True:
            for _ in range(self._room() - len(running)):
                if not (entry := again.popleft() if again else next(fresh, None)):
                    break
                running[self._submit(_guarded, task, entry[0])] = entry
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                item, retried = running.pop(future)
                if not self._died(future):
                    yield item, future.result()
                elif retried:
                    yield item, Failed("Its worker died twice; it may have run out of memory.")
                else:
                    again.append((item, True))

    @abstractmethod
    def close(self) -> None:
        """Let go of the workers."""

    @abstractmethod
    def _room(self) -> int:
        """How many tasks to have under way."""

    @abstractmethod
    def _submit(self, function: Callable[..., Any], *arguments: object) -> Future[Any]: ...

    @abstractmethod
    def _died(self, future: Future[Any]) -> bool:
        """Called once for each finished future."""


class Processes(Workers):
    """Single-threaded local processes. Each is a pool of its own, so a death costs one task."""

    def __init__(self, count: int | None) -> None:
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        self._count = count or min(cores, _DEFAULT_WORKERS_AT_MOST)
        self._idle: list[ProcessPoolExecutor] = []
        self._busy: dict[Future[Any], ProcessPoolExecutor] = {}
        if self._died(self._submit(os.getpid)):
            raise RuntimeError(
                "Worker processes cannot start. In a script, call run_batch under "
                '`if __name__ == "__main__":`.'
            )

    def close(self) -> None:
        for pool in [*self._idle, *self._busy.values()]:
            pool.shutdown(cancel_futures=True)

    def _room(self) -> int:
        return self._count

    def _submit(self, function: Callable[..., Any], *arguments: object) -> Future[Any]:
        pool = self._idle.pop() if self._idle else one_process("spawn")
        try:
            with _one_thread():
                future = pool.submit(function, *arguments)
        except BrokenProcessPool:  # It died while idle.
            return self._submit(function, *arguments)
        self._busy[future] = pool
        return future

    def _died(self, future: Future[Any]) -> bool:
        pool = self._busy.pop(future)
        if died := isinstance(future.exception(), BrokenProcessPool):
            pool.shutdown()
        else:
            self._idle.append(pool)
        return died


class Cluster(Workers):
    """The workers of a Dask scheduler."""

    def __init__(self, address: str) -> None:
        import distributed

        try:
            self._client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {address!r}. Start one with `dask scheduler`, "
                "and give the address that it prints."
            ) from error
        self._executor = self._client.get_executor(pure=False)

    def close(self) -> None:
        self._client.close()

    def _room(self) -> int:
        try:
            return 2 * max(1, sum(self._client.nthreads().values()))
        except OSError as error:
            raise ConnectionError(_SCHEDULER_LOST) from error

    def _submit(self, function: Callable[..., Any], *arguments: object) -> Future[Any]:
        future: Future[Any] = self._executor.submit(function, *arguments)
        return future

    def _died(self, future: Future[Any]) -> bool:
        from distributed import KilledWorker

        if future.cancelled():
            raise ConnectionError(_SCHEDULER_LOST)
        return isinstance(future.exception(), KilledWorker)


def _guarded(task: Callable[[T], R], item: T) -> R | Failed:
    try:
        return task(item)
    except Exception as error:
        return Failed(cause_of(error))


def cause_of(error: Exception) -> str:
    """An error as one line of valid text."""
    text = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return " ".join(text.encode(errors="replace").decode().split())


@contextmanager
def _one_thread() -> Iterator[None]:
    """Numerical libraries read these as they load, which is before a new worker runs our code."""
    added = [name for name in _THREAD_VARIABLES if name not in os.environ]
    os.environ.update(dict.fromkeys(added, "1"))
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]
