"""Content that the model was not trained on."""

import math
import string
import zlib
from functools import cache

import numpy as np

from shiftgauge.shifts.draws import Draws
from shiftgauge.shifts.registry import shift
from shiftgauge.shifts.text.units import Texts, Words, each_text, each_word, is_unspaced

_SENTENCES = (
    "The ferry leaves the north pier at a quarter past nine.",
    "This message was sent from a mobile device.",
    "Please quote the reference number in any reply.",
    "The stairs to the second floor are behind the reception desk.",
    "Clocks in the region go back one hour in October.",
    "A copy of the form is kept on file for six years.",
    "The river turns east about two miles below the bridge.",
    "Paper and glass are collected on alternate Tuesdays.",
    "To change your notification settings, open the account page.",
    "The committee will meet again after the summer.",
    "Barley is usually sown a few weeks before the potatoes.",
    "Continued on the following page.",
    "Visitors can leave their bicycles in the yard.",
    "The map on the wall shows the town as it was a century ago.",
    "Water the seedlings in the morning and turn the tray once a week.",
    "Our office is closed on public holidays.",
)
_SENTENCE_WORDS = sum(len(sentence.split()) for sentence in _SENTENCES) / len(_SENTENCES)
_MARKUP = ("<b>{}</b>", "{}<br />", "&quot;{}&quot;", "{}&nbsp;", "**{}**", "#{}", "{} 📎", "[{}](#top)")
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_RARE_IDEOGRAPHS = range(0x3400, 0x4DB6)


def _invented(word: str, number: int) -> str:
    if is_unspaced(word):
        return chr(_RARE_IDEOGRAPHS[number % len(_RARE_IDEOGRAPHS)])
    return "".join(_SYLLABLES[(number >> bits) % len(_SYLLABLES)] for bits in (0, 7, 14)) + "x"


@shift("text")
def unrelated_text(texts: Texts, severity: int, draws: Draws) -> Texts:
    """Sentences on other topics are inserted, in proportion to the text's length."""
    ratio = (0.05, 0.2, 0.5, 1.0, 2.0)[severity - 1]

    def edit(text: Words, rng: np.random.Generator) -> None:
        count = severity - 1 + math.ceil(ratio * len(text) / _SENTENCE_WORDS)
        for position, sentence in rng.integers((len(text), len(_SENTENCES)), size=(count, 2)).tolist():
            text.words[position] += " " + _SENTENCES[sentence]

    return each_text(texts, draws, edit)


@shift("text")
def markup(texts: Texts, severity: int, draws: Draws) -> Texts:
    """Leftovers of HTML and Markdown."""
    share = (0.02, 0.08, 0.2, 0.4, 0.7)[severity - 1]
    return each_word(texts, share, draws, lambda word, dice: _MARKUP[dice % len(_MARKUP)].format(word))


@shift("text")
def unknown_vocabulary(texts: Texts, severity: int, draws: Draws) -> Texts:
    """A new domain: a share of the vocabulary gives way to invented words, the same in every text."""
    share = (0.05, 0.15, 0.3, 0.55, 0.8)[severity - 1]
    key, salt = draws.shared.integers(1 << 32, size=2).tolist()

    @cache
    def translated(word: str) -> str:
        stem = word.strip(string.punctuation)
        # A keyed hash decides, so that a word's fate does not depend on the other texts.
        number = (zlib.crc32(stem.lower().encode(errors="replace")) * (key | 1) + salt) % (1 << 32)
        return word.replace(stem, _invented(stem, number)) if stem and number < share * (1 << 32) else word

    def edit(text: Words, rng: np.random.Generator) -> None:
        text.words = list(map(translated, text.words))

    return each_text(texts, draws, edit)
