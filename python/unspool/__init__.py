"""Read CTF, ftrace, perf and Arm CoreSight traces as events, as Arrow tables and as analyses.

    trace = unspool.open("path/to/trace")
    frame = trace.table("sched_switch").to_pandas()
"""
from ._compare import compare
from ._core import VERSION as __version__
from ._core import Error, UsageError
from ._coresight import CoreSight
from ._notices import DamageWarning, Fault, Loss, LossWarning, TraceWarning
from ._table import Table
from ._trace import Event, Source, Stream, Trace, open

__all__ = [
    "CoreSight", "DamageWarning", "Error", "Event", "Fault", "Loss", "LossWarning", "Source",
    "Stream", "Table", "Trace", "TraceWarning", "UsageError", "__version__", "compare", "open",
]
