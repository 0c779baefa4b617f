// The call tree as a flame graph.
import flamegraph from "d3-flame-graph";
import { select } from "d3-selection";
import { findTable, records } from "./data.js";
import { button, div, element, fill, onWidth, searchBox, section, span } from "./dom.js";
import * as format from "./format.js";
import { functionColours } from "./theme.js";
import { hideTip, showTip } from "./tooltip.js";

/** @typedef {{name: string, value: number, children: Call[], row?: Record<string, any>}} Call */
/** @typedef {import("d3-flame-graph").Frame<Call>} Frame */

/** Whether the tree is weighed by samples, since it has no times. */
const isSampled = () => records("calls", "tree")[0]?.total_ns === null;

/**
 * @param {number} value
 * @param {boolean} sampled
 */
const weight = (value, sampled) =>
    sampled ? format.counted(value, "sample") : format.duration(value);

/** @param {boolean} sampled */
function callTree(sampled) {
    /** @type {Call} */
    const root = { name: "all threads", value: 0, children: [] };
    const path = [root];
    for (const row of records("calls", "tree")) {
        const value = Number(sampled ? row.samples : row.total_ns);
        const call = { name: row.function, value, children: [], row };
        path[row.depth].children.push(call);
        path[row.depth + 1] = call;
        if (!row.depth) root.value += call.value;
    }
    return root;
}

/**
 * @param {Call} call
 * @param {Call} root
 * @param {boolean} sampled
 * @returns {import("./tooltip.js").Tip}
 */
function describe({ name, value, row }, root, sampled) {
    const share = format.percent((100 * value) / root.value);
    /** @type {[string, string][]} */
    const facts = [["Total", `${weight(value, sampled)}, ${share}`]];
    if (row && sampled) facts.push(["In itself", weight(row.self_samples, sampled)]);
    else if (row)
        facts.push(["In itself", format.duration(row.self_ns)], ["Calls", format.count(row.calls)]);
    if (row?.binary) facts.push(["Binary", row.binary]);
    return { title: name, colour: row && functionColours.of(name), facts };
}

/**
 * Where an arrow key leads from a frame.
 * @param {Frame} frame
 * @param {string} key
 * @returns {Frame | undefined} undefined for another key
 */
function neighbour(frame, key) {
    const siblings = frame.parent?.children ?? [];
    const at = siblings.indexOf(frame);
    if (key === "ArrowUp") return frame.parent ?? frame;
    if (key === "ArrowDown") return frame.children?.[0] ?? frame;
    if (key === "ArrowLeft") return siblings[at - 1] ?? frame;
    if (key === "ArrowRight") return siblings[at + 1] ?? frame;
    return undefined;
}

/**
 * @param {Frame} frame
 * @returns {boolean}
 */
const hasFoundCaller = ({ parent }) => !!parent && (parent.highlight || hasFoundCaller(parent));

export function flameGraph() {
    const table = findTable("calls", "tree");
    const sampled = isSampled();
    const root = callTree(sampled);
    if (!table || !root.value) return null;

    const attributes = { tabindex: "0", role: "application", "aria-label": "Flame graph" };
    const graph = element("div", { class: "flame", ...attributes });
    const status = element("span", { class: "hint", role: "status" });
    const hint = "Click a function to zoom to it, or use the arrow keys";
    /** @type {Frame} */
    let top;
    /** @type {Frame} */
    let zoomed;
    let term = "";

    const tooltip = Object.assign(() => {}, {
        show: (/** @type {MouseEvent} */ event, /** @type {Frame} */ frame) =>
            showTip(describe(frame.data, root, sampled), event.clientX, event.clientY),
        hide: hideTip,
    });
    const reset = button("Show all", () => chart.zoomTo(top), { disabled: "" });
    /** @type {import("d3-flame-graph").Chart<Call>} */
    const chart = flamegraph();
    chart
        .inverted(true)
        .cellHeight(22)
        .minFrameSize(0.5)
        .transitionDuration(0)
        .resetHeightOnZoom(true)
        .tooltip(tooltip)
        .setColorMapper(({ data, highlight }) => {
            if (highlight) return "var(--match)";
            return term || !data.row ? "var(--unmatched)" : functionColours.of(data.name);
        })
        .setSearchMatch(
            ({ data }) => !!term && !!data.row && data.name.toLowerCase().includes(term),
        )
        .setSearchHandler((found) => {
            // The library's own sum leaves out the frames that a zoom hides.
            const outermost = found.filter((frame) => !hasFoundCaller(frame));
            const sum = outermost.reduce((total, { data }) => total + data.value, 0);
            const share = format.percent((100 * sum) / root.value);
            const frames = format.counted(found.length, "frame");
            fill(status, term ? `${frames}: ${weight(sum, sampled)}, ${share}` : hint);
        })
        .onClick((frame) => {
            zoomed = frame;
            reset.disabled = frame === top;
        });

    onWidth(graph, (width) => {
        chart.width(width);
        if (top) return chart.update();
        const selection = select(graph).datum(root);
        chart(selection);
        zoomed = top = /** @type {Frame} */ (/** @type {unknown} */ (selection.datum()));
    });
    graph.addEventListener("keydown", (event) => {
        const frame = event.key === "Escape" ? top : neighbour(zoomed, event.key);
        if (!frame) return;
        event.preventDefault();
        chart.zoomTo(frame);
        const { title, facts } = describe(frame.data, root, sampled);
        fill(status, `${title}: ${facts[0][1]}`);
    });

    const search = searchBox("Search functions", "Search functions", (text) => {
        term = text;
        chart.search(text);
    });
    const left = table.rowCount - table.rows.length;
    const note =
        left > 0 &&
        span("badge", `summary: without ${format.counted(left, "small or deep frame")}`);
    fill(status, hint);
    const card = div("card", div("toolbar", reset, note, status, search), div("flame-box", graph));
    return section("flame", "Flame graph", card);
}
