"""Which of a table's columns give away the model's answer or a label, and so would sway a labeller."""

import re
from collections.abc import Sequence

from shiftgauge.data.columns import loose

# These give a column away wherever they stand in its name.
_TELLING = r"pred(s|ict(ed|ions?)?)?|proba?s?|probabilit(y|ies)|logits?|softmax|y_?hat|ypred|ytrue|truth"
# These do so only alone or with a qualifier, since `credit_score` and `ticket_class` are inputs.
_PLAIN = r"labels?|class|target|decision|scores?|conf|confidence|actual|gold|gt|correct"
_BEFORE = r"second|model|top|max|raw|final|true|actual|gold|correct|human|is|y|class|target|decision"
_AFTER = r"\d+|id|idx|index|name|true|test|scores?"
_USUAL = (
    r"(.+_)?({telling})(_.+)?|(({before})_)*({plain})(_({after}))*|(second_)?p_.+|view_\d+|y_(true|test|val)"
    r"|(model|true|gold|correct)_(output|answer|guess|category|y)"
    r"|(scores?|conf|confidence)_({classes})|({classes})_(scores?|conf|confidence)"
)
_GRADES = re.compile(
    r"(.+_)?(judges?|judged|graders?|confidence)(_.+)?"
    r"|((human|model|llm|auto|true|mean|a|b)_)*(labels?|grades?|ratings?|scores?)(_(\d+|a|b))?"
)
_HIDDEN_BY_FORMAT_1 = re.compile(
    r"(second_)?(p_.+|logit_.+|prediction)|view_\d+|label|score|confidence|(predicted_)?probability|y_pred.*"
)


def without_answers(columns: Sequence[str], classes: Sequence[str]) -> list[str]:
    """The columns that have none of the usual names for labels, decisions and scores.

    >>> without_answers(["age", "credit_score", "Predicted Label", "yTrue", "score_cat"], ["cat", "dog"])
    ['age', 'credit_score']
    """
    named = "|".join(re.escape(_words(name)) for name in classes)
    usual = re.compile(
        _USUAL.format(telling=_TELLING, plain=_PLAIN, before=_BEFORE, after=_AFTER, classes=named)
    )
    # Beside an x, a y is a coordinate.
    label = None if "x" in map(loose, columns) else "y"
    return [
        name
        for name in columns
        if not (usual.fullmatch(_words(name)) or _HIDDEN_BY_FORMAT_1.fullmatch(loose(name)))
        and loose(name) != label
    ]


def without_grades(columns: Sequence[str]) -> list[str]:
    """Whoever grades an output must see it, so only the usual names for grades and judges are left out.

    >>> without_grades(["question", "prediction", "credit_score", "Judge GPT", "human_rating", "score_b"])
    ['question', 'prediction', 'credit_score']
    """
    return [name for name in columns if not _GRADES.fullmatch(_words(name))]


def shown_by_format_1(columns: Sequence[str]) -> tuple[str, ...]:
    """What an audit of format 1 lists when the user chose no columns."""
    return tuple(name for name in columns if not _HIDDEN_BY_FORMAT_1.fullmatch(loose(name)))


def _words(name: str) -> str:
    """`predictedLabel`, `Predicted label` and `predicted.label` are all `predicted_label`."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z\d])", "_", name)
    return "_".join(re.findall(r"[^\W_]+", loose(parted)))
