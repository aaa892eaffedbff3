import base64
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays

import shiftgauge as sg
from shiftgauge.audit.state import Settings
from shiftgauge.core.notices import Notice
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.storage import formats, records
from shiftgauge.storage.arrays import Array, Longs
from shiftgauge.storage.records import Record
from shiftgauge.tasks.classification.signals import Reference
from shiftgauge.tasks.classification.signals.profile import Profile
from shiftgauge.tasks.summary import StressTest

FIXTURES = Path(__file__).parents[1] / "fixtures"
LEAFLET, MONITOR = FIXTURES / "monitor-format-1.leaflet", FIXTURES / "monitor-format-1.monitor"


def opened(path):
    """The fixture's object, by the fixture's kind."""
    from shiftgauge.applications import echograms, handwriting

    return {
        ".advice": sg.Advice.load,
        ".audit": sg.Audit.load,
        ".leaflet": sg.load,
        ".model": handwriting.load,
        ".monitor": lambda path: sg.Monitor.load(path, sg.load(LEAFLET)),
        ".reviewer": echograms.load,
    }[path.suffix](path)


def assert_holds(new, old):
    """Every value of a format-1 content is in the new one, which may have more fields."""
    if isinstance(old, dict) and "float32" in old:
        expected = np.frombuffer(base64.b64decode(old["float32"]), "<f4").reshape(old["shape"])
        np.testing.assert_array_equal(
            Arrays(singles=new, longs=[]).singles, expected.astype(float), strict=True
        )
    elif isinstance(old, dict) and "zlib" in old:
        assert new["shape"] == old["shape"]
    elif isinstance(old, dict):
        if "scorecard" in old:
            new = new | {"scorecard": new["reference"]["scorecard"]}
        if "answers" in old and "marks" in new:
            new = new | {"answers": {str(row): label for row, label, *_ in new["marks"]}}
        if "signals" in old:
            new = new | {"accuracy": new["value"]}
        if "digest" in old and "accuracy" in old:
            new = new | {"accuracy": new["value"]}
        if "log_probabilities" in old:  # The model's fingerprint.
            new = new | {"log_probabilities": new["answers"]}
        if "risk" in old:  # A window's verdict follows from these.
            ends = dict(zip(("accuracy", "low", "high"), new["metrics"]["accuracy"], strict=True))
            new = new | ends | {"verdict": old["verdict"]}
        if "marks" in old:  # The ledger has a page for each window.
            rows = sum(page["ids"]["shape"][0] for page in new["pages"].values())
            new = {name: {"shape": [rows]} for name in old}
        for name, value in old.items():
            assert_holds(new[name], value)
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    else:
        assert new == old


class Arrays(Record):
    singles: Array
    longs: Longs


@pytest.mark.parametrize(
    "fixture",
    sorted(path for path in FIXTURES.glob("*-format-1*") if path.suffix not in (".json", ".safetensors")),
    ids=lambda path: path.name,
)
def test_a_released_file_is_saved_again_whole_and_in_the_latest_format(fixture, tmp_path):
    opened(fixture).save(tmp_path / fixture.name)
    old, new = (json.loads(path.read_text()) for path in (fixture, tmp_path / fixture.name))
    assert new["format"] == formats.format_of(old["kind"].removeprefix("shiftgauge "))
    assert_holds(new["content"], old["content"])
    opened(tmp_path / fixture.name).save(tmp_path / "again")
    assert json.loads((tmp_path / "again").read_text()) == new


def test_the_release_refuses_as_newer_the_kinds_that_have_grown():
    assert all(formats.format_of(kind) > 1 for kind in ("leaflet", "audit", "audit pool", "monitor"))


def test_each_step_after_a_files_own_format_runs_in_order(tmp_path, monkeypatch):
    class Trail(Record):
        steps: str

    def step(letter):
        return lambda content: {"steps": content["steps"] + letter}

    steps = (step("a"), step("b"))
    for count in range(3):
        monkeypatch.setitem(formats.STEPS, "trail", steps[:count])
        records.save(Trail(steps=""), tmp_path / str(count), "trail")
    assert [records.load(Trail, tmp_path / name, "trail").steps for name in "012"] == ["ab", "b", ""]
    monkeypatch.setitem(formats.STEPS, "trail", (lambda content: content["absent"],))
    with pytest.raises(sg.InputError, match="not valid in format 1"):
        records.load(Trail, tmp_path / "0", "trail")
    with pytest.raises(sg.InputError, match="newer format 3, and this shiftgauge reads up to 2"):
        records.load(Trail, tmp_path / "2", "trail")


SHAPES = array_shapes(min_dims=0, min_side=0, max_side=3)


@settings(max_examples=30, derandomize=True, database=None, deadline=None)
@given(arrays("f4", SHAPES), arrays(">i4", SHAPES))
def test_arrays_come_back_exactly_whatever_their_layout_and_type(singles, longs):
    record = Arrays(singles=[], longs=[]).model_copy(update={"singles": singles.T, "longs": longs.T})
    found = Arrays.model_validate_json(record.model_dump_json())
    np.testing.assert_array_equal(found.singles, singles.T.astype(float), strict=True)
    np.testing.assert_array_equal(found.longs, longs.T.astype(np.int64), strict=True)
    assert not found.singles.flags.writeable


def test_an_audits_name_outlasts_a_new_setting(tmp_path):
    class Grown(Settings):
        added: tuple[int, int] | None = None

    released = "audit-43a228d1c9"
    audit = sg.Audit.load(FIXTURES / "audit-format-1.audit")
    audit.save(tmp_path / "a")
    assert sg.Audit.load(tmp_path / "a").name == released
    assert Grown(**dict(audit._settings)).name == released
    assert Grown(**dict(audit._settings), added=(1, 5)).name != released


@pytest.mark.parametrize(
    ("name", "released"),
    [
        ("leaflet", "be9162deb70defb6de7fac996f3c7f3dc92362513f73caad544157589cff193b"),
        ("monitor", "fd5da7d6932f668315ec42ef0485908db596385cf9d949368e48c3bbb2006c50"),
    ],
)
def test_a_monitors_tie_outlasts_a_migration_and_new_fields(name, released, tmp_path):
    def grown(shape, record, **changes):
        class Grown(shape):
            added: float = 0.5

        return Grown(**dict(record) | changes)

    def digest(contents):
        return sg.Monitor(sg.Leaflet(contents))._state.source.digest

    sg.load(FIXTURES / f"{name}-format-1.leaflet").save(tmp_path / "migrated")
    contents = sg.load(tmp_path / "migrated")._contents
    assert digest(contents) == released
    reference = grown(Reference, contents.reference, profile=grown(Profile, contents.reference.profile))
    tests = [grown(StressTest, test) for test in contents.tests]
    assert digest(grown(LeafletContents, contents, reference=reference, tests=tests)) == released


def changed(leaflet, **changes):
    return sg.Leaflet(LeafletContents(**dict(leaflet._contents) | changes))


def with_site(leaflet, name):
    contents = leaflet._contents
    site = contents.source.model_copy(update={"name": name, "kind": "site"})
    warnings = (*contents.warnings, Notice("small_site", name))
    return changed(leaflet, tests=(*contents.tests, site), warnings=warnings)


def test_a_monitor_resumes_with_its_leaflet_after_that_gains_sites(tmp_path):
    plain = sg.load(LEAFLET)
    lyon = with_site(plain, "lyon")
    both = with_site(lyon, "paris")
    sg.Monitor.load(MONITOR, both).save(tmp_path / "old")
    assert len(sg.Monitor.load(tmp_path / "old", plain).history.windows) == 3
    sg.Monitor(lyon).save(tmp_path / "new")
    assert not sg.Monitor.load(tmp_path / "new", both).history.windows
    with pytest.raises(sg.InputError, match="another leaflet"):
        sg.Monitor.load(tmp_path / "new", with_site(plain, "paris"))


def test_a_monitor_refuses_the_leaflet_of_another_fit_on_the_same_rows():
    leaflet = sg.load(LEAFLET)
    first, *others = tests = leaflet._contents.tests
    for changes in (
        {"tests": (*tests, first)},
        {"tests": tests[:-1]},
        {"tests": (first.model_copy(update={"value": 0.123}), *others)},
        {"method": "linear"},
    ):
        with pytest.raises(sg.InputError, match="another leaflet"):
            sg.Monitor.load(MONITOR, with_site(changed(leaflet, **changes), "lyon"))
