"""Peak memory of reading a log from a stream, a pipe and a folder of parts, as the log grows.

python -m benchmarks.sources. Each cell is a fresh process that checks every row and keeps 100,000.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import shiftgauge as sg
from benchmarks.tables import show

SIZES, BATCH = (2_000_000, 20_000_000), 100_000


def reader(rows):
    random = np.random.default_rng(0)
    batches = (pa.record_batch({"p_yes": random.random(BATCH).round(6)}) for _ in range(rows // BATCH))
    return pa.RecordBatchReader.from_batches(pa.schema({"p_yes": pa.float64()}), batches)


def work(source, rows):
    log = sg.read_predictions(reader(rows) if source == "stream" else source, max_rows=100_000)
    assert log.total_rows == rows
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)


def peak(source, rows):
    command = [sys.executable, "-m", "benchmarks.sources", str(source), str(rows)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        if source == "-":
            batches = reader(rows)
            with pyarrow.csv.CSVWriter(child.stdin, batches.schema) as writer:
                for batch in batches:
                    writer.write(batch)
        return f"{int(child.communicate()[0])} MB"


def of_parts(rows):
    with tempfile.TemporaryDirectory() as folder:
        for number, batch in enumerate(reader(rows)):
            (day := Path(folder, f"day={number}")).mkdir()
            pyarrow.parquet.write_table(pa.table(batch), day / "part.parquet")
        return peak(folder, rows)


if __name__ == "__main__":
    if sys.argv[1:]:
        work(sys.argv[1], int(sys.argv[2]))
    else:
        found = {
            f"{rows:,}": {
                "Stream": peak("stream", rows),
                "CSV pipe": peak("-", rows),
                "Parts": of_parts(rows),
            }
            for rows in SIZES
        }
        show("Peak memory", found, "Rows")
