"""shiftgauge seabed"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from shiftgauge.cli import common
from shiftgauge.cli.common import option
from shiftgauge.core.errors import InputError
from shiftgauge.storage.files import check_output

if TYPE_CHECKING:
    from shiftgauge.applications.echograms import Pings
    from shiftgauge.applications.echograms.classifiers import Kind
    from shiftgauge.applications.echograms.scoring import Scores

app = typer.Typer(help="Find the seabed in echograms, and say which pings to check.", no_args_is_help=True)

_KINDS = "An Echoview Sv export (.csv), arrays (.npz) or echopype's netCDF (.nc)."
_Echogram = Annotated[Path, typer.Argument(metavar="ECHOGRAM", help=_KINDS)]
_Echograms = Annotated[list[Path], typer.Argument(metavar="ECHOGRAMS...", help=_KINDS)]
_Corrected = Annotated[
    list[Path] | None, option("The corrected line (.evl): one for each echogram, or one for them all.")
]
_Lines = Annotated[list[Path] | None, option("Your own automatic line (.evl), in place of the detector's.")]
_Picture = Annotated[Path | None, option("Draw the echogram here: .png, .svg or .pdf.")]
_Method = Annotated[str, option("edge, the leading edge of the strongest echo; or steepest, the thesis's.")]
_Threshold = Annotated[float, option("A weaker echo, in dB, is no seabed.")]
_MinDepth = Annotated[float | None, option("Ignore what is shallower; by default, the transmit pulse.")]
_Tolerance = Annotated[float, option("A line that is this many metres off needs correction.")]
_Frequency = Annotated[float | None, option("The channel of a netCDF file, in kHz; 38 by default.")]
_DepthOffset = Annotated[float, option("Metres to add to the samples' depths, such as the draft.")]


@app.command()
def detect(
    source: _Echogram,
    output: Annotated[Path | None, option("Write the line here: .evl or .csv.", "-o", "--output")] = None,
    picture: _Picture = None,
    corrected: Annotated[Path | None, option("A line (.evl) to compare with, and to draw.")] = None,
    method: _Method = "edge",
    threshold: _Threshold = -45.0,
    min_depth: _MinDepth = None,
    frequency: _Frequency = None,
    depth_offset: _DepthOffset = 0.0,
    as_json: common.AsJson = False,
) -> None:
    """Find the seabed in each ping."""
    from shiftgauge.applications import echograms
    from shiftgauge.applications.echograms.bottom import Detector
    from shiftgauge.applications.echograms.detection import Detection

    _check_outputs([(output, ".evl .csv"), (picture, ".png .svg .pdf")], source, corrected)
    detector = Detector.of(method, threshold, min_depth)
    echogram = echograms.read_echogram(source, frequency=frequency, depth_offset=depth_offset)
    found = Detection.of(echogram, detector, echograms.read_evl(corrected) if corrected else echogram.bottom)
    if output:
        found.write(output)
    if picture:
        echograms.draw(echogram, picture, line=found.line, corrected=found.corrected)
    common.finish(found, found.to_dict(), as_json)


@app.command()
def train(
    sources: _Echograms,
    output: Annotated[Path, option("The model file to write.", "-o", "--output")],
    corrected: _Corrected = None,
    line: _Lines = None,
    model: Annotated[str, option("cnn, mlp, forest or svm. The last two need no extra.")] = "cnn",
    trials: Annotated[int, option("Of Bayesian tuning. With 0, the settings are the thesis's.")] = 0,
    tolerance: _Tolerance = 3.31,
    method: _Method = "edge",
    threshold: _Threshold = -45.0,
    min_depth: _MinDepth = None,
    frequency: _Frequency = None,
    depth_offset: _DepthOffset = 0.0,
    seed: common.Seed = 0,
    quiet: common.Quiet = False,
    as_json: common.AsJson = False,
) -> None:
    """Learn from corrected lines which pings need correction.

    For cross-domain training, add the new survey with a line that is corrected for a part of it.
    """
    from shiftgauge.applications import echograms

    check_output(output, "seabed reviewer", *sources, *(corrected or ()), *(line or ()))
    detector = {"method": method, "threshold": threshold, "min_depth": min_depth}
    pings = _prepared(sources, corrected, line, frequency, depth_offset, tolerance=tolerance, **detector)
    progress = False if quiet else None
    reviewer = echograms.train(pings, cast("Kind", model), trials=trials, seed=seed, progress=progress)
    reviewer.save(output)
    scores, total = reviewer.held_out, sum(map(len, pings))
    text = [
        f"Learned from the {scores.pings:,} labelled pings among {total:,}, and wrote {output}",
        *_table({f"{model}, on held-out blocks": scores}),
        *(f"Warning: {warning}" for warning in reviewer.warnings),
    ]
    fields = {"held_out": asdict(scores), "settings": reviewer.settings, "warnings": reviewer.warnings}
    common.finish("\n".join(text), fields, as_json)


@app.command()
def curves(
    sources: _Echograms,
    corrected: _Corrected = None,
    line: _Lines = None,
    models: Annotated[str, option("Which to compare.")] = "cnn,mlp,forest,svm",
    shares: Annotated[str, option("Of the training blocks.")] = "0.2,0.4,0.7,1",
    tolerance: _Tolerance = 3.31,
    method: _Method = "edge",
    threshold: _Threshold = -45.0,
    min_depth: _MinDepth = None,
    frequency: _Frequency = None,
    depth_offset: _DepthOffset = 0.0,
    seed: common.Seed = 0,
    quiet: common.Quiet = False,
    as_json: common.AsJson = False,
) -> None:
    """Compare the models on held-out blocks of time, as their training data grows."""
    from shiftgauge.applications.echograms import learning_curve
    from shiftgauge.applications.echograms.classifiers import thesis_settings

    kinds = cast("list[Kind]", common.several(models, str, "--models"))
    sizes = common.several(shares, float, "--shares") or []
    for kind in kinds:
        thesis_settings(kind)
    detector = {"method": method, "threshold": threshold, "min_depth": min_depth}
    pings = _prepared(sources, corrected, line, frequency, depth_offset, tolerance=tolerance, **detector)
    progress = False if quiet else None
    points = [
        (kind, share, scores)
        for kind in kinds
        for share, scores in learning_curve(pings, kind, shares=sizes, seed=seed, progress=progress).items()
    ]
    text = _table({f"{kind}, {share:.0%} of the blocks": scores for kind, share, scores in points})
    fields = [{"model": kind, "share": share, **asdict(scores)} for kind, share, scores in points]
    common.finish("\n".join(text), {"curves": fields}, as_json)


@app.command()
def review(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="What `seabed train` wrote.")],
    source: _Echogram,
    output: Annotated[Path, option("The table of stretches to write (.csv).", "-o", "--output")],
    picture: Annotated[Path | None, option("The drawing; by default the table's name with .png.")] = None,
    evl: Annotated[Path | None, option("Also write the line, with the status bad at flagged pings.")] = None,
    line: Annotated[Path | None, option("The automatic line (.evl), if training had --line.")] = None,
    catch: Annotated[float, option("The share of the bad pings to aim for.")] = 0.9,
    frequency: _Frequency = None,
    depth_offset: _DepthOffset = 0.0,
    as_json: common.AsJson = False,
) -> None:
    """List and draw the stretches of a new survey to check, in order of priority."""
    from shiftgauge.applications import echograms

    _check_outputs([(output, ".csv"), (evl, ".evl")], model, source, line)
    picture = picture or output.with_suffix(".png")
    _check_outputs([(picture, ".png .svg .pdf")], model, source, line)
    reviewer = echograms.load(model)
    echogram = echograms.read_echogram(source, frequency=frequency, depth_offset=depth_offset)
    found = reviewer.review(echogram, line=echograms.read_evl(line) if line else None, catch=catch)
    if evl:
        echograms.write_evl(found.marked_line(), evl)
    found.write_table(output)
    found.draw(picture)
    estimate = found.estimate.to_dict() if found.estimate else None
    fields = {"stretches": found.rows(), "estimate": estimate, "warnings": found.warnings}
    common.finish(f"{found}\nWrote {output} and {picture}", fields, as_json)


def _check_outputs(outputs: list[tuple[Path | None, str]], *inputs: Path | None) -> None:
    for path, endings in outputs:
        if path is not None:
            check_output(path, None, *inputs)
            if path.suffix.lower() not in endings.split():
                raise InputError(f"Expected the name {path} to end in {' or '.join(endings.split())}.")


def _prepared(
    sources: list[Path],
    corrected: list[Path] | None,
    line: list[Path] | None,
    frequency: float | None,
    depth_offset: float,
    **options: Any,
) -> list["Pings"]:
    from shiftgauge.applications.echograms import prepare, read_echogram, read_evl
    from shiftgauge.data.paths import within

    if len({source.resolve() for source in sources}) < len(sources):
        raise InputError("An echogram is named twice, so held-out pings would be trained on. Name it once.")

    def for_each(paths: list[Path] | None, name: str) -> list[Any]:
        if paths and len(paths) not in (1, len(sources)):
            raise InputError(
                f"Expected {name} once, or for each of {len(sources)} echograms, got {len(paths)}."
            )
        lines: list[Any] = [read_evl(path) for path in paths] if paths else [None]
        return lines * (len(sources) // len(lines))

    pings = []
    lines = zip(for_each(corrected, "--corrected"), for_each(line, "--line"), strict=True)
    for source, (truth, automatic) in zip(sources, lines, strict=True):
        echogram = read_echogram(source, frequency=frequency, depth_offset=depth_offset)
        if truth is None and echogram.bottom is None:
            raise InputError(f"{source} holds no corrected line to learn from. Give one with --corrected.")
        with within(source):
            pings.append(prepare(echogram, truth, line=automatic, **options))
    return pings


def _table(rows: dict[str, "Scores"]) -> list[str]:
    bad = next(iter(rows.values())).bad_share
    cells = {name: (scores.accuracy, scores.recall, scores.to_review) for name, scores in rows.items()}
    cells["majority answer, random review"] = (max(bad, 1 - bad), float(bad > 0.5), 0.9)
    return [
        f"{'':<32} accuracy  recall  review to catch 90%",
        *(f"{name:<32} {a:>8.1%} {b:>7.1%} {c:>20.1%}" for name, (a, b, c) in cells.items()),
    ]
