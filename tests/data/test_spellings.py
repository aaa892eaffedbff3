"""Values, options and output as people, spreadsheets and Windows spell them."""

import io
import json
import sys
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

import shiftgauge as sg
from shiftgauge.cli import common, main
from shiftgauge.data import table_files
from shiftgauge.data.grouping import group_numbers
from shiftgauge.inference.column_profiles import category_notices, profiles_of
from shiftgauge.inference.selection import Selection
from shiftgauge.inference.splits import Split

DAYS = pd.date_range("2024-01-01", periods=900)


def table(seed, rows):
    rng = np.random.default_rng(seed)
    choices = {
        "code": ["007", "012", "X9"],
        "flag": ["yes", "no"],
        "town": ["Lyon", "Nîmes"],
        "day": DAYS[:28].strftime("%Y-%m-%d"),
        "rare_day": DAYS.strftime("%Y-%m-%d"),
        "post": [f"{number:05}" for number in range(1000, 21_000, 100)],
        "name": ["".join(letters).title() for letters in rng.choice(list("abcdefgh"), (5000, 6))],
    }
    frame = pd.DataFrame({name: rng.choice(values, rows) for name, values in choices.items()})
    return frame.assign(serial=[f"u{1000 * seed + row}" for row in range(rows)])


@pytest.fixture(scope="module")
def profiles():
    source = table(0, 800)
    source.loc[0, ["code", "flag", "town", "day"]] = ["Z1", "unknown", "Oslo", "2023-12-31"]
    return profiles_of(source)


def older(profiles):
    return {name: profile.model_copy(update={"layouts": None}) for name, profile in profiles.items()}


def day_first(days):
    return pd.to_datetime(days).dt.strftime("%d/%m/%Y")


@pytest.mark.parametrize(
    ("column", "change", "code", "also_older"),
    [
        ("code", lambda cells: cells.str.lstrip("0"), "categories_respelt", True),
        ("flag", lambda cells: cells.map({"yes": "TRUE", "no": "FALSE"}), "categories_respelt", True),
        ("flag", lambda cells: cells == "yes", "categories_respelt", True),
        ("flag", lambda cells: cells.map({"yes": "oui", "no": "non"}), "new_categories", True),
        ("town", lambda cells: cells.str.upper() + " ", "categories_respelt", True),
        ("town", lambda cells: cells.replace("Nîmes", "Nimes"), "categories_respelt", True),
        ("town", lambda cells: cells.mask(cells.index < 25, "Dakar"), "new_categories", True),
        ("day", day_first, "categories_respelt", True),
        ("post", lambda cells: cells.str.lstrip("0"), "categories_respelt", True),
        ("rare_day", day_first, "categories_respelt", False),
        ("name", lambda cells: cells.str.upper(), "categories_respelt", False),
    ],
)
def test_a_respelt_column_is_named_despite_rare_values(profiles, column, change, code, also_older):
    new = table(1, 500)
    changed = new.assign(**{column: change(new[column])})
    for stored in [profiles, older(profiles)][: 1 + also_older]:
        notices = list(category_notices(stored, changed))
        assert code in {notice.code for notice in notices}
        assert all(f"% of the rows, column {column!r}" in notice.message for notice in notices)


def test_the_share_is_of_the_rows_that_are_respelt(profiles):
    new = table(1, 500).assign(code=["7"] * 200 + ["X9"] * 300)
    [notice] = category_notices(profiles, new)
    assert notice.message.startswith("In 40% of the rows, column 'code' has spellings such as '7' where")


@pytest.mark.parametrize(("source_rows", "rows"), [(100, 20), (100, 3000), (800, 3000), (3000, 500)])
def test_more_of_the_same_data_gets_no_warning(source_rows, rows):
    source, new = table(0, source_rows), table(2, rows)
    new = new if source_rows > 100 else new.drop(columns="serial")
    for stored in (profiles_of(source), older(profiles_of(source))):
        assert not list(category_notices(stored, new))


def split(values):
    return Split.of(pd.Series(values, name="site"), Selection.whole(len(values)))


def test_segments_and_groups_are_joined_where_that_is_certain():
    values = ["LYON", "Lyon ", "Lyon ", "1.0", "1", "1", "1.1", "1.10", "A", "A-", " ", None]
    found = split(values)
    expected = {"Lyon": 3, "1": 3, "1.1": 1, "1.10": 1, "A": 1, "A-": 1, "(missing)": 2}
    assert (dict(zip(found.names, found.sizes, strict=True)), found.notices) == (expected, ())
    assert group_numbers(values, len(values))[1].tolist() == found.numbers.tolist()


def test_segments_that_may_be_one_are_named():
    found = split(["007", "7", "8", "8"])
    assert (len(found.names), found.notices[0].code) == (3, "segments_respelt")
    assert "'007', '7' of column 'site', with 50% of the rows" in found.notices[0].message


def test_an_estimate_opens_its_file_once_and_carries_the_warnings(tmp_path, monkeypatch):
    def model(frame):
        return 1 / (1 + np.exp(-frame.amount.to_numpy()))

    source = table(0, 200)[["rare_day"]].assign(amount=np.linspace(-3, 3, 200))
    leaflet = sg.fit(model, source, (source.amount > 0.5) * 1, budget=5)
    new = source.assign(rare_day=day_first(source.rare_day), site=["07", "7"] * 100, patient=range(200))
    new.to_csv(tmp_path / "new.csv", index=False)
    monkeypatch.setattr(table_files, "TableFile", opener := Mock(wraps=table_files.TableFile))
    result = leaflet.estimate(model, tmp_path / "new.csv", segments="site", groups="patient")
    assert {"categories_respelt", "segments_respelt"} <= {notice.code for notice in result.warnings}
    assert opener.call_count == 1


@pytest.mark.parametrize("text", ["0=0.25,1=0.75", "0=25%, 1=75 %", "0=0,25,1=0,75", "0=25,0%,1=0.75"])
def test_class_shares_may_be_percentages_or_have_decimal_commas(text):
    assert common.shares(text) == {"0": 0.25, "1": 0.75}


@pytest.mark.parametrize(("text", "cause"), [("a=half,b=0.5", "such as cat=0.3"), ("a=0.5,a=0.5", "twice")])
def test_unreadable_class_shares_say_what_is_expected(text, cause):
    with pytest.raises(sg.InputError, match=cause):
        common.shares(text)


@pytest.mark.parametrize(
    "command", ["fit", "demo", "advise", "train", "audit start", "seabed train", "handwriting train"]
)
def test_no_command_takes_a_negative_seed(command, capsys):
    with pytest.raises(SystemExit) as stop:
        main([*command.split(), "--seed", "-1"])
    assert (stop.value.code, "'--seed'" in capsys.readouterr().err) == (2, True)


def test_output_in_a_narrow_code_page_keeps_its_status_and_its_json(tmp_path, monkeypatch):
    def run(*arguments):
        written = io.BytesIO()
        for name in ("stdout", "stderr"):
            monkeypatch.setattr(sys, name, io.TextIOWrapper(written, "cp1252", write_through=True))
        with pytest.raises(SystemExit) as stop:
            main(["estimate", "m.leaflet", "--predictions", "log.csv", "--require", "0.3", *arguments])
        return stop.value.code, written.getvalue().decode("cp1252")

    monkeypatch.chdir(tmp_path)
    scores, draws = np.random.default_rng(0).random((2, 200))
    pd.DataFrame({"p_1": scores, "label": (draws < scores) * 1, "site": "Łódź"}).to_csv("log.csv")
    sg.fit_predictions("log.csv", budget=5).save("m.leaflet")
    status, text = run("--by", "site")
    assert (status, r"\u0141ód\u017a" in text) == (0, True)
    assert json.loads(run("--by", "site", "--json")[1])["segments"][0]["name"] == "Łódź"
    assert run("--by", "Łódź")[0] == 2
