"""Rows that a model learned from never count in its audit."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import shiftgauge as sg
from shiftgauge import training
from shiftgauge.audit.inputs.showing import origin_for
from tests.training.samples import images, table, tiny

SOURCE = table(120, gap=1.5)
POOL, TRUTH = table(400, seed=1, gap=1.5)
OPTIONS = {"network": tiny((4,)), "steps": 8, "learning_rate": 0.02}


@pytest.fixture
def audit():
    """An earlier model's audit, with 30 labels and 5 rows still out."""
    chances = np.random.default_rng(0).dirichlet(np.ones(3), len(POOL))
    audit = sg.Audit(sg.Predictions(probabilities=chances))
    rows = audit.draw(35)[:30]
    audit.record(rows, TRUTH[rows])
    return audit


def bare(trained, x=POOL):
    """Probabilities as a user's own code would get them."""
    with torch.no_grad():
        return trained.network(torch.tensor(x).float()).softmax(1).numpy()


def note_of(trained, name="model"):
    trained.save(f"{name}.safetensors")
    return f"{name}.trained-rows.json"


def excluded(probabilities=None, predictions=None, **options):
    predictions = predictions or sg.Predictions(probabilities=probabilities)
    return sg.Audit(predictions, **options).excluded.tolist()


def test_an_audit_of_the_new_model_never_draws_or_counts_the_old_labels(audit):
    trained = training.train(*SOURCE, target=POOL, audit=audit, **OPTIONS)
    again = sg.Audit(sg.Predictions(probabilities=bare(trained)), notes=note_of(trained))
    again.save("again.audit")
    again = sg.Audit.load("again.audit")
    rows = again.draw(len(POOL))
    assert set(rows) == set(range(len(POOL))) - set(audit.labels)
    again.record(rows, TRUTH[rows])
    assert again.low == again.high == pytest.approx(trained.accuracy(POOL[rows], TRUTH[rows]))
    assert [notice.code for notice in again.warnings] == ["trained_rows"]
    assert "30 rows that the model learned from" in str(again)
    with pytest.raises(sg.InputError, match="never drawn"):
        again.record(list(audit.labels), list(audit.labels.values()))


def test_scores_give_the_model_away_when_rounded_rescaled_reordered_or_cut(audit, rng):
    trained = training.train(*SOURCE, target=POOL, audit=audit, members=2, **OPTIONS)
    p, used = bare(trained), sorted(audit.labels)
    noted = partial(excluded, notes=[Path(note_of(trained))])
    sharper = p**2 / (p**2).sum(axis=1, keepdims=True)
    for scores in (p.round(2), sharper, p[:, ::-1], bare(trained.members[1])):
        assert noted(scores) == used
    assert excluded(bare(trained.members[1]), notes=note_of(trained.members[1], "member")) == used
    part = rng.permutation(len(POOL))[:250]
    assert noted(p[part]) == np.flatnonzero(np.isin(part, used)).tolist()
    assert noted(p, exclude=[used[0], 0, 1]) == sorted({*used, 0, 1})
    p[[0, used[0]]] = np.nan
    assert noted(predictions=sg.Predictions(probabilities=p, skip_bad=True)) == sorted({*used, 0})


@pytest.mark.parametrize("classes", [2, 3])
def test_rows_passed_as_a_target_are_found_without_the_audit(classes):
    pool, truth = table(400, seed=1, classes=classes, gap=1.5)
    options = OPTIONS | {"network": tiny((4,), classes)}
    trained = training.train(*table(classes=classes), target=(pool[50:80], truth[50:80]), **options)
    found = excluded(bare(trained, pool), notes=note_of(trained))
    assert set(range(50, 80)) <= set(found)
    assert len(found) < 36


@pytest.mark.parametrize("classes", [2, 3])
def test_other_models_and_other_pools_lose_no_rows(classes, rng):
    (pool, truth), source = table(2000, seed=1, classes=classes, gap=1.5), table(classes=classes)
    options = OPTIONS | {"network": tiny((4,), classes)}
    audit = sg.Audit(sg.Predictions(logits=rng.normal(size=(2000, classes))))
    audit.record(rows := audit.draw(30), truth[rows])
    trained = training.train(*source, target=pool, audit=audit, **options)
    noted = partial(excluded, notes=note_of(trained))
    for seed in range(2, 12):
        assert noted(bare(trained, table(2000, seed, classes, gap=1.5)[0])) == []
    assert noted(rng.dirichlet(np.ones(classes), 2000)) == []
    assert noted(np.eye(classes)[truth]) == []


def test_the_model_knows_rows_that_were_mixed_in_by_hand_wherever_it_goes():
    x, y = np.concatenate([SOURCE[0], POOL[10:20]]), np.concatenate([SOURCE[1], TRUTH[10:20]])
    trained = training.train(x, y, validation=(POOL[20:25], TRUTH[20:25]), **OPTIONS)
    used = list(range(10, 25))
    assert not Path(note_of(trained)).exists()
    assert excluded(predictions=training.load("model.safetensors").predict(POOL)) == used
    assert excluded(predictions=trained.predict(POOL).take(np.arange(20, 400))) == list(range(5))
    for model in (trained, trained.network, nn.Sequential(trained.network, nn.Softmax(1))):
        assert excluded(bare(trained), model=model, data=POOL.astype(np.float32)) == used
    further = training.train(POOL[30:36], TRUTH[30:36], network=trained.network, steps=1)
    assert excluded(predictions=further.predict(POOL)) == [*used, *range(30, 36)]
    other = sg.Predictions(probabilities=bare(further))
    assert sg.PairedAudit(other, trained.predict(POOL)).excluded.tolist() == used
    assert len(sg.PairedAudit(other, other, models=[trained, further], data=POOL).excluded) == 21
    assert excluded(bare(trained), model=nn.Linear(4, 3), data=POOL) == []
    with pytest.raises(sg.InputError, match="every one of these rows"):
        sg.Audit(trained.predict(x))
    with pytest.raises(sg.InputError, match="together"):
        excluded(bare(trained), model=trained)
    with pytest.raises(sg.InputError, match="has 399 rows"):
        excluded(bare(trained), model=trained, data=POOL[1:])


def test_images_are_known_after_resizing_and_among_copies():
    pool, truth = images(12, seed=1, channels=3, side=12)
    trained = training.train(*images(), target=(pool[:3], truth[:3]), network=tiny(), steps=1, batch_size=8)
    assert excluded(predictions=trained.predict(np.concatenate([pool, pool[:1]]))) == [0, 1, 2, 12]


def test_an_audit_trains_only_with_its_own_pool_and_known_labels(audit):
    for options, message in [
        ({}, "holds no inputs"),
        ({"target": POOL[:30]}, "pool has 400 rows, but the target has 30"),
        ({"target": POOL, "audit": sg.Audit(sg.Predictions(logits=POOL))}, "no labels yet"),
    ]:
        with pytest.raises(sg.InputError, match=message):
            training.train(*SOURCE, **{"audit": audit} | options, **OPTIONS)
    audit.record(audit.pending[:1], ["fox"])
    trained = training.train(*SOURCE, target=POOL, audit=audit, **OPTIONS)
    assert "'fox'" in trained.warnings[0].message
    assert len(excluded(bare(trained), notes=note_of(trained))) == 30


def test_training_writes_nothing_unasked_and_no_note_is_read_unasked(audit, tmp_path):
    trained = training.train(*SOURCE, target=POOL, audit=audit, **OPTIONS)
    assert not list(tmp_path.glob("*.json")) and not (tmp_path / "home" / ".shiftgauge").exists()
    note_of(trained)
    unasked = sg.Audit(sg.Predictions(probabilities=bare(trained)))
    assert not len(unasked.excluded) and not unasked.warnings


def test_an_audit_with_a_damaged_and_a_removed_image_trains_and_is_audited_again():
    pool, truth = images(12, seed=1)
    Path("photos").mkdir()
    for row, pixels in enumerate(pool):
        Image.fromarray(pixels.squeeze()).save(f"photos/{row:02}.png")
    Path("photos/00.png").write_text("broken")
    audit = sg.Audit(sg.Predictions(probabilities=np.full((12, 3), 1 / 3)))
    audit.origin = origin_for(audit, Path("photos"), ())
    audit.draw(12)
    audit.record([3, 7], truth[[3, 7]])
    Path("photos/01.png").unlink()
    trained = training.train(*images(), audit=audit, network=tiny(), steps=1, batch_size=8)
    Path("photos/01.png").touch()
    assert excluded(np.full((12, 3), 1 / 3), model=trained, data="photos") == [3, 7]


def test_a_note_left_at_home_warns_and_counts_only_when_it_is_named(home):
    (home / "trained-rows").mkdir(parents=True)
    old, damaged = home / "trained-rows" / "0.json", home / "trained-rows" / "1.json"
    shutil.copy(Path(__file__).parents[1] / "fixtures" / "trained-rows-format-1.json", old)
    damaged.write_text('{"kind": "shift')
    scores = sg.Predictions(logits=np.random.default_rng(0).normal(size=(40, 3)))
    sg.Audit(scores).save("a")
    for unasked in (sg.Audit.load("a"), sg.PairedAudit(scores, scores)):
        [notice] = unasked.warnings
        assert notice.code == "note_not_used" and str(old) in notice.message and not len(unasked.excluded)
    assert not sg.Audit(scores, exclude=range(5, 15)).warnings

    named = sg.Audit(scores, notes="~/.shiftgauge/trained-rows/0.json")
    assert named.excluded.tolist() == list(range(5, 15))
    assert [notice.code for notice in named.warnings] == ["trained_rows"]
    other = sg.Predictions(logits=np.random.default_rng(1).normal(size=(40, 3)))
    assert not sg.Audit(other).warnings
    assert [notice.code for notice in sg.Audit(other, notes=old).warnings] == ["note_unmatched"]
    for notes, message in [(damaged, r"1\.json"), ("absent.json", "absent"), ("a", "got"), ([3], "path")]:
        with pytest.raises(sg.InputError, match=message):
            sg.Audit(scores, notes=notes)
