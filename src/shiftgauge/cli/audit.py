"""shiftgauge audit"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import shiftgauge as sg
from shiftgauge.cli import common
from shiftgauge.cli.common import option
from shiftgauge.cli.next_commands import unused
from shiftgauge.core.errors import listed
from shiftgauge.storage.files import check_output, write_atomically
from shiftgauge.storage.kinds import SHEET

if TYPE_CHECKING:
    from shiftgauge.audit.base import BaseAudit

app = typer.Typer(
    help="Label a few rows, and get a guaranteed interval.", no_args_is_help=True, rich_markup_mode=None
)

AuditPath = Annotated[Path, typer.Argument(metavar="AUDIT", help="What `audit start` wrote.")]
MovedData = Annotated[Path | None, option("The rows' inputs, if the audit lacks them or they moved.")]
ShownColumns = Annotated[str | None, option("A table's columns that the labeller sees: id,text.")]
Labeller = Annotated[str | None, option("Who gave the labels, where their file does not say.")]


@app.command()
def start(
    output: Annotated[Path, option("The audit file to create.", "-o", "--output")],
    leaflet_path: Annotated[
        Path | None,
        typer.Argument(metavar="[LEAFLET]", help="Optional with --predictions. With --bounds, the rows."),
    ] = None,
    new_data: Annotated[Path | None, typer.Argument(help="The rows to audit.")] = None,
    model: common.Model = None,
    second_model: common.SecondModel = None,
    predictions: common.PredictionsPath = None,
    data: Annotated[Path | None, option("With --predictions or --bounds: the inputs to show.")] = None,
    versus: Annotated[Path | None, option("Another model's predictions: audit the difference.")] = None,
    versus_leaflet: Annotated[Path | None, option("The leaflet of the model in --versus.")] = None,
    names: Annotated[str | None, option("What to call two models or systems: new,old.")] = None,
    bounds: Annotated[str | None, option("Audit the mean of a grade in this range: 1,5.")] = None,
    lower_is_better: Annotated[
        bool, option("With --bounds: the grade is a loss.", "--lower-is-better")
    ] = False,
    rows: Annotated[int | None, option("With --bounds: the number of rows, if no file has them.")] = None,
    judges: Annotated[Path | None, option("A table of judges' answers on the same rows.")] = None,
    judge_columns: Annotated[
        str | None, option("The judges' columns, there or in the rows': a,gpt_*.")
    ] = None,
    versus_columns: Annotated[str | None, option("With --bounds: their columns for a second system.")] = None,
    same: Annotated[Path | None, option("With --bounds: a table of rows on which two systems agree.")] = None,
    require: common.Require = None,
    level: common.Level = 0.9,
    metric: Annotated[
        str | None, option("Such as accuracy, recall:<class>, within:10%, micro_f1, or a grade's name.")
    ] = None,
    cap: Annotated[float | None, option("With mae or rmse: the most that one error counts for.")] = None,
    task: Annotated[
        str | None, option("classification, regression or multilabel, if the log leaves doubt.")
    ] = None,
    budget: Annotated[int | None, option("Label this many rows, for a narrower interval at the end.")] = None,
    exclude: Annotated[Path | None, option("A table whose `row` column lists rows to leave out.")] = None,
    notes: Annotated[
        list[Path] | None, option("Leave out the rows in this note, which `train` wrote. Repeatable.")
    ] = None,
    twice: Annotated[float, option("The share of rows that a second labeller gets too, such as 0.1.")] = 0,
    show: ShownColumns = None,
    classes: Annotated[str | None, option("The log's classes, where it does not name them: no,yes.")] = None,
    text_column: common.TextColumn = None,
    prediction_column: common.PredictionColumn = None,
    score_columns: common.ScoreColumns = None,
    score_kind: common.ScoreKind = None,
    check_model: Annotated[bool, option("Refuse a model or class list that is not the leaflet's.")] = True,
    skip_bad: common.SkipBad = False,
    batch_size: common.BatchSize = None,
    device: common.Device = None,
    seed: common.Seed = 0,
    quiet: common.Quiet = False,
    as_json: common.AsJson = False,
) -> None:
    """Start an audit, from LEAFLET NEW_DATA --model, from --predictions, or of a grade within --bounds."""
    from shiftgauge.audit.base import forget_leaflets
    from shiftgauge.audit.inputs import judge_tables, showing, sources
    from shiftgauge.data import spooled
    from shiftgauge.data.paths import is_pipe
    from shiftgauge.data.sheets import listed_rows

    if output.is_file():
        raise sg.InputError(f"{output} exists, and may hold labels. Remove it, or choose another name.")
    check_output(output, "audit")
    columns = common.several(show, str, "--show") or []
    # What comes through a pipe has no place to come back to, so none of it can be shown.
    piped = is_pipe(new_data or (None if data else predictions))
    common.refuse_given("with a pipe", show=show if piped else None)
    new_data, predictions = spooled(new_data), spooled(predictions)
    data = new_data or data
    for_model = common.given(model=model, second_model=second_model, batch_size=batch_size, device=device)
    scores = common.list_or_mapping(score_columns, str, "--score-columns")
    for_log = common.given(
        score_columns=scores, prediction_column=prediction_column, score_kind=score_kind, task=task
    )
    declared = [*(scores.values() if isinstance(scores, dict) else scores or ())]
    declared += [prediction_column] if prediction_column else []
    shared = common.given(
        seed=seed,
        twice=twice,
        level=level,
        require=require,
        notes=notes,
        exclude=exclude and listed_rows(exclude),
    )
    panel = judge_tables.Judges(judges, common.several(judge_columns, str, "--judge-columns"))
    called = common.several(names, str, "--names")
    audit: BaseAudit
    if bounds is not None:
        unread = {"predictions": predictions, "classes": classes, "notes": notes, **for_model, **for_log}
        common.refuse_given("with --bounds", versus_leaflet=versus_leaflet, cap=cap, **unread)
        if leaflet_path and data:
            raise sg.InputError("An audit of a grade takes no leaflet. Name only the rows to grade.")
        second = judge_tables.Judges(versus, common.several(versus_columns, str, "--versus-columns"))
        shared |= common.given(metric=metric, budget=budget, names=called, same=same and listed_rows(same))
        ends, higher = common.several(bounds, float, "--bounds"), not lower_is_better
        graded = judge_tables.GradedRows(data or leaflet_path, rows, columns, text_column, skip_bad)
        audit = judge_tables.mean_audit(graded, panel, second, bounds=ends, higher_is_better=higher, **shared)
        return _started(audit, output, as_json)

    for_grades = {"rows": rows, "versus_columns": versus_columns, "same": same}
    common.refuse_given("without --bounds", lower_is_better=lower_is_better or None, **for_grades)
    leaflet = None if leaflet_path is None else sg.load(leaflet_path)
    shared["judges"] = panel.read(predictions or data)
    declared += shared["judges"]
    rival = origin = None
    if predictions is not None:
        common.refuse_given("with --predictions", **for_model)
        known = common.several(classes, str, "--classes") or (leaflet.classes if leaflet else None)
        for_log = {"task": leaflet and leaflet.task, "classes": known, **for_log, "skip_bad": skip_bad}
        pool = sources.logged_predictions(predictions, known, **for_log)
        rival = None if versus is None else sources.logged_predictions(versus, pool.classes, **for_log)
        origin = None if data or piped else showing.origin_of_log(predictions, columns, declared)
    elif leaflet is not None and data is not None and model is not None:
        common.refuse_given("with a model", versus=versus, classes=classes, **for_log)
        running: dict[str, Any] = {"text_column": text_column, "check_model": check_model, **for_model}
        with common.clean_output():
            pool = sources.model_predictions(leaflet, data, skip_bad=skip_bad, progress=not quiet, **running)
    else:
        raise sg.InputError(
            "Expected either LEAFLET, NEW_DATA and --model, or --predictions, or --bounds. "
            "See shiftgauge audit start --help."
        )
    if data is not None and not piped:
        inputs = sources.Inputs(data, leaflet, text_column)
        pool, rival = inputs.matched(pool, skip_bad), rival and inputs.matched(rival, skip_bad)
        origin = inputs.origin(columns, pool, declared)

    if rival is None:
        common.refuse_given("without --versus", names=names, versus_leaflet=versus_leaflet)
        shared |= common.given(metric=metric, budget=budget, cap=cap, model=model, data=model and data)
        with common.clean_output():
            audit = sg.Audit(pool, leaflet=leaflet, **shared)
    else:
        common.refuse_given("with --versus", metric=metric, cap=cap, budget=budget)
        called = called or sources.file_names(predictions, versus)
        leaflets = leaflet, None if versus_leaflet is None else sg.load(versus_leaflet)
        audit = sg.PairedAudit(pool, rival, names=called, leaflets=leaflets, **shared)
    if not check_model:
        forget_leaflets(audit)
    audit.origin = origin
    return _started(audit, output, as_json)


def _started(audit: "BaseAudit", output: Path, as_json: bool) -> None:
    from shiftgauge.audit.inputs.showing import hidden_columns

    audit.save(output)
    hidden = hidden_columns(audit.origin)
    text = f"{audit}\n{_hiding(hidden)}Wrote {output}\n{_next_step(audit, output)}"
    common.finish(text, {**audit.summary(), "hidden_columns": hidden}, as_json)


def _hiding(columns: list[str]) -> str:
    said = f"Hidden from the labeller: {listed(columns, 50)}. To choose the columns yourself, use --show.\n"
    return said if columns else ""


@app.command()
def draw(
    path: AuditPath,
    output: Annotated[
        Path, option("The sheet to write (.csv), or Label Studio's tasks (.json).", "-o", "--output")
    ],
    count: Annotated[int, typer.Option("-n", "--rows", min=1, help="How many rows the sheet has.")] = 50,
    new: Annotated[bool, option("Leave out the rows that are still out on other sheets.", "--new")] = False,
    labeller: Annotated[str | None, option("Who the rows are for. Nobody else is then handed them.")] = None,
    data: MovedData = None,
    show: ShownColumns = None,
    as_json: common.AsJson = False,
) -> None:
    """Write a sheet of rows to label: first those that are still out, then new ones."""
    from shiftgauge.audit.base import BaseAudit, next_rows
    from shiftgauge.audit.inputs import sheet, showing
    from shiftgauge.labelling.studio import tasks

    studio = output.suffix.lower() == ".json"
    check_output(output, None if studio else SHEET, path, data)
    with BaseAudit.editing(path) as audit:
        tasks.check_replaceable(output) if studio else sheet.check_replaceable(output, audit)
        audit.origin = showing.origin_for(audit, data, common.several(show, str, "--show") or ())
        rows = next_rows(audit, count, labeller, new)
        files = (
            tasks.files_for(output, audit, rows) if studio else {output: sheet.blank(audit, rows, labeller)}
        )
    # The draws are on disk before anyone can see them.
    for place, content in files.items():
        write_atomically(place, content)
    fields = {**audit.summary(), "sheet": str(output), "rows": rows}
    if studio:
        fields["configuration"] = str(tasks.configuration_path(output))
        advice = (
            f"Import it into a Label Studio project whose labelling interface is {fields['configuration']}."
        )
    else:
        advice = f"Fill in {sheet.what_to_fill_in(audit)}, or write x under skip."
    back = "EXPORT.json" if studio else output
    text = f"Wrote {len(rows):,} rows to {output}. {advice}\nNext: shiftgauge audit record {path} {back}"
    common.finish(text if rows else f"No rows are left to draw, so {output} has none.", fields, as_json)


@app.command()
def record(
    path: AuditPath,
    sheets: Annotated[
        list[Path],
        typer.Argument(help="Sheets that are filled in, wholly or in part, or Label Studio's exports."),
    ],
    labeller: Labeller = None,
    as_json: common.AsJson = False,
) -> None:
    """Record the labels of filled sheets. A later call corrects the same person's earlier label."""
    from shiftgauge.audit.base import BaseAudit, book_in
    from shiftgauge.audit.team.listing import changes_text
    from shiftgauge.labelling.studio.exports import record_files

    with BaseAudit.editing(path) as audit:
        before = book_in(audit).marks
        record_files(sheets, audit, labeller)
    _report(audit, path, as_json, changes_text(audit, before))


@app.command()
def record_sample(
    path: AuditPath,
    sample: Annotated[Path, typer.Argument(help="A table with the columns row and label.")],
    labeller: Labeller = None,
    as_json: common.AsJson = False,
) -> None:
    """Before any draw, record a uniform random sample of your own, whose size you fixed beforehand."""
    from shiftgauge.audit.base import BaseAudit
    from shiftgauge.audit.inputs.sheet import record_sample_sheet

    with BaseAudit.editing(path) as audit:
        record_sample_sheet(sample, audit, labeller)
    _report(audit, path, as_json)


@app.command()
def labels(
    path: AuditPath,
    output: Annotated[
        Path | None, option("Write them as a sheet, with each row's data.", "-o", "--output")
    ] = None,
    labeller: Annotated[str | None, option("Only this person's.")] = None,
    conflicts: Annotated[bool, option("Only those on which labellers differ.", "--conflicts")] = False,
    data: MovedData = None,
    show: ShownColumns = None,
    as_json: common.AsJson = False,
) -> None:
    """List every label in the order given, with who gave it and whether it counts."""
    from shiftgauge.audit.base import BaseAudit
    from shiftgauge.audit.inputs import sheet, showing
    from shiftgauge.audit.team import listing

    audit = BaseAudit.load(path)
    chosen = listing.chosen(audit, labeller, conflicts)
    if output is None:
        common.refuse_given("without --output", data=data, show=show)
        return common.finish(listing.as_text(audit, list(chosen)), {"labels": list(chosen.values())}, as_json)
    check_output(output, SHEET, path, data)
    sheet.check_replaceable(output, audit)
    audit.origin = showing.origin_for(audit, data, common.several(show, str, "--show") or ())
    write_atomically(output, sheet.filled(audit, list(chosen)))
    text = f"Wrote {len(chosen):,} labels to {output}. To correct one, change it there and record that sheet."
    return common.finish(text, {"labels": list(chosen.values()), "sheet": str(output)}, as_json)


@app.command(context_settings={"ignore_unknown_options": True})  # A label may be a negative number.
def settle(
    path: AuditPath,
    row: Annotated[int, typer.Argument(help="Its number, as on the sheet.")],
    label: Annotated[str, typer.Argument(help="The label that stands. Two systems' grades are 4|3.")],
    labeller: Annotated[str | None, option("Who settles it.")] = None,
    as_json: common.AsJson = False,
) -> None:
    """Settle a row on which labellers differ."""
    from shiftgauge.audit.base import BaseAudit

    if label.startswith("--"):
        raise sg.InputError(f"Expected a label, got the unknown option {label}. See audit settle --help.")
    with BaseAudit.editing(path) as audit:
        audit.settle([row], [label], labeller=labeller)
    _report(audit, path, as_json)


@app.command()
def withdraw(
    path: AuditPath,
    rows: Annotated[list[int], typer.Argument(help="Row numbers, as on the sheet.")],
    labeller: Annotated[str | None, option("Undo only this person's.")] = None,
    as_json: common.AsJson = False,
) -> None:
    """Undo the labels, skips or settlements of some rows."""
    from shiftgauge.audit.base import BaseAudit

    with BaseAudit.editing(path) as audit:
        audit.withdraw(rows, labeller=labeller)
    _report(audit, path, as_json)


@app.command()
def release(
    path: AuditPath,
    labeller: Annotated[str, typer.Argument(help="Someone who will not finish their rows.")],
    as_json: common.AsJson = False,
) -> None:
    """Let others have the rows that one labeller has out."""
    from shiftgauge.audit.base import BaseAudit

    with BaseAudit.editing(path) as audit:
        audit.release(labeller)
    _report(audit, path, as_json)


@app.command()
def status(path: AuditPath, as_json: common.AsJson = False) -> None:
    """Show the interval, the verdict and the next step."""
    from shiftgauge.audit.base import BaseAudit

    _report(BaseAudit.load(path), path, as_json)


def _report(audit: "BaseAudit", path: Path, as_json: bool, done: str = "") -> None:
    common.finish(
        f"{audit}\n{done}{_next_step(audit, path)}".strip(), audit.summary(), as_json, audit.verdict
    )


def _next_step(audit: "BaseAudit", path: Path) -> str:
    summary = audit.summary()
    if audit.verdict in ("deploy", "reject"):
        return ""
    shown = audit.origin and (audit.origin.modality or audit.origin.columns)
    page = f"in a browser: shiftgauge label {path}" + ("" if shown else " --data INPUTS")
    steps = []
    if summary["pending"] + summary["drawable"] + summary["second_labels_due"]:
        steps += [f"Next: shiftgauge audit draw {path} -o {unused('sheet', '.csv')}", f"Or label {page}"]
    if summary["conflicts"]:
        steps += [
            f"To settle: shiftgauge audit labels {path} --conflicts, then audit settle {path} ROW LABEL",
            f"Or settle {page}",
        ]
    return "\n".join(steps)
