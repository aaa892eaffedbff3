"""shiftgauge compare"""

from pathlib import Path
from typing import Annotated, Any

import typer

import shiftgauge as sg
from shiftgauge.cli import common
from shiftgauge.cli.common import option
from shiftgauge.cli.estimate import Labels, one_of


def compare(
    leaflets: Annotated[list[Path], typer.Argument(help="One leaflet for each model.")],
    data: Annotated[Path | None, option("The new data.")] = None,
    model: Annotated[
        list[str] | None, option(f"Once for each leaflet, in order. {common.MODEL_HELP}")
    ] = None,
    second_model: Annotated[list[str] | None, option("Once for each leaflet, or not at all.")] = None,
    predictions: Annotated[
        list[Path] | None, option("In place of models and data: a log of the same rows for each leaflet.")
    ] = None,
    names: Annotated[str | None, option("What to call the models: a,b. By default, their leaflets.")] = None,
    labels: Labels = None,
    audit: Annotated[
        Path | None, option("An audit of any of the models on these rows, or a paired one.")
    ] = None,
    require: common.Require = None,
    level: common.Level = 0.9,
    class_shares: Annotated[str | None, option("The class shares, if known: cat=0.3,dog=0.7.")] = None,
    groups: common.Groups = None,
    id_column: Annotated[str | None, option("Match the logs' rows by this.", metavar="COLUMN")] = None,
    text_column: common.TextColumn = None,
    prediction_column: common.PredictionColumn = None,
    score_columns: common.ScoreColumns = None,
    score_kind: common.ScoreKind = None,
    check_model: Annotated[bool, option("Refuse a model or class list that is not its leaflet's.")] = True,
    batch_size: common.BatchSize = None,
    device: common.Device = None,
    quiet: common.Quiet = False,
    as_json: common.AsJson = False,
) -> None:
    """Rank models on the same rows, with few labels or none, and say which cannot be told apart."""
    from shiftgauge.leaflet.given_labels import column_named

    titles = common.several(names, str, "--names") or _titles(leaflets)
    _check_one_each(leaflets, model=model, second_model=second_model, predictions=predictions, names=titles)
    if len(leaflets) < 2 or len(set(titles)) < len(titles):
        raise sg.InputError("Expected two or more leaflets with different names. Name them with --names a,b.")
    running = common.given(text_column=text_column, batch_size=batch_size, device=device)
    for_log = common.given(
        prediction_column=prediction_column,
        score_kind=score_kind,
        score_columns=common.list_or_mapping(score_columns, str, "--score-columns"),
    )
    parts: list[list[Any]]
    if predictions and data is None:
        common.refuse_given(
            "with --predictions", model=model or None, second_model=second_model or None, **running
        )
        parts = [
            [
                _log(
                    leaflets[0],
                    predictions[0],
                    [id_column, groups],
                    for_log | {"label_column": column_named(one_of(labels))},
                )
            ]
        ]
        parts[0] += [
            _log(*pair, [id_column], for_log) for pair in zip(leaflets[1:], predictions[1:], strict=True)
        ]
    elif model and data is not None and not predictions:
        common.refuse_given("with a model", id_column=id_column, **for_log)
        running |= {"check_model": check_model, "progress": not quiet}
        parts = [model, second_model] if second_model else [model]
    else:
        raise sg.InputError(
            "Expected either --data and a --model for each leaflet, or --predictions for each. "
            "See shiftgauge compare --help."
        )
    with common.clean_output():
        result = sg.compare(
            dict(zip(titles, zip(leaflets, *parts, strict=True), strict=True)),
            data,
            labels=one_of(labels),
            audit=audit,
            level=level,
            require=require,
            class_shares=common.shares(class_shares),
            groups=groups,
            ids=id_column,
            **running,
        )
    common.finish(result, result.to_dict(), as_json, result.ranking[0].verdict)


def _titles(leaflets: list[Path]) -> list[str]:
    stems = [path.stem for path in leaflets]
    return stems if len(set(stems)) == len(stems) else [str(path) for path in leaflets]


def _check_one_each(leaflets: list[Path], **options: list[Any] | None) -> None:
    for name, values in options.items():
        if values and len(values) != len(leaflets):
            raise sg.InputError(
                f"Expected --{name.replace('_', '-')} for each of the {len(leaflets)} leaflets, "
                f"got {len(values)}."
            )


def _log(leaflet: Path, path: Path, columns: list[str | None], options: dict[str, Any]) -> Any:
    fitted, extras = sg.load(leaflet), list(dict.fromkeys(filter(None, columns)))
    return sg.read_predictions(path, task=fitted.task, classes=fitted.classes, extras=extras, **options)
