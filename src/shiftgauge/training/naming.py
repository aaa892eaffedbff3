"""Methods from their names on the command line, such as `fgsm:epsilon=8/255`."""

from dataclasses import fields
from fractions import Fraction
from typing import Any

from shiftgauge.core.errors import InputError, listed
from shiftgauge.storage.files import PathLike
from shiftgauge.training.bayes.flipout import Flipout
from shiftgauge.training.bayes.prior import InvariantPrior
from shiftgauge.training.method import ERM, Method
from shiftgauge.training.methods.adain import AdaIN
from shiftgauge.training.methods.augment import Augment, OfflineAugment
from shiftgauge.training.methods.augmix import AugMix
from shiftgauge.training.methods.dropout import MCDropout
from shiftgauge.training.methods.fgsm import FGSM
from shiftgauge.training.methods.isda import ISDA
from shiftgauge.training.methods.mixup import Mixup

KINDS: dict[str, Any] = {
    "erm": ERM,
    "augment": Augment,
    "offline": OfflineAugment,
    "augmix": AugMix,
    "fgsm": FGSM,
    "isda": ISDA,
    "mixup": Mixup,
    "adain": AdaIN,
    "dropout": MCDropout,
    "flipout": Flipout,
    "invariant-prior": InvariantPrior,
}
_TRANSFORMING = ("augment", "offline", "invariant-prior")
_NOT_NUMBERS = ("transform", "operations", "styles", "encoder", "prior")


def methods_named(
    texts: list[str], transform: Any, styles: PathLike | None, encoder: str | None
) -> list[Method]:
    """A transform that no named method takes is used online."""
    settings = dict(map(_parsed, texts))
    if len(settings) < len(texts):
        raise InputError(f"A method is named twice in {listed(texts)}. Name each once.")
    if transform is not None and not set(settings) & set(_TRANSFORMING):
        settings["augment"] = {}
    for name in set(settings) & set(_TRANSFORMING):
        if transform is None:
            raise InputError(f"The method {name} needs shifts. Give --advice or --shifts.")
        settings[name]["transform"] = transform
    if ("adain" in settings) != (styles is not None) or (encoder and styles is None):
        raise InputError("--method adain needs --styles, and --styles and --encoder need --method adain.")
    if styles is not None:
        settings["adain"] |= {"styles": styles} | ({"encoder": encoder} if encoder else {})
    if (prior := settings.pop("invariant-prior", None)) is not None:
        settings.setdefault("flipout", {})["prior"] = InvariantPrior(**prior)
    return [KINDS[name](**values) for name, values in settings.items()]


def _parsed(text: str) -> tuple[str, dict[str, Any]]:
    name, _, rest = text.lower().replace(" ", "").partition(":")
    if name not in KINDS:
        raise InputError(
            f"Expected a method among {listed(KINDS, len(KINDS))}, got {name!r}. Give one a --method."
        )
    known = (
        [] if name == "erm" else [each.name for each in fields(KINDS[name]) if each.name not in _NOT_NUMBERS]
    )
    values: dict[str, Any] = {}
    for part in rest.split(",") if rest else ():
        key, _, value = part.partition("=")
        key = key.replace("-", "_")
        if key not in known:
            raise InputError(f"The method {name} has no setting {key!r}. It has {listed(known) or 'none'}.")
        try:
            number = float(Fraction(value)) if "/" in value else float(value)
        except (ValueError, ZeroDivisionError):
            raise InputError(f"Expected a number, as in {name}:{key}=1, got {part!r}.") from None
        values[key] = int(number) if number.is_integer() else number
    return name, values
