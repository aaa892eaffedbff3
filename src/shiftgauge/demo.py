"""The whole job on data that needs no download: handwritten digits to learn from, printed ones to meet."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

import shiftgauge as sg
from shiftgauge.core.arrays import Ints

_SIDE = 16
_REQUIRE = 0.9
_PRINTED, _LABELS = 1000, 25


@dataclass(frozen=True)
class Story:
    leaflet: sg.Leaflet
    estimate: sg.Estimate
    with_labels: sg.Estimate
    true_accuracy: float
    folder: Path
    report: Path

    def __str__(self) -> str:
        first, second = (
            "inside" if found.low <= self.true_accuracy <= found.high else "outside"
            for found in (self.estimate, self.with_labels)
        )
        return (
            "1. A small network learned handwritten digits, "
            f"and was stress-tested on others.\n\n{self.leaflet}\n\n"
            f"2. It then met printed digits, with no labels.\n\n{self.estimate}\n\n"
            f"3. Then {_LABELS} random rows were labelled.\n\n{self.with_labels}\n\n"
            f"4. All the labels, revealed: its true accuracy on them is {self.true_accuracy:.1%}, "
            f"{first} the first interval and {second} the second.\n\n"
            "The estimator learned from shifts between sets of digits, these handwritten ones among them, so "
            "this shows the workflow and is no test of it.\n"
            f"The leaflet is {self.folder / 'digits.leaflet'}\n"
            f"The report is {self.report}. Open it in a browser."
        )


def handwritten_digits() -> tuple[NDArray[np.uint8], Ints]:
    """The optical digits of Alpaydin and Kaynak, which scikit-learn ships."""
    digits = load_digits()
    pictures = (Image.fromarray((image / 16 * 255).astype(np.uint8)) for image in digits.images)
    return np.stack([_enlarged(picture) for picture in pictures]), digits.target


def printed_digits(count: int, rng: np.random.Generator) -> tuple[NDArray[np.uint8], Ints]:
    labels, font = rng.integers(10, size=count), ImageFont.load_default(48)
    return np.stack([_printed(str(label), font, rng) for label in labels]), labels


def _printed(digit: str, font: Any, rng: np.random.Generator) -> NDArray[np.uint8]:
    """A digit of random weight and slant, framed as the handwritten ones are: full height, and centred."""
    page = Image.new("L", (80, 80))
    ImageDraw.Draw(page).text((40, 40), digit, 255, font, anchor="mm", stroke_width=int(rng.integers(1, 4)))
    page = page.rotate(rng.uniform(-12, 12), Image.Resampling.BILINEAR)
    glyph = page.crop(page.getbbox())
    frame = Image.new("L", (max(glyph.size) + int(rng.integers(0, 6)), glyph.height))
    frame.paste(glyph, ((frame.width - glyph.width) // 2, 0))
    return _enlarged(frame.resize((8, 8), Image.Resampling.BOX))


def _enlarged(picture: Image.Image) -> NDArray[np.uint8]:
    return np.asarray(picture.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR))[..., None]


def _flat(images: NDArray[np.uint8]) -> Any:
    """What `fit` hands a scikit-learn classifier for images."""
    return images.reshape(len(images), -1).astype(np.float32) / 255


def run_demo(folder: Path, seed: int, progress: bool) -> Story:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise sg.InputError(
            f"Cannot make the folder {folder}: {error.strerror}. Name another with -o."
        ) from error
    rng = np.random.default_rng(seed)
    x, y = handwritten_digits()
    train, held_out = np.array_split(rng.permutation(len(y)), 2)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = MLPClassifier((64,), random_state=seed).fit(_flat(x[train]), y[train])
    leaflet = sg.fit(model, x[held_out], y[held_out], seed=seed, progress=progress)
    leaflet.save(folder / "digits.leaflet")

    x_new, hidden_labels = printed_digits(_PRINTED, rng)
    estimate = leaflet.estimate(model, x_new, require=_REQUIRE, progress=progress)
    some = {int(row): hidden_labels[row] for row in rng.choice(_PRINTED, _LABELS, replace=False)}
    with_labels = leaflet.estimate(model, x_new, labels=some, require=_REQUIRE, progress=progress)
    page = folder / "report.html"
    title = "A reader of handwritten digits, on printed ones"
    sg.report(leaflet, estimate=with_labels, examples=x_new, title=title).save(page)
    return Story(
        leaflet, estimate, with_labels, float(model.score(_flat(x_new), hidden_labels)), folder, page
    )
