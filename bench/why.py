"""`why` on a busy server's trace, and on one ten times as long: its memory should stay the same."""
from lib import inputs
from lib.measure import add_row, count_events, start_table

READS = ["--from", "syscall_entry_read", "--to", "syscall_exit_read"]


def main() -> None:
    start_table("The critical path of every read")
    for size in (4_000_000, 40_000_000):
        trace = inputs.server(size)
        events = count_events(trace)
        add_row("causes", events, ["why", *READS, "--format", "csv", trace],
                ["babeltrace2", "-o", "dummy", trace] if size < 10_000_000 else None)
        add_row("text", events, ["why", *READS, trace])
        add_row("intervals", events,
                ["why", *READS, "--format", "csv", "--table", "intervals", trace])


if __name__ == "__main__":
    main()
