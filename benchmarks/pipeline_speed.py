"""A whole fit and a whole estimate, against the same number of bare forward passes.

    python -m benchmarks.pipeline_speed                  the photo model of the benchmark, on every core
    python -m benchmarks.pipeline_speed --budget 120     the same with the stress tests of version 0.1
    python -m benchmarks.pipeline_speed --resnet cuda    a ResNet-50 at 224 pixels on that device
    python -m benchmarks.pipeline_speed --tasks          what a cluster sends and receives for the photo model

The bare passes get ready-made tensors, in the fastest of several batch sizes. Times are the processor's,
but a GPU's are the clock's.
"""

import argparse
import pickle
import time
from contextlib import contextmanager
from functools import partial
from unittest import mock

import numpy as np
import torch

import shiftgauge as sg
from benchmarks.cases import ROOT
from benchmarks.shift_speed import photographs
from benchmarks.tables import show
from shiftgauge.inference.executors import Executor, cores
from shiftgauge.models.base import Hardware
from shiftgauge.models.onnx import OnnxModel
from shiftgauge.models.preprocessing import Preprocessing
from shiftgauge.models.pytorch import TorchModel
from shiftgauge.stress import scheduling

MODEL, SOURCE = ROOT / "pacs" / "photo-a.onnx", ROOT / "pacs" / "photo.npz"
TARGETS = ("art_painting", "cartoon", "sketch")
_BARE_ROWS = 1024


@contextmanager
def counted():
    """Yields a list that receives the rows of each call of an ONNX file or a module."""
    sizes = []

    def counting(adapter):
        call = adapter.__call__
        return mock.patch.object(adapter, "__call__", lambda self, b: sizes.append(len(b)) or call(self, b))

    with counting(OnnxModel), counting(TorchModel):
        yield sizes


def timed(work, clock=time.process_time):
    start = clock()
    result = work()
    return result, clock() - start


def bare_onnx_rate():
    """Rows a second."""
    images = np.resize(np.load(SOURCE)["x"], (_BARE_ROWS, 64, 64, 3)).transpose(0, 3, 1, 2)
    images = np.ascontiguousarray(images, dtype=np.float32) / 255
    session = OnnxModel(MODEL, "image", Preprocessing(), Hardware(threads=1))._session

    def passes(size):
        return [session.run(None, {"input": batch}) for batch in np.split(images, _BARE_ROWS // size)]

    session.run(None, {"input": images[:32]})
    return _BARE_ROWS / min(timed(partial(passes, size))[1] for size in (8, 32))


def against_bare(work, bare_rate, clock=time.process_time):
    """The bare rate is taken before and after, so that a slow spell of the machine falls on both sides."""
    before = bare_rate()
    with counted() as sizes:
        result, seconds = timed(work, clock)
    bare = sum(sizes) / np.mean([before, bare_rate()])
    cells = {
        "Passes": f"{sum(sizes):,}",
        "Seconds": f"{seconds:.2f}",
        "Bare": f"{bare:.2f}",
        "Ratio": f"{seconds / bare:.2f}",
    }
    return result, cells


def photo_model(budget):
    sg.fit(MODEL, SOURCE, budget=5, max_rows=100).estimate(MODEL, SOURCE, max_rows=100)  # The imports.
    leaflet, fit = against_bare(lambda: sg.fit(MODEL, SOURCE, budget=budget), bare_onnx_rate)
    images = np.concatenate([np.load(MODEL.with_name(f"{name}.npz"))["x"] for name in TARGETS])
    _, estimate = against_bare(partial(leaflet.estimate, MODEL, images), bare_onnx_rate)
    show(f"The photo model on {cores()} cores", {"Fit": fit, f"Estimate on {len(images):,} images": estimate})


class ResNet50(torch.nn.Module):
    """Random weights take as long as trained ones."""

    def __init__(self):
        from transformers import ResNetConfig, ResNetForImageClassification

        super().__init__()
        self.network = ResNetForImageClassification(ResNetConfig(num_labels=10))

    def forward(self, images):
        return self.network(images).logits


def resnet(device, rows, budget):
    network, images = ResNet50().eval().to(device), photographs(rows, 224)
    batch, calls = (
        torch.rand(min(rows, 32 if device == "cpu" else 128), 3, 224, 224, device=device),
        max(1, rows // 64),
    )
    clock = time.process_time if device == "cpu" else time.perf_counter

    @torch.no_grad()
    def bare_rate():
        network(batch).cpu()
        return calls * len(batch) / timed(lambda: [network(batch) for _ in range(calls)][-1].cpu(), clock)[1]

    labels = np.arange(rows) % 10
    _, fit = against_bare(
        lambda: sg.fit(network, images, labels, device=device, budget=budget), bare_rate, clock
    )
    fit["Throughput"] = f"{1 / float(fit['Ratio']):.0%}"
    show(f"ResNet-50 at 224 pixels on {device}", {"Fit": fit})


def task_sizes():
    """One core does a short fit's tasks, and each is weighed as a cluster would send it."""
    import cloudpickle

    found, inside = {}, []

    def weighed(_, work, shared, tasks):
        name = "Stress test" if work is scheduling._attempt else "Clean pass"
        for task in tasks:
            start = time.process_time()
            result = work(*shared, *task)
            seconds = time.process_time() - start
            sizes = [len(cloudpickle.dumps(part)) / 1000 for part in (shared[-1], task)]
            found.setdefault(name, []).append([seconds * 1000, *sizes, len(pickle.dumps(result)) / 1000])
            inside.append(time.process_time() - start)
            yield result

    with (
        mock.patch.object(Executor, "map", weighed),
        mock.patch.object(Executor, "hardware", Hardware(threads=1)),
    ):
        sg.fit(MODEL, SOURCE, budget=5)
        found.clear(), inside.clear()
        start = time.process_time()
        sg.fit(MODEL, SOURCE, budget=20)
    columns = ("Milliseconds", "Sent once, kB", "Sent a task, kB", "Returned, kB")
    show("Tasks", {name: dict(zip(columns, np.median(v, axis=0), strict=True)) for name, v in found.items()})
    print(f"\nOutside the tasks, on the client: {time.process_time() - start - sum(inside):.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--resnet", metavar="DEVICE")
    parser.add_argument("--rows", type=int, default=2048, help="Images for the ResNet.")
    parser.add_argument(
        "--budget", type=int, help="A number of stress tests, in place of the default budget."
    )
    parser.add_argument("--tasks", action="store_true")
    options = parser.parse_args()
    if options.resnet:
        resnet(options.resnet, options.rows, options.budget or "default")
    elif options.tasks:
        task_sizes()
    else:
        photo_model(options.budget or "default")
