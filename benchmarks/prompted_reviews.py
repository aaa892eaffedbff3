"""The recipe in docs/answers.md, as it is written: a small instruction model, from prompt to verdict.

    python -m benchmarks.prompted_reviews

It needs the `hub` extra, and downloads the model on its first run.
"""

import time

import numpy as np

from benchmarks.cases import CHECKOUT
from benchmarks.hub_reviews import reviews

SOURCE, TARGET, ROWS, WORDS, LABELS = "books", "electronics", 300, 30, 25


def main():
    (texts, labels), (new_texts, truths) = (reviews(each, ROWS, WORDS) for each in (SOURCE, TARGET))
    page = (CHECKOUT / "docs" / "answers.md").read_text(encoding="utf-8")
    names = {"texts": texts, "labels": labels, "new_texts": new_texts}
    exec(page.split("```python")[1].split("```")[0], names)
    leaflet, new = names["leaflet"], names["new"]
    rows = np.random.default_rng(0).choice(ROWS, LABELS, replace=False).tolist()
    print(leaflet.estimate_predictions(new, labels={row: truths[row] for row in rows}, require=0.7))
    print(
        f"True accuracy       {leaflet.estimate_predictions(new, labels=dict(enumerate(truths))).value:.1%}"
    )
    print(f"CPU time            {time.process_time():.0f} s")


if __name__ == "__main__":
    main()
