"""Times `unspool report` beside Babeltrace reading the same trace, and gives each page's size."""
from lib import inputs
from lib.measure import ROOT, WORK, add_row, count_events, start_table, version_of


def main() -> None:
    start_table(f"report, beside -o dummy of {version_of('babeltrace2')}")
    sizes = []
    for name, trace in (("kernel", inputs.kernel()), ("user space", inputs.user_space())):
        page = WORK / "report.html"
        add_row(name, count_events(trace),
                ["report", "--sysroot", ROOT / "tests" / "traces" / "sysroot", "-o", page, trace],
                ["babeltrace2", "-o", "dummy", trace])
        sizes.append(f"{name} {page.stat().st_size / 1e6:.1f} MB")
    print(f"pages: {', '.join(sizes)}")


if __name__ == "__main__":
    main()
