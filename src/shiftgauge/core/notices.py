"""A warning that travels with a result."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Notice:
    code: str
    """Stable across releases, for programs to test."""
    message: str

    def __str__(self) -> str:
        return self.message
