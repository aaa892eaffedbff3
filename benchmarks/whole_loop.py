"""The whole loop on one real pair, MNIST to Semeion: estimate, advise, train, fit again, compare, audit.

    python -m benchmarks.whole_loop

prints each command and its output. The new rows are copied without their
labels. Those only fill in the audit's sheets, and give the true accuracies at the end.
"""

import contextlib
import shutil
import tempfile

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks.cases import ROOT
from shiftgauge.cli import main

DIGITS = ROOT / "digits"
COPIES = {"old.onnx": "mnist-a.onnx", "train.npz": "mnist-train.npz", "validation.npz": "mnist.npz"}
BEFORE_THE_AUDIT = [
    "fit old.onnx validation.npz -o old.leaflet",
    "estimate old.leaflet site.npz --model old.onnx --require 0.7",
    "advise old.onnx validation.npz site.npz -o site.advice",
    "train train.npz --advice site.advice --steps 1000 -o new.onnx",
    "fit new.onnx validation.npz -o new.leaflet",
    "compare old.leaflet new.leaflet --data site.npz --model old.onnx --model new.onnx --require 0.7",
    "audit start new.leaflet site.npz --model new.onnx --require 0.7 -o site.audit",
]
OPEN = 4


def run(command):
    print(f"\n$ shiftgauge {command}", flush=True)
    try:
        main(command.split())
    except SystemExit as stop:
        if stop.code not in (0, 3, OPEN):
            raise
        return stop.code


def audit(labels):
    status = OPEN
    while status == OPEN:
        run("audit draw site.audit -n 50 -o sheet.csv")
        sheet = pd.read_csv("sheet.csv", dtype=str, encoding="utf-8-sig")
        sheet.assign(label=labels[sheet["row"].astype(int)]).to_csv("sheet.csv", index=False)
        status = run("audit record site.audit sheet.csv")


if __name__ == "__main__":
    site = dict(np.load(DIGITS / "semeion.npz"))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, original in COPIES.items():
            shutil.copy(DIGITS / original, name)
        np.savez("site.npz", x=site["x"])
        for command in BEFORE_THE_AUDIT:
            run(command)
        audit(site["y"])
        for name in ("old", "new"):
            decisions = sg.load(f"{name}.leaflet").predict(f"{name}.onnx", "site.npz").decisions
            print(f"\nTrue accuracy of {name}.onnx: {np.mean(decisions == site['y']):.1%}")
