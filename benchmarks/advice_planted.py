"""Whether advice finds a shift that other code planted, and stays silent when there is none.

    python -m benchmarks.advice_planted [digits] [scores] [others] [nothing]

The shifts are made with SciPy and NumPy, and owe nothing to the registry. A source's held-out rows are split
at random: one half is the labelled data, and the other, shifted, is the new data.
"""

import sys
import time

import numpy as np
from scipy import ndimage

import shiftgauge as sg
from benchmarks.cases import ROOT, cases
from benchmarks.tables import show
from shiftgauge.advice.recipe import strength
from shiftgauge.data import take
from shiftgauge.models.base import Hardware
from shiftgauge.models.onnx import OnnxModel
from shiftgauge.models.preprocessing import Preprocessing


def rotated(x, rng, low, high):
    return np.stack([ndimage.rotate(image, rng.uniform(low, high), reshape=False, order=1) for image in x])


def thickened(x, side):
    return ndimage.grey_dilation(x, size=(1, side, side, 1))


def blurred(x, sd):
    return ndimage.gaussian_filter(x, (0, sd, sd, 0))


BLURS = ["gaussian_blur", "defocus_blur"]
# Each plant: what it does to floats from 0 to 255, and for each of its kinds the names that count.
PLANTS = {
    "Rotation by 30°": (lambda x, rng: rotated(x, rng, 30, 30), [["rotate"]]),
    "Rotation within ±35°": (lambda x, rng: rotated(x, rng, -35, 35), [["rotate"]]),
    "Thicker strokes, 2×2": (lambda x, rng: thickened(x, 2), [["dilate"]]),
    "Thicker strokes, 3×3": (lambda x, rng: thickened(x, 3), [["dilate"]]),
    "Blur, sd 1": (lambda x, rng: blurred(x, 1), [BLURS]),
    "Blur, sd 2": (lambda x, rng: blurred(x, 2), [BLURS]),
    "Inversion": (lambda x, rng: 255 - x, [["inverse"]]),
    "Gaussian noise, sd 60": (lambda x, rng: x + rng.normal(0, 60, x.shape), [["gaussian_noise"]]),
    "Uniform noise, ±60": (lambda x, rng: x + rng.uniform(-60, 60, x.shape), [["gaussian_noise"]]),
    "Contrast × 0.3 about mid-grey": (lambda x, rng: 128 + 0.3 * (x - 128), [["contrast"]]),
    "Contrast × 0.25 about the mean": (lambda x, rng: x.mean() + 0.25 * (x - x.mean()), [["contrast"]]),
    "Rotation and inversion": (lambda x, rng: 255 - rotated(x, rng, -35, 35), [["rotate"], ["inverse"]]),
}


def misspelt(text, rng):
    return "".join(rng.choice(list("abcdefghij")) if c.isalpha() and rng.random() < 0.08 else c for c in text)


def spread(x):
    return x.std(axis=(0, 2), keepdims=True)


SOURCES = {
    "image": ("digits", "mnist"),
    "signal": ("activity", "subjects01-05"),
    "table": ("gas", "batch1"),
    "text": ("reviews", "books"),
}
OTHER_PLANTS = {
    "signal": {
        "noise": (lambda x, rng: x + 0.3 * spread(x) * rng.normal(size=x.shape), [["gaussian_noise"]]),
        "smoothing": (lambda x, rng: ndimage.uniform_filter1d(x, 7), [["low_pass"]]),
        "gain of 1.6": (lambda x, rng: 1.6 * x, [["gain", "amplitude"]]),
    },
    "table": {
        "noise": (
            lambda x, rng: x + 0.4 * x.std().to_numpy() * rng.normal(size=x.shape),
            [["gaussian_noise"]],
        ),
        "readings halved": (lambda x, rng: x / 2, [["fading", "scale"]]),
    },
    "text": {
        "wrong letters": (lambda x, rng: [misspelt(t, rng) for t in x], [["keyboard_typos", "ocr_errors"]]),
        "first third kept": (lambda x, rng: [t[: len(t) // 3] for t in x], [["truncation"]]),
    },
}


def halves(x, y, seed):
    first, second = np.array_split(np.random.default_rng(seed).permutation(len(y)), 2)
    return take(x, first), y[first], take(x, second), y[second]


def planted(model, x, y, change, kinds):
    x, y, new, _ = halves(x, y, 0)
    new = change(new, np.random.default_rng(0))
    start = time.process_time()
    advice = sg.advise(model, x, y, new, progress=False)
    seconds = time.process_time() - start
    ranked = list(enumerate(advice.shifts, start=1))
    places = [next((str(place) for place, name in ranked if name in kind), "none") for kind in kinds]
    helpful = [found for found in advice.evidence if found.effect == "helps"]
    first = ", ".join(f"`{found.name}` {strength(found.severity, found.times)}" for found in helpful[:3])
    return {"First three, with severities": first, "Place": ", ".join(places), "CPU s": f"{seconds:.0f}"}


def on_bytes(change):
    return lambda x, rng: change(x.astype(float), rng).clip(0, 255).round().astype(np.uint8)


def false_advice(model, x, y, repeats, skewed):
    """How often anything is advised for unshifted rows, perhaps in class shares from a flat Dirichlet."""
    advised = 0
    for seed in range(repeats):
        source, labels, new, hidden = halves(x, y, seed)
        if skewed:
            rng, (classes, numbers) = np.random.default_rng(seed), np.unique(hidden, return_inverse=True)
            chances = rng.dirichlet(np.ones(len(classes)))
            weights = (chances / np.bincount(numbers))[numbers]
            new = take(new, rng.choice(len(new), len(new) // 3, replace=False, p=weights / weights.sum()))
        advised += bool(sg.advise(model, source, labels, new, seed=seed, progress=False).shifts)
    return f"{advised} of {repeats}"


def runner(family, source):
    case = next(case for case in cases([family]) if case.source == source)
    model = ROOT / family / f"{source}-a.onnx" if case.model == "onnx" else case.models[0]
    return model, *case.rows(source)


def digits(features=True):
    model, x, y = runner(*SOURCES["image"])
    if not features:
        network = OnnxModel(model, "image", Preprocessing(), Hardware(threads=1))

        def model(batch):
            return network(batch).scores

    names = PLANTS if features else list(PLANTS)[1::2]
    rows = {name: planted(model, x, y, on_bytes(PLANTS[name][0]), PLANTS[name][1]) for name in names}
    show("MNIST" if features else "MNIST, with the model's features hidden", rows, "Plant")


def others():
    rows = {}
    for modality, plants in OTHER_PLANTS.items():
        given = runner(*SOURCES[modality])
        rows |= {f"{modality}: {name}": planted(*given, *plant) for name, plant in plants.items()}
    show("Other modalities", rows, "Plant")


def nothing(repeats=20):
    rows = {}
    for family, source in SOURCES.values():
        given = runner(family, source)
        kinds = {"No shift": False, "Other class shares": True}
        rows[family] = {kind: false_advice(*given, repeats, skewed) for kind, skewed in kinds.items()}
    show("Random splits for which anything is advised", rows, "Data")


PARTS = {"digits": digits, "scores": lambda: digits(features=False), "others": others, "nothing": nothing}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
