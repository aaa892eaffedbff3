"""shiftgauge train"""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import shiftgauge as sg
from shiftgauge.cli import common
from shiftgauge.cli.common import option
from shiftgauge.core.errors import require_extra
from shiftgauge.storage.files import check_output
from shiftgauge.storage.kinds import ONNX

if TYPE_CHECKING:
    from shiftgauge.training import Trained

_METHODS = "erm, augment, offline, augmix, fgsm, isda, mixup, adain, dropout, flipout or invariant-prior"


def train(
    data: Annotated[Path, typer.Argument(help="Labelled images, signals or a table of numbers.")],
    output: Annotated[Path, option("The ONNX file. The safetensors go beside it.", "-o", "--output")],
    second_model: Annotated[Path | None, option("Also train from the next seed, and write it here.")] = None,
    network: Annotated[str | None, option("Your own PyTorch network, as package.module:name.")] = None,
    method: Annotated[
        list[str] | None, option(f"{_METHODS}. Settings follow a colon: fgsm:epsilon=0.3. Repeatable.")
    ] = None,
    advice: Annotated[Path | None, option("Augment as `shiftgauge advise -o` advised.")] = None,
    shifts: Annotated[str | None, option("Augment with these shifts: rotate,fog.")] = None,
    severities: Annotated[str | None, option("For --shifts. By default 1,2,3.")] = None,
    styles: Annotated[Path | None, option("For adain: the style images.")] = None,
    encoder: Annotated[str | None, option("For adain: a ResNet's or VGG's hub name or folder.")] = None,
    members: Annotated[int | None, option("Train an ensemble of this many networks.")] = None,
    target: Annotated[Path | None, option("Labelled rows of the new domain, or the audit's pool.")] = None,
    audit: Annotated[
        list[Path] | None, option("Also train on this audit's labelled rows. Repeatable.")
    ] = None,
    target_share: Annotated[float | None, option("Their least share of each batch. By default 0.1.")] = None,
    steps: Annotated[int, option("How many batches to train on.")] = 2000,
    batch_size: Annotated[int, option("The rows in a batch.")] = 64,
    learning_rate: Annotated[float, option("AdamW's highest rate.")] = 0.003,
    weight_decay: Annotated[float, option("AdamW's weight decay.")] = 0.01,
    validation: Annotated[str | None, option("Source rows to score: a path, or a share such as 0.1.")] = None,
    patience: Annotated[int | None, option("Stop after this many checks without progress.")] = None,
    check_every: Annotated[int, option("The steps between checks and checkpoints.")] = 100,
    checkpoint: Annotated[Path | None, option("Save the run here, and resume it if this exists.")] = None,
    modality: Annotated[str | None, option("image, table or signal, where that is not evident.")] = None,
    classes: Annotated[str | None, option("The network's classes in its own order: cat,dog.")] = None,
    label_column: common.LabelColumn = None,
    resize: Annotated[str | None, option("Resize images: 64, or 64x96.", metavar="HxW")] = None,
    mean: common.Mean = None,
    std: common.Std = None,
    skip_bad: Annotated[bool, option("Skip and count unreadable images.", "--skip-bad")] = False,
    precision: Annotated[str, option("float32 or bfloat16.")] = "float32",
    device: common.Device = None,
    seed: common.Seed = 0,
    quiet: common.Quiet = False,
    as_json: common.AsJson = False,
) -> None:
    """Train a network, and write it as ONNX and safetensors, ready for `fit`."""
    paths = [output] if second_model is None else [output, second_model]
    checkpoints = [checkpoint, checkpoint and checkpoint.with_stem(f"{checkpoint.stem}-second")]
    _check_outputs(paths, [data, advice, target, validation, encoder, *(audit or ()), *checkpoints])
    if target is None and not audit:
        common.refuse_given("without --target or --audit", target_share=target_share)
    for module in ("torch", "onnxscript", "safetensors"):
        require_extra(module, "train", "Training")
    from shiftgauge import training
    from shiftgauge.models.loading import resolved
    from shiftgauge.training.naming import methods_named

    options = common.given(
        network=network and partial(resolved, network),
        method=methods_named(method or [], _transform(advice, shifts, severities), styles, encoder),
        members=members,
        steps=steps,
        batch_size=batch_size,
        learning_rate=learning_rate,
        weight_decay=weight_decay,
        validation=_share_or_path(validation),
        patience=patience,
        check_every=check_every,
        target=target,
        audit=audit,
        target_share=target_share,
        classes=common.several(classes, str, "--classes"),
        modality=modality,
        label_column=label_column,
        skip_bad=skip_bad,
        precision=precision,
        device=device,
        progress=not quiet,
        **common.preprocessing(resize, mean, std),
    )
    models = []
    for number, path in enumerate(paths):
        with common.clean_output():
            models.append(training.train(data, seed=seed + number, checkpoint=checkpoints[number], **options))
            # The weights go first, so that a network that cannot be exported is not lost.
            models[-1].save(_weights(path))
            models[-1].export_onnx(path)
    _report(models[0], paths, as_json)


def _weights(path: Path) -> Path:
    return path.with_suffix(".safetensors")


def _check_outputs(paths: list[Path], inputs: list[Any]) -> None:
    from shiftgauge.audit.leakage import notes as ledger

    for path in paths:
        if path.suffix.lower() != ".onnx":
            raise sg.InputError(f"Expected a model's name to end in .onnx, got {path}.")
        check_output(path, ONNX, *inputs)
        check_output(_weights(path), "trained network", *inputs)
        check_output(ledger.path_beside(path), ledger.KIND, *inputs)
    if len({_weights(path).resolve() for path in paths}) < len(paths):
        raise sg.InputError("The second model would replace the first. Give it another name.")


def _transform(advice: Path | None, shifts: str | None, severities: str | None) -> Any:
    from shiftgauge.training import RandomShifts

    if shifts is None:
        common.refuse_given("without --shifts", severities=severities)
        return advice and sg.Advice.load(advice)
    common.refuse_given("with --shifts", advice=advice)
    levels = common.given(severities=common.several(severities, int, "--severities"))
    return RandomShifts(common.several(shifts, str, "--shifts") or (), **levels)


def _share_or_path(text: str | None) -> float | str | None:
    try:
        return text and float(text)
    except ValueError:
        return text


def _report(model: "Trained", paths: list[Path], as_json: bool) -> None:
    from shiftgauge.audit.leakage import notes as ledger

    files = [str(file) for path in paths for file in (path, _weights(path))]
    notes = [str(ledger.path_beside(path)) for path in paths if model._note]
    noted = f"To audit its logged scores, add --notes {notes[0]}\n" if notes else ""
    second = f" --second-model {paths[1]}" if paths[1:] else ""
    text = (
        f"{model}\nWrote {', '.join(files + notes)}\n{noted}"
        f"Next, on labelled rows that it was not trained on: shiftgauge fit {paths[0]} DATA{second} "
        f"-o {paths[0].with_suffix('.leaflet')}"
    )
    fields = {
        "files": files,
        "notes": notes,
        "classes": model.classes,
        "history": [dict(check) for check in model.history],
        "warnings": [asdict(notice) for notice in model.warnings],
    }
    common.finish(text, fields, as_json)
