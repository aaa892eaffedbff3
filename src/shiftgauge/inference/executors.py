"""Who does the work: this thread, a few threads, or a Dask cluster. The results are the same."""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from threadpoolctl import threadpool_limits

from shiftgauge.core.checks import whole
from shiftgauge.core.errors import InputError, require_extra
from shiftgauge.models.base import Hardware

if TYPE_CHECKING:
    from shiftgauge.inference.cluster import Cluster

_Result = TypeVar("_Result")
# Past this, Python's own share of each task keeps more threads waiting.
_MOST_THREADS = 8
_TASKS_AHEAD = 2


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Executor:
    workers: int = 1
    cluster: "Cluster | None" = None
    device: str | None = None

    @property
    def hardware(self) -> Hardware:
        """The cores are shared out, so that the workers together use each once."""
        return Hardware(self.device, threads=1 if self.cluster else max(1, cores() // self.workers))

    def map(
        self, work: Callable[..., _Result], shared: tuple[Any, ...], tasks: Iterable[tuple[Any, ...]]
    ) -> Generator[_Result, None, None]:
        """`work(*shared, *task)` for each task, in order. Only a few tasks are ever in hand at once."""
        if self.cluster is not None:
            futures = (self.cluster.submit(work, shared, task) for task in tasks)
            yield from _in_order(futures, self.cluster.threads)
        elif self.workers == 1:
            yield from (work(*shared, *task) for task in tasks)
        else:
            with (
                _threads_limited(self.hardware.threads) as limit,
                ThreadPoolExecutor(self.workers, initializer=limit) as pool,
            ):
                yield from _in_order((pool.submit(work, *shared, *task) for task in tasks), self.workers)


@contextmanager
def executor_for(model: Any, workers: int | None, client: Any, device: str | None) -> Iterator[Executor]:
    """By default threads are used where they pay: for ONNX, whose calls overlap, and to feed a GPU."""
    workers = None if workers is None else whole(workers, "workers")
    if client is None:
        overlaps = isinstance(model, Path) or device not in (None, "cpu")
        yield Executor(workers or (min(cores(), _MOST_THREADS) if overlaps else 1), None, device)
        return
    if workers is not None:
        raise InputError("A cluster has its own workers. Leave out workers= (--workers).")
    require_extra("distributed", "dask", "Working on a cluster")
    from shiftgauge.inference.cluster import Cluster

    cluster = Cluster(client)
    try:
        yield Executor(1, cluster, device)
    finally:
        cluster.release()


def _in_order(futures: Iterator[Any], workers: int) -> Iterator[Any]:
    waiting = deque(islice(futures, _TASKS_AHEAD * workers))
    try:
        while waiting:
            result = waiting.popleft().result()
            waiting.extend(islice(futures, 1))
            yield result
    finally:
        for future in waiting:
            future.cancel()


@contextmanager
def _threads_limited(threads: int) -> Iterator[Callable[[], None]]:
    """Limit the numerical libraries' own threads. Yields what each new thread must call to take part."""
    torch = sys.modules.get("torch")
    before = torch.get_num_threads() if torch else 0
    try:
        with threadpool_limits(threads, "blas"):
            yield lambda: torch.set_num_threads(threads) if torch else None
    finally:
        if torch:
            torch.set_num_threads(before)
