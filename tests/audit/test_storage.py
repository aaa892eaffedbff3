import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.audit_coverage import simulated
from shiftgauge.audit import Audit, PairedAudit
from shiftgauge.core.errors import InputError

PREDICTIONS, LABELS = simulated(600, 0.75, 1.5)

LABELLER = """
import sys
from shiftgauge.audit import Audit

print("ready", flush=True)
sys.stdin.readline()
for _ in range(int(sys.argv[2])):
    with Audit.editing(sys.argv[1]) as audit:
        [row] = audit.draw(1)
        audit.record([row], [row % 3])
    print(row, flush=True)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new.audit"


def label(audit, count, labels=LABELS):
    rows = audit.draw(count)
    audit.record(rows, labels[rows])
    return rows


def labellers(path, processes, count):
    """Processes that start to label at the same moment."""
    command = [sys.executable, "-c", LABELLER, str(path), str(count)]
    started = [
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        for _ in range(processes)
    ]
    assert [process.stdout.readline() for process in started] == ["ready\n"] * processes
    for process in started:
        print(file=process.stdin, flush=True)
    return started


def unbroken(count):
    audit = Audit(PREDICTIONS)
    for _ in range(count):
        [row] = audit.draw(1)
        audit.record([row], [row % 3])
    return audit


@pytest.mark.parametrize("options", [{"require": 0.7}, {"metric": "recall:1"}, {"budget": 50}])
def test_a_resumed_audit_goes_on_like_an_unbroken_one(path, options):
    audit = Audit(PREDICTIONS, **options)
    label(audit, 20)
    audit.skip(audit.draw(5)[:2])
    audit.save(path)
    resumed = Audit.load(path)
    assert label(resumed, 20).tolist() == label(audit, 20).tolist()
    assert resumed.summary() == audit.summary()


def test_a_killed_process_loses_no_label(path):
    Audit(PREDICTIONS).save(path)
    [process] = labellers(path, 1, 600)
    confirmed = [int(process.stdout.readline()) for _ in range(15)]
    process.kill()
    confirmed += map(int, process.communicate()[0].split())
    assert process.returncode != 0
    with Audit.editing(path) as audit:
        assert list(audit.labels)[: len(confirmed)] == confirmed
        assert audit.summary() == unbroken(len(audit.labels)).summary()


def test_two_processes_take_turns(path):
    Audit(PREDICTIONS).save(path)
    outputs = [process.communicate()[0] for process in labellers(path, 2, 25)]
    audit = Audit.load(path)
    assert set(audit.labels) == set(map(int, " ".join(outputs).split()))
    assert audit.summary() == unbroken(50).summary()


def test_a_full_disk_leaves_the_file_whole_and_the_labels_in_memory(path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    audit = Audit(PREDICTIONS)
    label(audit, 10)
    audit.save(path)
    label(audit, 10)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space left"):
        patch.setattr(os, "fsync", full)
        audit.save(path)
    assert len(Audit.load(path).labels) == 10
    audit.save(path)
    assert len(Audit.load(path).labels) == 20


def test_two_objects_join_their_answers(path):
    first = Audit(PREDICTIONS)
    a, b, c, d, e = first.draw(5).tolist()
    first.record([a, b], [0, 0])
    first.save(path)
    second = Audit.load(path)
    first.record([a, c, e], [1, 1, 1])
    second.record([d], [2])
    second.withdraw([b])
    second.skip([e])
    for audit in (first, second, first):
        audit.save(path)
    assert first.labels == second.labels == Audit.load(path).labels == {a: "1", c: "1", d: "2", e: "1"}


def test_rows_drawn_at_the_same_time_keep_their_labels_but_carry_no_bet(path):
    first = Audit(PREDICTIONS)
    shared = first.draw(30)
    first.save(path)
    second = Audit.load(path)
    second.record(shared, LABELS[shared])
    label(first, 30)
    label(second, 30)
    first.record(shared, LABELS[shared])
    expected, alone = first.labels | second.labels, (first.low, first.high)
    first.save(path)
    second.save(path)
    joined = Audit.load(path)
    assert joined.labels == expected and len(expected) > 60
    assert (joined.low, joined.high) == alone
    assert [notice.code for notice in joined.warnings] == ["parallel_draws"]


def test_another_audit_is_not_overwritten(path):
    Audit(PREDICTIONS).save(path)
    before = path.read_bytes()
    with pytest.raises(InputError, match="another pool"):
        Audit(simulated(600, 0.5, 1)[0]).save(path)
    with pytest.raises(InputError, match="another level"):
        Audit(PREDICTIONS, level=0.8).save(path)
    with pytest.raises(InputError, match="never drawn"), Audit.editing(path) as audit:
        label(audit, 3)
        audit.record([600], [0])
    assert path.read_bytes() == before


def test_a_damaged_file_is_refused(path):
    Audit(PREDICTIONS).save(path)
    text = path.read_text()
    for damaged, message in [
        (text[:200], "truncated"),
        (text.replace('"level": 0.9', '"level": 0.5'), "edited"),
        (text.replace('"format": 2', '"format": 3'), "newer"),
    ]:
        path.write_text(damaged)
        with pytest.raises(InputError, match=message):
            Audit.load(path)


def test_a_paired_audit_is_saved_as_one(path):
    audit = PairedAudit(PREDICTIONS, simulated(600, 0.5, 1)[0])
    label(audit, 30)
    audit.save(path)
    assert PairedAudit.load(path).summary() == audit.summary()
    with pytest.raises(InputError, match=r"PairedAudit\.load"):
        Audit.load(path)


def test_a_large_pool_is_written_once(path):
    predictions, labels = simulated(100_000, 0.8, 1)
    audit, pool = Audit(predictions), path.with_name("new.audit.pool")
    audit.save(path)
    written = pool.stat()
    label(audit, 1000, labels)
    audit.save(path)
    assert (pool.stat().st_ino, pool.stat().st_mtime_ns) == (written.st_ino, written.st_mtime_ns)
    assert path.stat().st_size < 80_000
    assert Audit.load(path).summary() == audit.summary()
    pool.unlink()
    with pytest.raises(InputError, match="Copy both files"):
        Audit.load(path)


def test_format_1_is_still_read():
    audit = Audit.load(Path(__file__).parents[1] / "fixtures" / "audit-format-1.audit")
    assert (len(audit.labels), len(audit.skipped), len(audit.pending)) == (40, 1, 4)
    assert (audit.name, audit.low, audit.high, audit.verdict) == ("audit-43a228d1c9", 0.635, 0.895, "deploy")
    assert len(audit.draw(200)) == 155
