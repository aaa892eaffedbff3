import numpy as np
import pytest

pytest.importorskip("torch")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Where release 0.1 kept its notes of trained rows."""
    monkeypatch.delenv("SHIFTGAUGE_HOME", raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home" / ".shiftgauge"


@pytest.fixture
def rng():
    return np.random.default_rng(0)
