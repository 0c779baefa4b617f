// A bar chart of how many durations fall between each pair of bounds.
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import * as format from "../format.js";
import { div, element, onWidth, span } from "../ui/dom.js";
import { onTheme, themed } from "../ui/theme.js";
import { hideTip, showTip } from "../ui/tooltip.js";

/** @typedef {import("../data/protocol.js").Bin} Bin */

const HEIGHT = 150;

/**
 * @param {Bin[]} rows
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
        const title = `${format.duration(row.from)} to ${format.duration(row.to)}`;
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
    const bound = (/** @type {number} */ i) => rows[i]?.from ?? rows.at(-1)?.to;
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

export class Histogram {
    #title = element("h3");
    #note = span("hint");
    #box = element("div", { role: "img" });
    element = div("card histogram", div("card-head", this.#title, this.#note), this.#box);
    /** @type {Bin[]} */
    #bins = [];
    /** @type {uPlot | undefined} */
    #chart;

    constructor() {
        this.#box.style.height = `${HEIGHT}px`;
        onWidth(this.#box, () => this.#draw());
        onTheme(() => this.#chart?.redraw(false));
    }

    /**
     * @param {string} title
     * @param {Bin[]} bins with none, it is hidden
     */
    show(title, bins) {
        this.#bins = bins;
        this.element.hidden = !bins.length;
        this.#title.textContent = this.#box.ariaLabel = title;
        this.#note.textContent = `${format.count(this.#total())} in all, log scale`;
        this.#draw();
        return this;
    }

    #total() {
        return this.#bins.reduce((sum, bin) => sum + bin.count, 0);
    }

    #draw() {
        const bins = this.#bins;
        const width = this.#box.clientWidth;
        this.#chart?.destroy();
        this.#chart = undefined;
        if (!width || !bins.length) return;
        /** @type {uPlot.AlignedData} */
        const data = [bins.map((_, i) => i + 0.5), bins.map((bin) => bin.count || null)];
        this.#chart = new uPlot(chartOptions(bins, this.#total(), width), data, this.#box);
    }
}
