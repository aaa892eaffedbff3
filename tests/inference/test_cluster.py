"""A real cluster of processes, on this machine alone."""

import os
import threading
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

import shiftgauge as sg
from tests.models.samples import command, flat, linear, linear_onnx, rows_of, weights_for

X, NEW = rows_of("signal", 400), rows_of("signal", 300, seed=1) * 1.5
WEIGHTS = weights_for(X)
Y = (flat(X) @ WEIGHTS + np.random.default_rng(0).normal(size=(400, 3))).argmax(axis=1)


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **local) as cluster, Client(cluster) as connected:
        yield connected


def fitted_bytes(model, folder, **options):
    sg.fit(model, X, Y, budget=16, **options).save(folder / "model.leaflet")
    return (folder / "model.leaflet").read_bytes()


def residents(client):
    def names(dask_worker):
        return [name for name in dask_worker.plugins if name.startswith("shiftgauge")]

    return [name for found in client.run(names).values() for name in found]


def test_one_process_two_workers_and_a_cluster_give_one_leaflet_and_estimate(client, tmp_path):
    model = linear_onnx(tmp_path / "model.onnx", WEIGHTS, ["rows", 2, 16])
    executors = [{"workers": 1}, {"workers": 2}, {"client": client}]
    assert len({fitted_bytes(model, tmp_path, **executor) for executor in executors}) == 1
    leaflet = sg.load(tmp_path / "model.leaflet")
    first, *others = (leaflet.estimate(model, NEW, **executor).to_dict() for executor in executors)
    assert others == [first, first]
    assert residents(client) == []


def test_each_worker_receives_the_model_once(client, tmp_path):
    def arrive():
        with Path(tmp_path, "arrivals").open("a") as log:
            print(os.getpid(), file=log)
        return linear(WEIGHTS)

    class Counted:
        def __call__(self, batch):
            return flat(batch) @ WEIGHTS

        def __reduce__(self):
            return arrive, ()

    fitted_bytes(Counted(), tmp_path, client=client)
    arrivals = (tmp_path / "arrivals").read_text().split()
    assert [arrivals.count(str(pid)) for pid in client.run(os.getpid).values()] == [1, 1]


def test_the_commands_take_a_schedulers_address(client, tmp_path, capsys):
    model, leaflet = linear_onnx(tmp_path / "model.onnx", WEIGHTS, ["rows", 2, 16]), tmp_path / "cli.leaflet"
    np.savez(tmp_path / "rows.npz", x=X, y=Y)
    cluster = ["--scheduler", client.scheduler.address]
    assert (
        command(capsys, "fit", model, tmp_path / "rows.npz", "-o", leaflet, "--budget=16", *cluster)[0] == 0
    )
    assert leaflet.read_bytes() == fitted_bytes(model, tmp_path)
    estimate = ["estimate", leaflet, tmp_path / "rows.npz", "--model", model]
    assert command(capsys, *estimate, *cluster) == command(capsys, *estimate)


def test_a_model_that_cannot_be_sent_is_refused(client):
    lock = threading.Lock()
    with pytest.raises(sg.InputError, match="Cannot send the model"):
        sg.fit(lambda batch: lock and flat(batch) @ WEIGHTS, X, Y, client=client)
    with pytest.raises(sg.InputError, match="own workers"):
        sg.fit(linear(WEIGHTS), X, Y, client=client, workers=2)


def test_losing_a_worker_in_the_middle_changes_nothing(client, tmp_path):
    workers, calls, died = set(client.run(os.getpid).values()), [], tmp_path / "died"

    def fatal(batch):
        calls.append(os.getpid())
        # Whichever worker gets there first, since the scheduler may favour either.
        if os.getpid() in workers and calls.count(os.getpid()) > 12 and not died.exists():
            died.touch()
            os._exit(1)
        return flat(batch) @ WEIGHTS

    assert fitted_bytes(fatal, tmp_path, client=client) == fitted_bytes(linear(WEIGHTS), tmp_path)
    assert died.exists()


@pytest.mark.parametrize(
    ("width", "y", "options"),
    [(1, flat(X[:60])[:, 0], {}), (3, flat(X[:60])[:, :3] > 0, {"thresholds": [0.3, 0.5, 0.7]})],
)
def test_a_cluster_gives_the_same_leaflet_for_numbers_and_tags(width, y, options, client, tmp_path):
    for name, executor in (("here", {}), ("there", {"client": client})):
        sg.fit(linear(WEIGHTS[:, :width]), X[:60], y, budget=5, **options, **executor).save(tmp_path / name)
    assert (tmp_path / "here").read_bytes() == (tmp_path / "there").read_bytes()
