"""The file reader, beside pandas on the same file."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import seconds, table

from kaflib.tables import read_columns


def reader(rows=500_000):
    values = pd.DataFrame(np.random.default_rng(0).normal(20, 5, (rows, 2)), columns=["a", "b"])
    times = pd.date_range("2024-01-01", periods=rows, freq="min", name="time")
    short = values.round(3)
    german = {"sep": ";", "decimal": ","}
    cases = {
        "Numbers": (short, {"index": False}, {}),
        "Numbers in full precision": (values, {"index": False}, {}),
        "Numbers, some `NA`": (short.mask(short > 35), {"index": False, "na_rep": "NA"}, {}),
        "Whole numbers": ((100 * values).astype(int), {"index": False}, {}),
        "Thousands separators": ((1000 * values).map("{:,.2f}".format), {"index": False}, {}),
        "ISO times": (short.set_axis(times), {}, {}),
        "ISO times with offsets": (
            short.set_axis(times.tz_localize("UTC").tz_convert("CET")),
            {},
            {},
        ),
        "Day first, decimal commas": (
            short.set_axis(times),
            {"date_format": "%d.%m.%Y %H:%M"},
            german,
        ),
        "Month first, AM and PM": (short.set_axis(times), {"date_format": "%m/%d/%Y %I:%M %p"}, {}),
    }
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        for name, (frame, layout, dialect) in cases.items():
            frame.to_csv(path, **layout, **dialect)
            calls = partial(read_columns, path, ["a", "b"]), partial(pd.read_csv, path, **dialect)
            ours, theirs = np.min([[seconds(call) for call in calls] for _ in range(3)], axis=0)
            lines.append([name, 1e3 * ours, 1e3 * theirs, ours / theirs])
    return table([f"{rows} rows", "`read_columns` (ms)", "`read_csv` (ms)", "Ratio"], lines)
