"""Whether time and memory grow no faster than the job.

Each input is deleted after its rows; the largest takes 2 GiB of disk.
"""
import tempfile
from pathlib import Path

from lib.inputs import Packed
from lib.measure import WORK, add_row, count_events, start_table

PRINTED = 30_000_000  # enough to show the memory that printing takes
SHAPES = {
    "ten events": Packed(block_events=10),
    "4 streams, 20 classes": Packed(streams=4, packets=100),
    "10 x the events": Packed(streams=4, packets=1000),
    "100 streams": Packed(streams=100, packets=4),
    "1,000 streams": Packed(streams=1000, packets=4),
    "1,000 classes": Packed(streams=4, packets=100, classes=1000),
    "10,000 classes": Packed(streams=4, packets=100, classes=10000),
    "2,000 streams x 1 MiB": Packed(streams=2000, blocks=17),
    "15,000 streams": Packed(streams=15000, packets=2, block_events=200),
    "50,000 streams": Packed(streams=50000, packets=2, block_events=200),
    "one packet of 100 MiB": Packed(blocks=1750),
    "one packet of 1 GiB": Packed(blocks=17900),
}


def main() -> None:
    start_table("Scale, on a bit-packed layout")
    WORK.mkdir(exist_ok=True)
    for name, shape in SHAPES.items():
        with tempfile.TemporaryDirectory(dir=WORK) as folder:
            shape.write(Path(folder))
            events = count_events(Path(folder))
            add_row(f"{name}: validate", events, ["check", folder])
            add_row(f"{name}: print", min(events, PRINTED), [folder, "--limit", str(PRINTED)])


if __name__ == "__main__":
    main()
