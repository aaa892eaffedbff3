import json

import pytest

from shiftgauge.cli import main


@pytest.fixture
def run(capsys):
    def command(line, status=0):
        """The JSON that `shiftgauge audit <line>` prints, or else its text."""
        with pytest.raises(SystemExit) as ended:
            main(["audit", *line.split()])
        out, err = capsys.readouterr()
        assert (ended.value.code or 0) == status, err
        return err if status == 2 else json.loads(out) if "--json" in line else out

    return command
