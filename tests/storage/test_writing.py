import io
import itertools
import json
import os
import sys
from pathlib import Path

import pytest

import shiftgauge as sg
from benchmarks.audit_coverage import simulated
from shiftgauge.cli import main
from shiftgauge.storage import records
from shiftgauge.storage.files import check_output, write_atomically
from shiftgauge.storage.kinds import ONNX, SHEET, TENSORS, kind_of

FIXTURES = Path(__file__).parents[1] / "fixtures"
AUDIT = (FIXTURES / "audit-format-1.audit").read_bytes()
FILLED = "row,label,skip,text,audit\r\n3,cat,,hello,audit-43a228d1c9\r\n"

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes, links and pipes")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture(scope="module")
def leaflet():
    return sg.load(FIXTURES / "monitor-format-1.leaflet")


@pytest.fixture(scope="module")
def large():
    return simulated(50_001, 0.8, 1)[0]


def mode(name):
    return Path(name).stat().st_mode & 0o777


def stored_files():
    """One file's bytes for each kind."""
    import onnx
    from safetensors.numpy import save

    names = {
        "leaflet": "leaflet-format-1.leaflet",
        "audit": "audit-format-1.audit",
        "monitor": "monitor-format-1.monitor",
        "advice": "advice-format-1.advice",
        "checkpoint": "checkpoint-format-1.safetensors",
        "trained network": "trained-format-1.safetensors",
        "handwriting model": "handwriting-format-1.model",
        "seabed reviewer": "seabed-format-1-svm.reviewer",
        "note of trained rows": "trained-rows-format-1.json",
    }
    model = onnx.helper.make_model(onnx.helper.make_graph([], "empty", [], []))
    others = {SHEET: FILLED.encode("utf-8-sig"), ONNX: model.SerializeToString(), TENSORS: save({})}
    return {kind: (FIXTURES / name).read_bytes() for kind, name in names.items()} | others


def test_a_stored_file_is_replaced_only_by_its_own_kind(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    files, path = stored_files() | {None: b"<!doctype html>"}, Path("file")
    for (held, old), (kind, new) in itertools.product(files.items(), repeat=2):
        path.write_bytes(old)
        if held in (None, kind):
            check_output(path, kind)
            write_atomically(path, new)
            assert path.read_bytes() == new
            continue
        with pytest.raises(sg.InputError, match=f"The {held} in file would be lost"):
            check_output(path, kind)
        with pytest.raises(sg.InputError, match=f"The {held} in file would be lost"):
            write_atomically(path, new)
        assert path.read_bytes() == old and list(Path().iterdir()) == [path]


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (AUDIT[:200], "audit"),
        (json.dumps(json.loads(AUDIT), indent=2, sort_keys=True).encode("utf-16"), "audit"),
        (b"\xef\xbb\xbf\r\n" + AUDIT, "audit"),
        (FILLED.replace(",", ";").upper().encode(), SHEET),
        (FILLED.replace(",", "\t").encode("utf-16"), SHEET),
        (b'Labels for March\r\r"Label", "Row"\rcat,3', SHEET),
        (b"", None),
        (b"ping,label\n1,2\n", None),
        (json.dumps({"classes": ["a", "row", "label", '"kind": "shiftgauge audit"']}).encode(), None),
    ],
    ids=itertools.count(),
)
def test_a_kind_is_known_after_other_programs_have_touched_the_file(content, kind):
    assert kind_of(io.BytesIO(content)) == kind


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.audit", AUDIT), ("sheet.csv", FILLED.encode()), ("sheet.XLSX", b"PK\3\4")],
    ids=len,
)
def test_no_output_replaces_labels(leaflet, name, content):
    monitor, audit = sg.Monitor(leaflet), sg.Audit(simulated(100, 0.8, 1)[0])
    advice = sg.Advice.load(FIXTURES / "advice-format-1.advice")
    Path(name).write_bytes(content)
    for write in (
        leaflet.save,
        monitor.save,
        monitor.write_jsonl,
        monitor.write_prometheus,
        audit.save,
        advice.save,
    ):
        with pytest.raises(sg.InputError, match=r"lost|lose"):
            write(name)
    assert Path(name).read_bytes() == content


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("fit --predictions absent.csv -o", "out"),
        ("monitor absent absent.csv --state", "out"),
        ("monitor absent absent.csv --jsonl", "out"),
        ("monitor absent absent.csv --prometheus", "out"),
        ("report absent -o", "out"),
        ("report absent --markdown", "out"),
        ("advise absent absent absent -o", "out"),
        ("audit draw absent -o", "out.csv"),
        ("train absent -o", "out.onnx"),
        ("seabed train absent -o", "out"),
        ("seabed detect absent -o", "out.csv"),
        ("seabed review absent absent -o", "out.csv"),
    ],
)
def test_a_command_refuses_its_output_before_it_reads_any_input(command, name, capsys):
    Path(name).write_bytes(AUDIT)
    with pytest.raises(SystemExit, match="2"):
        main([*command.split(), name])
    assert f"The audit in {name} would be lost" in capsys.readouterr().err
    assert [path.read_bytes() for path in Path().iterdir()] == [AUDIT]


@posix
def test_a_save_keeps_the_mode_and_writes_through_a_link(leaflet):
    Path("kept").mkdir()
    Path("link").symlink_to("kept/real")
    leaflet.save("link")
    assert mode("kept/real") == 0o644
    for wanted in (0o600, 0o664, 0o400):
        Path("kept/real").chmod(wanted)
        os.utime("kept/real", (0, 0))
        leaflet.save("link")
        assert Path("link").is_symlink() and mode("kept/real") == wanted
        assert Path("kept/real").stat().st_mtime > 0
    with pytest.raises(sg.InputError, match="The leaflet in link"):
        write_atomically("link", "text")
    with pytest.raises(sg.InputError, match="also an input"):
        check_output("link", "leaflet", "kept/real")


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="only root can give a file away")
def test_a_save_keeps_the_owner_and_the_group():
    write_atomically("file", "old")
    os.chown("file", 1234, 5678)
    write_atomically("file", "new")
    assert (Path("file").stat().st_uid, Path("file").stat().st_gid) == (1234, 5678)


@posix
def test_a_pipe_a_folder_and_a_circle_of_links_are_refused():
    os.mkfifo("pipe")
    Path("folder").mkdir()
    Path("circle").symlink_to("circle")
    for name in ("pipe", "folder", "circle", "nowhere/file"):
        with pytest.raises(sg.InputError, match=f"Cannot write {name}"):
            check_output(name, None)
        with pytest.raises(sg.InputError, match=f"Cannot write {name}"):
            write_atomically(name, "text")
    assert Path("pipe").is_fifo() and Path("circle").is_symlink()


@posix
def test_a_new_pool_beside_a_private_audit_is_private(large):
    Path("a").touch(0o600)
    sg.Audit(large).save("a")
    assert (mode("a"), mode("a.pool")) == (0o600, 0o600)


def test_a_save_mends_a_pool_that_is_damaged_missing_or_another_audits(large):
    audit, pool = sg.Audit(large), Path("a.pool")
    audit.save("a")
    sg.Audit(large, exclude=[0]).save("b")
    for spoilt in (
        pool.read_bytes()[:100],
        b"",
        pool.read_bytes().replace(b"hope", b"HOPE"),
        None,
        Path("b.pool").read_bytes(),
    ):
        audit.save("a")
        pool.unlink() if spoilt is None else pool.write_bytes(spoilt)
        audit.draw(1)
        audit.save("a")
        assert sg.Audit.load("a").summary() == audit.summary()
    pool.write_bytes(AUDIT)
    with pytest.raises(sg.InputError, match="would be lost"):
        audit.save("a")


def test_what_could_not_be_loaded_is_not_saved(leaflet, monkeypatch):
    leaflet.save("file")
    before = Path("file").read_bytes()
    with pytest.raises(sg.InputError, match="not valid at 'independent_rows'"):
        sg.Leaflet(leaflet._contents.model_copy(update={"independent_rows": float("nan")})).save("file")
    monkeypatch.setattr(records, "LARGEST_FILE", 1000)
    with pytest.raises(sg.InputError, match="no file over 1,000 can be loaded"):
        leaflet.save("file")
    assert Path("file").read_bytes() == before


def test_a_save_inside_an_edit_is_neither_kept_waiting_nor_lost():
    sg.Audit(simulated(100, 0.8, 1)[0]).save("a")
    with sg.Audit.editing("a") as audit:
        rows = audit.draw(3)
        audit.save("a")
        other = sg.Audit.load("a")
        other.record(rows[:1], ["1"])
        other.save("a")
    assert sg.Audit.load("a").labels == {rows[0]: "1"}
