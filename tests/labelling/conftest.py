import threading

import numpy as np
import pandas as pd
import pytest
from werkzeug.serving import make_server

import shiftgauge as sg
from shiftgauge.labelling.controller import PageController
from shiftgauge.labelling.server import create_app


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Saves an audit of a model that always gives the first class, and rows that name their number."""
    monkeypatch.chdir(tmp_path)

    def started(classes=("cat", "dog"), rows=300, **options):
        logits = np.tile(np.eye(len(classes))[0] * 3, (rows, 1))
        path = tmp_path / "pets.audit"
        sg.Audit(sg.Predictions(logits=logits, classes=classes), **options).save(path)
        pd.DataFrame({"text": [f"note {row}" for row in range(rows)]}).to_csv("rows.csv", index=False)
        return path

    return started


@pytest.fixture
def serve():
    """Serves in this process, which is quicker than the command. Gives the address."""
    servers = []

    def served(path, data, port=0):
        server = make_server(
            "127.0.0.1", port, create_app(PageController(path, path.parent / data), "t"), threaded=True
        )
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        servers.append(server)
        return f"http://127.0.0.1:{server.port}/?token=t"

    yield served
    for server in servers:
        server.shutdown()
