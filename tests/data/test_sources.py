"""Arrow streams, pipes and folders of Parquet parts give what the same table gives as one file."""

import gzip
import io
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from sklearn.linear_model import LogisticRegression

import shiftgauge as sg
from shiftgauge.cli import main
from shiftgauge.data import is_table, open_data
from shiftgauge.data.logged import pinned
from shiftgauge.data.tables import TableFile


class Driver:
    """All that a warehouse's driver promises: one stream, once."""

    def __init__(self, table):
        self._tables = [table]

    def __arrow_c_stream__(self, requested_schema=None):
        return self._tables.pop().__arrow_c_stream__()


def as_parts(table):
    folder = Path(tempfile.mkdtemp(dir="."))
    for number, batch in enumerate(table.to_batches(len(table) // 12 + 1)):
        names = batch.schema.names[:: (-1) ** number]
        pq.write_table(pa.table(batch).select(names), folder / f"part-{number}.parquet")
    return folder


def piped(content):
    sys.stdin = io.TextIOWrapper(io.BytesIO(content))
    return "-"


def written(write):
    write(buffer := io.BytesIO())
    return piped(buffer.getvalue())


FORMS = {
    "table": lambda table: table,
    "reader": lambda table: table.to_reader(70),
    "driver": Driver,
    "relation": lambda table: duckdb.from_arrow(table),
    "lazy": lambda table: pl.from_arrow(table).lazy(),
    "parts": as_parts,
    "piped csv": lambda table: written(pl.from_arrow(table).write_csv),
    "piped json": lambda table: written(pl.from_arrow(table).write_ndjson),
    "piped parquet": lambda table: written(pl.from_arrow(table).write_parquet),
    "piped xlsx": lambda table: written(lambda file: table.to_pandas().to_excel(file, index=False)),
}
ONCE = ["driver", "piped csv"]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    monkeypatch.setattr(sys, "stdin", sys.stdin)


def log(seed=0, rows=300):
    random = np.random.default_rng(seed)
    p = random.beta(0.5, 0.5, rows).round(6)
    return pa.table({"id": range(rows), "p_yes": p, "label": np.where(random.random(rows) < p, "yes", "no")})


def inputs(seed=0):
    a, b, noise = np.random.default_rng(seed).normal(size=(3, 200)).round(4)
    return pa.table({"a": a, "b": b, "label": np.where(a + b + noise > 0, "yes", "no")})


def as_file(table, name="whole.parquet"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(table), name)
    return name


@pytest.fixture(scope="module")
def leaflet():
    return sg.fit_predictions(log().to_pandas(), budget=5)


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stopped:
        main([*map(str, arguments), "--json"])
    printed = capsys.readouterr()
    assert stopped.value.code in (0, 3, 4), printed.err
    return json.loads(printed.out)


@pytest.mark.parametrize("form", FORMS)
def test_a_log_is_the_same_in_every_form_and_leaves_no_copy(form):
    table = log()
    found = sg.read_predictions(FORMS[form](table), extras=["id"])
    assert found.extras["id"].tolist() == [str(row) for row in range(300)]
    assert found.labels.tolist() == table["label"].to_pylist()
    np.testing.assert_allclose(found.predictions.probabilities[:, 1], table["p_yes"], atol=1e-9)
    del found
    assert not list(Path("temporary").iterdir())


@pytest.mark.parametrize("form", FORMS)
def test_inputs_are_the_same_in_every_form(form):
    data, rows = open_data(FORMS[form](inputs())), np.array([199, 0, 77])
    pd.testing.assert_frame_equal(data.rows.take(rows), inputs().to_pandas().iloc[rows, :2])
    assert data.labels.tolist() == inputs()["label"].to_pylist()


@pytest.mark.parametrize("form", ONCE)
def test_fit_estimate_and_compare_read_a_stream_once(form):
    frame = inputs(1).to_pandas()
    models = [LogisticRegression(C=c).fit(frame[["b", "a"]], frame["label"]) for c in (1, 0.01)]
    fitted = sg.fit(models[0], FORMS[form](inputs()), budget=5)
    other = sg.fit(models[1], as_file(inputs()), budget=5)
    new = inputs(2).append_column("shop", pa.array(np.arange(200) % 20))
    assert fitted.source_accuracy == models[0].score(
        inputs().to_pandas()[["b", "a"]], inputs()["label"].to_pylist()
    )
    assert fitted.estimate(models[0], FORMS[form](new)) == fitted.estimate(models[0], as_file(new))
    both = {"first": (fitted, models[0]), "second": (other, models[1])}
    assert sg.compare(both, FORMS[form](new), groups="shop") == sg.compare(both, as_file(new), groups="shop")


@pytest.mark.parametrize("form", ONCE)
def test_labels_may_come_as_a_stream(leaflet, form):
    new = log(1).drop_columns("label")
    sheet = FORMS[form](pa.table({"row": [7, 3], "label": ["no", "yes"]}))
    found = leaflet.estimate_predictions(new, labels=sheet)
    assert found == leaflet.estimate_predictions(new, labels={3: "yes", 7: "no"}) and found.labels_used == 2


def test_commands_read_standard_input(capsys):
    pipe = FORMS["piped csv"]
    run(capsys, "fit", "--predictions", pipe(log()), "--budget", 5, "-o", "a.leaflet")
    run(capsys, "fit", "--predictions", as_parts(log()), "--budget", 5, "-o", "b.leaflet")
    estimates = [
        run(capsys, "estimate", "a.leaflet", "--predictions", pipe(log(1))),
        run(capsys, "estimate", "b.leaflet", "--predictions", as_file(log(1))),
    ]
    assert estimates[0]["accuracy"] == pytest.approx(estimates[1]["accuracy"])
    logs = ["--predictions", pipe(log(1)), "--predictions", as_parts(log(1))]
    assert len(run(capsys, "compare", "a.leaflet", "b.leaflet", *logs)["tied"]) == 1


def test_a_real_pipe_and_a_stream_need_no_pyarrow():
    script = """
import sys
sys.modules["pyarrow"] = None
import duckdb, shiftgauge as sg
for source in "-", duckdb.sql("SELECT (range / 10)::DOUBLE AS p_yes FROM range(7)"):
    print(sg.read_predictions(source).total_rows)
"""
    done = subprocess.run([sys.executable, "-c", script], input=b"p_yes\n0.2\n0.9\n", capture_output=True)
    assert done.stdout.split() == [b"2", b"7"], done.stderr


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="No process substitution here")
def test_a_shell_s_process_substitution_is_read():
    reading, writing = os.pipe()
    os.write(writing, b"p_yes\n0.2\n0.9\n")
    os.close(writing)
    assert sg.read_predictions(f"/dev/fd/{reading}").total_rows == 2
    os.close(reading)


def test_a_stream_is_pulled_on_the_caller_s_thread_and_keeps_its_order():
    with closing(sqlite3.connect(":memory:")) as database:  # It refuses any other thread.

        def batches():
            for start in range(0, 300_000, 5000):
                [(first,)] = database.execute("SELECT ?", [start])
                yield pa.record_batch({"n": np.arange(first, first + 5000)})

        table = TableFile(pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), batches()))
    assert np.array_equal(pd.concat(table.select({"n": None}).chunks())["n"], np.arange(300_000))


@pytest.mark.parametrize("form", ["reader", "piped csv"])
def test_a_spent_stream_is_refused(form):
    source = FORMS[form](log())
    sg.read_predictions(source)
    with pytest.raises(sg.InputError, match="can be read only once"):
        TableFile(source)


def test_a_query_is_run_again_each_time():
    database = duckdb.connect().execute("CREATE TABLE log AS SELECT 0.5 AS p_yes")
    relation = database.table("log")
    assert sg.read_predictions(relation).total_rows == 1
    database.execute("INSERT INTO log VALUES (0.1)")
    assert sg.read_predictions(relation).total_rows == 2


def test_a_stream_that_breaks_gives_no_result():
    def batches():
        yield from log().to_batches()
        raise ConnectionError("the warehouse hung up")

    with pytest.raises(sg.InputError, match=r"Cannot read the RecordBatchReader: .*the warehouse hung up"):
        sg.read_predictions(pa.RecordBatchReader.from_batches(log().schema, batches()))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: piped(b"p_yes\n0.5\nhigh\n"), "In standard input, line 3, column 'p_yes'"),
        (lambda: piped(b"PAR1 and no more"), "Cannot read standard input"),
        (lambda: piped(b""), "got nothing"),
        (lambda: piped(gzip.compress(b"p_yes\n0.5\n")), "zcat"),
        (lambda: written(pl.DataFrame({"p_yes": [0.5]}).write_ipc_stream), "IPC"),
        (lambda: pa.table({"p_yes": [0.5, None]}), "In the Table, row 2, column 'p_yes' is empty"),
        (lambda: log()[:0], "the Table has no rows"),
    ],
)
def test_a_fault_names_the_stream_and_not_its_copy(make, message):
    with pytest.raises(sg.InputError, match=message) as refused:
        sg.read_predictions(make())
    assert "shiftgauge-" not in str(refused.value)


def test_a_terminal_is_not_waited_for(monkeypatch):
    piped(b"")
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    with pytest.raises(sg.InputError, match="nothing is piped in"):
        sg.read_predictions("-")


@pytest.mark.parametrize("column", [pd.Series, pl.Series, lambda texts: pa.chunked_array([texts])])
def test_a_column_with_a_stream_is_still_texts(column):
    assert open_data(column(["good", "bad"])).rows.take(np.arange(2)) == ["good", "bad"]


def test_classes_may_differ_only_in_letter_case():
    table = pa.table({"tags": [{"x": [1], "y": 2}], "p_A": [0.25], "p_a": [0.75]})
    for source in table, as_file(table):
        assert sg.read_predictions(source).predictions.classes == ("A", "a")
    with pytest.raises(sg.InputError, match=r"part-0\.parquet has columns .* only in letter case"):
        sg.read_predictions(as_parts(table))


def test_partitions_are_columns_and_notes_are_ignored():
    root = Path("label=above/logs[1]")
    as_file({"p_yes": [0.3], "file_index": [5]}, root / "month=10/shop=__HIVE_DEFAULT_PARTITION__/000000_0")
    as_file({"label": ["yes"], "P_YES": [0.2]}, root / "month=2/shop=a%2Fb/part.snappy.parquet")
    as_file({"p_yes": pa.array([], pa.float64())}, root / "month=2/shop=c/empty.parquet")
    as_file({"p_yes": [0.1], "label": pa.nulls(1), "shop": ["own"]}, root / "month=1/shop=x/part.parquet")
    for name in "_temporary/0/part.parquet", ".part.parquet", "_metadata", "month=1/part.parquet.inprogress":
        as_file({"p_yes": [0.9]}, root / name)
    for name in "_SUCCESS", ".part.parquet.crc", "_manifest.csv", "notes.txt", "README":
        (root / name).touch()
    found = sg.read_predictions(root, extras=["month", "shop"])
    np.testing.assert_allclose(found.predictions.probabilities[:, 1], [0.1, 0.2, 0.3])
    assert found.labels.tolist() == ["", "yes", ""]
    assert found.extras["shop"].tolist() == ["own", "a/b", ""]
    assert open_data(root).rows.take(np.arange(3))["month"].tolist() == [1, 2, 10]


@pytest.mark.parametrize(
    "write",
    [
        lambda table: pq.write_to_dataset(table, "logs", partition_cols=["label"]),
        lambda table: pl.from_arrow(table).write_parquet("logs", partition_by="label"),
        lambda table: duckdb.from_arrow(table).to_parquet("logs", partition_by=["label"]),
    ],
)
def test_each_library_s_partitions_are_read(write):
    write(log())
    found = sg.read_predictions("logs", extras=["id"])
    assert found.labels[np.argsort(found.extras["id"].astype(int))].tolist() == log()["label"].to_pylist()


def test_parts_keep_their_order_when_rows_are_taken_by_number():
    for part, (start, stop) in enumerate([(0, 260_000), (260_000, 260_001), (260_001, 400_000)]):
        as_file({"n": np.arange(start, stop)}, f"logs/day={part + 9}/part.parquet")
    columns, rows = TableFile("logs").select({"n": None, "day": None}), np.array([399_999, 5, 260_000])
    assert np.array_equal(pd.concat(columns.chunks())["n"], np.arange(400_000))
    assert columns.take(rows).to_numpy().tolist() == [[399_999, 11], [5, 9], [260_000, 10]]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda: as_file({"p_no": [0.5]}, "logs/b.parquet"), "part a.parquet, row 1, column 'p_no' is empty"),
        (lambda: as_file({"p_yes": ["0.5", "high"]}, "logs/x=1/b.parquet"), "part x=1/b.parquet, row 2"),
        (lambda: Path("logs/b.parquet").write_bytes(b"PAR1 cut short"), "b.parquet"),
        (lambda: Path("logs/b.csv").write_text("p_yes\n0.5\n"), "'b.csv' beside its Parquet parts"),
        (lambda: Path("logs/_delta_log").mkdir(), "Delta Lake"),
        (lambda: Path("logs/a.parquet").rename("logs/a.csv"), "holds 'a.csv'. Name the table's file"),
    ],
)
def test_a_folder_that_would_give_other_rows_is_refused(spoil, message):
    as_file({"p_yes": [0.5]}, "logs/a.parquet")
    spoil()
    with pytest.raises(sg.InputError, match=message):
        sg.read_predictions("logs")


def test_a_pinned_folder_ignores_a_later_part_and_its_fingerprint_does_not():
    as_file(log(), "logs/a.parquet")
    table = pinned("logs")
    as_file(log(1), "logs/b.parquet")
    assert sg.read_predictions(table).total_rows == 300
    before = table.fingerprint()
    assert before != TableFile("logs").fingerprint()
    Path("logs/b.parquet").rename("logs/_b.parquet")
    assert before == TableFile(Path("logs").rename("moved")).fingerprint()


def test_images_with_a_parquet_file_of_notes_stay_images():
    as_file({"file": ["0.png", "1.png"]}, "photos/metadata.parquet")
    for number in range(2):
        Image.new("L", (4, 4)).save(f"photos/{number}.png")
    assert open_data("photos").modality == "image" and not is_table("photos")


def test_an_audit_draws_the_same_rows_from_a_stream():
    audits = [sg.Audit(source, seed=1) for source in (Driver(log()), as_file(log()))]
    assert list(audits[0].draw(10)) == list(audits[1].draw(10))


def test_an_audit_of_a_piped_log_takes_piped_labels_and_keeps_no_trace_of_the_copy(capsys):
    run(capsys, "audit", "start", "--predictions", FORMS["piped csv"](log()), "-o", "a.audit")
    run(capsys, "audit", "draw", "a.audit", "-n", 5, "-o", "sheet.csv")
    sheet = pd.read_csv("sheet.csv").assign(label="yes").to_csv(index=False)
    assert run(capsys, "audit", "record", "a.audit", piped(sheet.encode()))["labelled"] == 5
    assert "shiftgauge-" not in Path("a.audit").read_text()


def test_an_audit_shows_rows_from_parts_until_they_change(capsys):
    folder, data = as_parts(log(rows=200)), as_parts(inputs())
    run(capsys, "audit", "start", "--predictions", folder, "--data", data, "-o", "a.audit")
    run(capsys, "audit", "draw", "a.audit", "-n", 5, "-o", "sheet.csv")
    sheet = pd.read_csv("sheet.csv")
    assert sheet["a"].tolist() == inputs()["a"].take(sheet["row"].tolist()).to_pylist()
    (data / "part-0.parquet").rename(data / "part-99.parquet")
    with pytest.raises(SystemExit, match="2"):
        main(["audit", "draw", "a.audit", "-o", "later.csv"])
    assert "has changed since the audit began" in capsys.readouterr().err


@pytest.mark.parametrize("form", [*ONCE, "parts"])
def test_a_monitor_counts_a_stream_as_it_does_a_file(leaflet, form):
    histories = []
    for given in FORMS[form], as_file:
        monitor = sg.Monitor(leaflet, window=100)
        monitor.add_predictions(given(log(1).drop_columns("label")), ids="id")
        monitor.label(log(1)["label"].to_pylist()[:150], ids=range(150))
        histories.append(monitor.history)
    assert histories[0] == histories[1]
    assert [window.labelled for window in histories[0].windows] == [100, 50, 0]


def test_a_monitor_takes_no_spent_reader_for_an_empty_window(leaflet):
    monitor, reader = sg.Monitor(leaflet), log(1).to_reader()
    monitor.add_predictions(reader)
    with pytest.raises(sg.InputError, match="can be read only once"):
        monitor.add_predictions(reader)
    assert [window.rows for window in monitor.history.windows] == [300]


def test_the_monitor_command_reads_batches_and_labels_from_standard_input(leaflet, capsys):
    leaflet.save("a.leaflet")
    days = (
        log(1)
        .drop_columns("label")
        .append_column("day", pa.array(np.repeat(["2024-01-01", "2024-01-02"], 150)))
    )
    common = "monitor", "a.leaflet", "--state", "a.monitor", "--id-column", "id"
    batches = as_file(days[:100]), FORMS["piped csv"](days[100:])
    run(capsys, *common, *batches, "--window", "day", "--time-column", "day", "--close")
    sheets = "--labels", FORMS["piped json"](log(1)[:160]), "--labels", as_file(log(1)[160:200])
    windows = run(capsys, *common, *sheets)["windows"]
    assert [(window["rows"], window["labelled"]) for window in windows] == [(150, 150), (150, 50)]
    assert "table.csv" not in Path("a.monitor").read_text()


def test_a_function_of_an_array_still_takes_an_arrow_table_of_numbers():
    x = np.random.default_rng(0).normal(size=(200, 2))
    table = pa.table({"a": x[:, 0], "b": x[:, 1]})

    def model(rows):
        return 1 / (1 + np.exp(-3 * rows[:, 0]))

    leaflet = sg.fit(model, table, (x[:, 0] > 0) * 1, budget=5)
    assert leaflet.estimate(model, table).value == pytest.approx(leaflet.estimate(model, x).value)
