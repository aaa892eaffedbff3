import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

import shiftgauge as sg
from shiftgauge.monitor.ledger import Ledger, Page, groups_of, slot_of


def ledger_of(keys, ids):
    ledger, zeros = Ledger(), np.zeros(len(keys), dtype=int)
    page = Page.of(np.arange(len(keys)), ids, zeros, zeros, {})
    for key, lines in groups_of(keys):
        ledger = ledger.extended(slot_of(key), page.take(lines))
    return ledger


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.integers(-2, 3), min_size=1, max_size=30), st.integers(0, 35))
def test_the_latest_rows_are_found_by_id_and_by_number_after_a_save(keys, keep):
    keys, ids = np.array(keys), Ledger().hashes([f"r{row}" for row in range(40)])
    ledger = Ledger.model_validate(ledger_of(keys, ids[: len(keys)]).latest(keep).model_dump(mode="json"))
    kept = sorted(np.argsort(keys, kind="stable")[::-1][:keep])
    for places in (ledger.places_of_ids(ids), ledger.places_of_rows(np.arange(40))):
        assert np.flatnonzero(places.found).tolist() == kept
        assert ledger.gathered(places.take(places.found), lambda page: page.numbers).tolist() == kept


def test_ids_hash_as_they_did_in_stored_monitors():
    assert Ledger().hashes(["a17", "é"]).tolist() == [3418903762352697279, -5801223477915558450]


def test_a_month_of_50000_rows_a_day_is_in_reach_at_12_bytes_a_row(leaflet):
    keep, rows = sg.Monitor(leaflet).history.settings.keep_rows, np.arange(31 * 50_000)
    ids = pd.util.hash_array(rows + 1).view(np.int64)
    ledger = ledger_of(rows // 50_000, ids).latest(keep)
    assert ledger.places_of_ids(ids[:3]).lines.tolist() == [0, 1, 2]
    assert len(ledger.page(0).model_dump_json()) < 12 * 50_000


def amounts(rows, seed, factor=1):
    rng = np.random.default_rng(seed)
    amount, noise = rng.lognormal(size=rows), rng.normal(size=rows)
    labels = 1 * (2 * np.log(amount) + rng.logistic(size=rows) > 0)
    scores = 1 / (1 + (amount * factor) ** -2.0)
    return pd.DataFrame({"amount": amount * factor, "noise": noise, "p_1": scores}), labels


def test_a_logs_input_columns_name_the_cause(tmp_path):
    leaflet = sg.fit_predictions(*amounts(1500, 0), inputs=["amount", "noise"], budget=5)
    pd.concat([amounts(35_000, 1)[0], amounts(1000, 2, factor=100)[0]]).to_csv(
        tmp_path / "a.csv", index=False
    )
    with sg.Monitor.editing(tmp_path / "m", leaflet, window=35_000, require=0.05) as monitor:
        [calm] = monitor.add_predictions(tmp_path / "a.csv").windows
    [window] = sg.Monitor.load(tmp_path / "m", leaflet).close().windows
    assert calm.causes == () and (window.causes[0].name, window.causes[0].broken) == ("amount", True)
    assert window.causes[0].message in window.message
