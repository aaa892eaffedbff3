"""The source stays easy to find one's way in. The import contract is in pyproject.toml."""

from collections import Counter
from pathlib import Path

import shiftgauge

ROOT = Path(shiftgauge.__file__).parent
MODULES = sorted(path.relative_to(ROOT) for path in ROOT.rglob("*.py"))


def test_few_modules_are_loose_and_no_folder_is_crowded():
    counts = Counter(module.parent.as_posix() for module in MODULES)
    assert counts["."] <= 4
    assert {folder: count for folder, count in counts.items() if count > 20} == {}
