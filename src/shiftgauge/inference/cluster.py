"""Running tasks on a Dask cluster, with what they share sent to each worker once."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from distributed import Client, WorkerPlugin, get_worker

from shiftgauge.core.errors import InputError


class _Resident(WorkerPlugin):  # type: ignore[misc]
    """Unlike scattered data, a plugin is never dropped, and also reaches workers that start later."""

    def __init__(self, value: object) -> None:
        self.value = value


def _with_residents(work: Callable[..., Any], names: list[str], *task: Any) -> Any:
    return work(*(get_worker().plugins[name].value for name in names), *task)


class Cluster:
    def __init__(self, client: Any) -> None:
        if not isinstance(client, Client):
            raise InputError(f"Expected client= to be a distributed.Client, got {type(client).__name__}.")
        self._client = client
        # Each value is held, so that no other object can take its id.
        self._sent: dict[int, tuple[str, object]] = {}

    @property
    def threads(self) -> int:
        threads: int = sum(self._client.nthreads().values())
        if threads == 0:
            raise InputError(
                "The Dask cluster has no workers. Start some, or wait for them with client.wait_for_workers."
            )
        return threads

    def submit(self, work: Callable[..., Any], shared: tuple[Any, ...], task: tuple[Any, ...]) -> Any:
        names = [self._name_of(value) for value in shared]
        return self._client.submit(_with_residents, work, names, *task, pure=False)

    def _name_of(self, value: object) -> str:
        if id(value) not in self._sent:
            name = f"shiftgauge-{uuid.uuid4().hex}"
            self._sent[id(value)] = name, value
            try:
                self._client.register_plugin(_Resident(value), name)
            except Exception as error:  # Serialising a user's model may raise anything.
                raise InputError(
                    f"Cannot send the model to the cluster: {type(error).__name__}: {error}\n"
                    "Check that it can be pickled, and that the scheduler and workers have the same packages."
                ) from error
        return self._sent[id(value)][0]

    def release(self) -> None:
        """Free the workers' memory, and leave the cluster as it came."""
        for name, _ in self._sent.values():
            with suppress(ValueError, KeyError):  # It never arrived.
                self._client.unregister_worker_plugin(name)
        self._sent.clear()
