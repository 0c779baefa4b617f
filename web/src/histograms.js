// A bar chart of each analysis's table `histogram`.
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { records, report } from "./data.js";
import { div, element, onWidth, section, span } from "./dom.js";
import * as format from "./format.js";
import { onTheme, themed } from "./theme.js";
import { hideTip, showTip } from "./tooltip.js";

const HEIGHT = 170;
/** @type {Record<string, string>} */
const TITLES = {
    sched: "Waits for a CPU",
    syscalls: "System calls",
    irq: "Interrupts",
    io: "Disk requests",
};

/**
 * @param {Record<string, any>[]} rows
 * @param {number} total
 * @param {number} width
 * @returns {uPlot.Options}
 */
function chartOptions(rows, total, width) {
    const font = `11px ${themed("sans")}`;
    const axis = { font, stroke: () => themed("muted"), ticks: { show: false } };
    /** @param {uPlot} chart */
    const tell = ({ cursor: { idx, left = 0, top = 0 }, over }) => {
        const row = rows[idx ?? -1];
        if (!row) return hideTip();
        const title = `${format.duration(row.from_ns)} to ${format.duration(row.below_ns)}`;
        const share = format.percent((100 * row.count) / total);
        const { x, y } = over.getBoundingClientRect();
        showTip(
            {
                title,
                facts: [
                    ["Count", format.count(row.count)],
                    ["Share", share],
                ],
            },
            x + left,
            y + top,
        );
    };
    // Bar i lies between its bounds, which are i and i + 1.
    const bound = (/** @type {number} */ i) => rows[i]?.from_ns ?? rows.at(-1)?.below_ns;
    return {
        width,
        height: HEIGHT,
        padding: [10, 28, 0, 0],
        legend: { show: false },
        cursor: { x: false, y: false, points: { show: false }, drag: { x: false } },
        hooks: { setCursor: [tell] },
        scales: {
            x: { time: false, range: [0, rows.length] },
            // The rare slow cases matter most, and only a logarithmic scale shows them.
            y: { distr: 3, range: (_, least, most) => [0.5, Math.max(most * 1.2, 10)] },
        },
        axes: [
            {
                ...axis,
                size: 26,
                space: 58,
                incrs: [1, 2, 3, 4, 5, 6, 8, 10, 16, 32],
                grid: { show: false },
                values: (_, places) => places.map((i) => format.duration(bound(i))),
            },
            {
                ...axis,
                size: 42,
                grid: { stroke: () => themed("grid"), width: 1 },
                splits: (_, index, least, most) =>
                    Array.from({ length: Math.floor(Math.log10(most)) + 1 }, (__, i) => 10 ** i),
                filter: (_, counts) => counts,
                values: (_, counts) => counts.map(format.rough),
            },
        ],
        series: [
            {},
            {
                fill: () => themed("bar"),
                width: 0,
                points: { show: false },
                paths: uPlot.paths.bars?.({ size: [0.86, 60], radius: 0.05 }),
            },
        ],
    };
}

/** @param {import("./data.js").Table} table */
function histogram(table) {
    const rows = records(table.analysis, table.name);
    const total = rows.reduce((sum, row) => sum + row.count, 0);
    const box = element("div", { role: "img", "aria-label": table.title });
    box.style.height = `${HEIGHT}px`;
    /** @type {uPlot.AlignedData} */
    const data = [rows.map((_, i) => i + 0.5), rows.map((row) => row.count || null)];
    /** @type {uPlot | undefined} */
    let chart;
    onWidth(box, (width) => {
        if (chart) chart.setSize({ width, height: HEIGHT });
        else chart = new uPlot(chartOptions(rows, total, width), data, box);
    });
    onTheme(() => chart?.redraw(false));
    const note = span("hint", `${format.count(total)}, log scale`);
    const heading = element("h3", {}, TITLES[table.analysis] ?? table.title);
    return div("card histogram", div("card-head", heading, note), box);
}

export function histograms() {
    const cards = report.tables.filter((table) => table.name === "histogram").map(histogram);
    return cards.length ? section("latencies", "Latencies", div("grid", ...cards)) : null;
}
