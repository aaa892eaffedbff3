"""A Hugging Face sentiment model, fitted on one category of reviews and estimated on another.

    python -m benchmarks.hub_reviews [--source books] [--target electronics]

It needs the `hub` extra, and downloads the model on its first run.
"""

import argparse
import time

import pandas as pd

import shiftgauge as sg
from benchmarks.cases import ROOT
from shiftgauge.core.classes import encode

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def reviews(category, rows, words):
    """A random sample, each review cut to its first words so that a CPU is enough."""
    table = pd.read_parquet(ROOT / "reviews" / f"{category}.parquet").sample(frac=1, random_state=0)[:rows]
    return [" ".join(text.split()[:words]) for text in table["text"]], table["label"].to_numpy()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--source", default="books")
    parser.add_argument("--target", default="electronics")
    parser.add_argument("--rows", type=int, default=300, help="The most reviews of each category.")
    parser.add_argument("--words", type=int, default=20, help="Where each review is cut.")
    parser.add_argument("--budget", type=int, default=8, help="The number of stress tests.")
    options = parser.parse_args()

    texts, labels = reviews(options.source, options.rows, options.words)
    leaflet = sg.fit(MODEL, texts, labels, budget=options.budget)
    new_texts, new_labels = reviews(options.target, options.rows, options.words)
    predictions = leaflet.predict(MODEL, new_texts)
    result = leaflet.estimate_predictions(predictions)
    truth = (predictions.decisions == encode(new_labels, leaflet.classes)[0]).mean()

    print(f"{options.source} to {options.target}, first {options.words} words\n{leaflet}\n\n{result}")
    print(f"True accuracy       {truth:.1%}")
    print(f"CPU time            {time.process_time():.0f} s")


if __name__ == "__main__":
    main()
