// Draws a call tree as a flame graph, zoomed and searched as the address says.
import flamegraph from "d3-flame-graph";
import { select } from "d3-selection";
import { state, update } from "../address.js";
import { div, element, fill, onWidth } from "../ui/dom.js";
import { colourFor } from "../ui/theme.js";
import { hideTip, showTip } from "../ui/tooltip.js";

/** @typedef {import("./call-tree.js").Call} Call */
/** @typedef {import("d3-flame-graph").Frame<Call>} Frame */

const ROW_HEIGHT = 20;
const LEAST_WIDTH = 1; // pixels, of a frame that is drawn
const MARK_WIDTH = 4;

export const soughtText = () => state.find.trim().toLowerCase();

/** @param {Frame} frame */
const isMatch = ({ parent, data }) =>
    !!parent && soughtText() !== "" && data.name.toLowerCase().includes(soughtText());

/**
 * The names on the way to a frame. One that a sibling before it has too gets its rank.
 * @param {Frame} frame
 * @returns {string[]}
 */
function wayTo(frame) {
    const { parent, data } = frame;
    if (!parent?.children) return [];
    const rank = parent.children.filter((each) => each.data.name === data.name).indexOf(frame);
    return [...wayTo(parent), rank ? `${data.name}\n${rank}` : data.name];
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

export class FlameChart {
    #graph = div("graph");
    #marks = div("marks");
    #frame = element(
        "div",
        { class: "flame", tabindex: "0", role: "application", "aria-label": "Flame graph" },
        this.#graph,
        this.#marks,
    );
    element = div("flame-box", this.#frame);
    /** @type {import("d3-flame-graph").Chart<Call> | undefined} */
    #chart;
    /** @type {Frame | undefined} */
    #top;
    /** @type {Frame | undefined} */
    zoomed;
    #look = "";

    /** @param {(frame: Frame) => import("../ui/tooltip.js").Tip} describe */
    constructor(describe) {
        this.describe = describe;
        onWidth(this.#frame, () => this.refresh());
        this.#frame.addEventListener("keydown", (event) => {
            const { zoomed } = this;
            const frame =
                event.key === "Escape" ? this.#top : zoomed && neighbour(zoomed, event.key);
            if (!frame || event.altKey) return;
            event.preventDefault();
            update({ frame: wayTo(frame) });
        });
    }

    /** @param {Call} root */
    show(root) {
        const tooltip = Object.assign(() => {}, {
            show: (/** @type {MouseEvent} */ event, /** @type {Frame} */ frame) =>
                showTip(this.describe(frame), event.clientX, event.clientY),
            hide: hideTip,
        });
        /** @type {import("d3-flame-graph").Chart<Call>} */
        const chart = (this.#chart = flamegraph());
        chart
            .width(this.#frame.clientWidth || 1)
            .inverted(true)
            .cellHeight(ROW_HEIGHT)
            .minFrameSize(LEAST_WIDTH)
            .transitionDuration(0)
            .resetHeightOnZoom(true)
            .tooltip(tooltip)
            .setColorMapper((frame) => {
                if (isMatch(frame)) return "var(--match)";
                return soughtText() || !frame.parent
                    ? "var(--unmatched)"
                    : colourFor(frame.data.name);
            })
            .onClick((frame) => frame !== this.zoomed && update({ frame: wayTo(frame) }));
        fill(this.#graph);
        const selection = select(this.#graph).datum(root);
        chart(selection);
        this.#top = /** @type {Frame} */ (/** @type {unknown} */ (selection.datum()));
        this.#look = "";
        this.refresh();
    }

    refresh() {
        const width = this.#frame.clientWidth;
        const look = JSON.stringify([state.frame, soughtText(), width]);
        if (!this.#chart || !this.#top || !width || look === this.#look) return;
        this.#look = look;
        let frame = this.#top;
        // Another range may lack the frame, and then the nearest one to it is shown.
        for (const step of state.frame) {
            const [, name, rank = 0] = step.match(/^(.*?)(?:\n(\d+))?$/s) ?? [];
            const next = frame.children?.filter(({ data }) => data.name === name)[Number(rank)];
            if (!next) break;
            frame = next;
        }
        this.zoomed = frame;
        this.#chart.width(width).zoomTo(frame);
        this.#markSmallMatches(frame, width);
    }

    /**
     * Matches that are too narrow to see get marks of a least width.
     * @param {Frame} zoomed
     * @param {number} width
     */
    #markSmallMatches(zoomed, width) {
        const small = zoomed
            .descendants()
            .filter((frame) => isMatch(frame) && (frame.x1 - frame.x0) * width < MARK_WIDTH);
        const places = new Map(
            small.map((frame) => {
                const x = Math.min(
                    Math.round((frame.x0 * width) / MARK_WIDTH) * MARK_WIDTH,
                    width - MARK_WIDTH,
                );
                return [`left: ${x}px; top: ${frame.depth * ROW_HEIGHT}px`, frame];
            }),
        );
        const marks = [...places].map(([style, frame]) => {
            const mark = element("div", { style, title: frame.data.name });
            mark.addEventListener("click", () => update({ frame: wayTo(frame) }));
            return mark;
        });
        fill(this.#marks, ...marks);
        const deepest = small.reduce((most, { depth }) => Math.max(most, depth), 0);
        this.#frame.style.minHeight = `${(deepest + 1) * ROW_HEIGHT}px`;
    }

    /** Zooms to the match after the frame that it is zoomed to, the greatest first. */
    goToNextMatch() {
        const found = this.#top?.descendants().filter(isMatch) ?? [];
        found.sort((a, b) => b.data.value - a.data.value);
        const next = found[(found.findIndex((frame) => frame === this.zoomed) + 1) % found.length];
        if (next) update({ frame: wayTo(next) });
    }
}
