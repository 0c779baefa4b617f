"""`locks` and `processes` on a busy server's trace, and on one ten times as long."""
from lib import inputs
from lib.measure import add_row, count_events, start_table


def main() -> None:
    start_table("Locks and processes")
    for size in (4_000_000, 40_000_000):
        trace = inputs.server(size)
        events = count_events(trace)
        add_row("locks", events, ["locks", "--format", "csv", trace],
                ["babeltrace2", "-o", "dummy", trace] if size < 10_000_000 else None)
        add_row("processes", events, ["processes", "--format", "csv", trace])


if __name__ == "__main__":
    main()
