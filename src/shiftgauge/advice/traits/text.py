"""A text's length, spelling and letters."""

import re
from collections import Counter
from functools import partial
from itertools import pairwise

import numpy as np

from shiftgauge.advice.traits import Traits
from shiftgauge.core.arrays import Batch, Floats
from shiftgauge.shifts.text.units import Words

WEIGHTS = (0.5, 0.5)
_LONGEST = 2000
_LETTER_BINS = 127
_MARKS = [re.compile(kind) for kind in (r"[^\w\s]", r"\d", r"\s", r"[^\x00-\x7f]", r"[<>*_&#\[\]]")]


def fitted(labelled: Batch, new: Batch) -> Traits:
    # A word of one text alone is unknown, so the texts that built the vocabulary have unknown words too.
    counts = Counter(word for text in {*labelled, *new} for word in set(_words(text)))
    return partial(_traits, Counter({word: count for word, count in counts.items() if count > 1}))


def _traits(counts: Counter[str], batch: Batch) -> list[Floats]:
    return [np.array([_style(counts, text) for text in batch]), np.array([_letters(text) for text in batch])]


def _words(text: str) -> list[str]:
    return Words.of(text[:_LONGEST].lower()).words


def _style(counts: Counter[str], text: str) -> list[float]:
    words, start = _words(text) or [""], text[:_LONGEST] or " "
    known = np.array([counts[word] for word in words])
    shares = [len(marks.findall(start)) / len(start) for marks in _MARKS]
    shares += [sum(map(str.isupper, start)) / len(start), float(np.mean(known == 0))]
    shares.append(sum(first == second for first, second in pairwise(words)) / len(words))
    ends = [start[0].isupper(), text.rstrip()[-1:].isalnum()]
    sizes = np.log1p([len(text), sum(map(len, words)) / len(words)])
    return [*(4 * np.sqrt(shares)), *sizes, float(np.log1p(known).mean()), *map(float, ends)]


def _letters(text: str) -> Floats:
    codes = np.frombuffer(text[:_LONGEST].encode("utf-32-le", "surrogatepass"), np.uint32)
    return np.asarray(np.sqrt(np.bincount(codes % _LETTER_BINS, minlength=_LETTER_BINS) / max(len(codes), 1)))
