"""The errors that users see. The command line prints them without a traceback."""

from collections.abc import Iterable
from importlib.util import find_spec

SKIP_IT = "Fix it, or skip such rows with skip_bad=True (--skip-bad)."
GRADE_IT = (
    "A detector's or a generator's output has no estimate here. Give each row a grade, and audit their mean "
    "with sg.MeanAudit (shiftgauge audit start --bounds)."
)


class InputError(ValueError):
    """Bad input. The message says what was expected, what came, and what to do."""


class MissingExtraError(ImportError):
    """An optional dependency is absent. The message gives the command that installs it."""


def require_extra(module: str, extra: str, purpose: str) -> None:
    """Say how to install `extra` unless `module` can be imported."""
    if find_spec(module) is None:
        raise MissingExtraError(
            f"{purpose} needs {module}, which is not installed. "
            f'In your clone of shiftgauge, run: pip install ".[{extra}]"'
        )


def listed(values: Iterable[object], most: int = 8) -> str:
    """Quote a few values for a message."""
    quoted = [repr(str(value)) for value in values]
    more = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more
