"""Which key gives which class."""

from collections.abc import Sequence

_DIGITS = tuple("1234567890")


def keys_for(classes: Sequence[str]) -> list[str | None]:
    """A class that is named by a digit has that key.

    No class has one if there are more classes than digits, or if typing a name would press one.

    >>> keys_for(["-1", "1", "other"]), keys_for(["30", "50"])
    (['2', '1', '3'], [None, None])
    """
    typed_with_keys = any(name.strip().startswith(_DIGITS) and name not in _DIGITS for name in classes)
    if typed_with_keys or len(classes) > len(_DIGITS):
        return [None] * len(classes)
    free = (digit for digit in _DIGITS if digit not in classes)
    return [name if name in _DIGITS else next(free) for name in classes]
