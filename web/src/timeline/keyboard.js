// The keys of the timeline. They walk through the rows, and through the things in a row.
import { jump, jumps, state, toggle, update, watch } from "../address.js";
import { findLane } from "../data/trace.js";
import { neighbour, rangeOf } from "./find.js";
import { canHighlight, nameOf } from "./looks.js";
import { canFold } from "./rows.js";
import { view } from "./view.js";

/** @typedef {import("./outline.js").LaneItem} LaneItem */

const ZOOM_STEP = 1.6;
const PAN_STEP = 0.15; // of the width
const PAGE_LANES = 10;

/** @type {[string, string][]} */
export const KEY_HELP = [
    ["Drag, click", "select a range, or one thing"],
    ["Double click", "zoom to a thing"],
    ["Ctrl + wheel, pinch, + −, W S", "zoom"],
    ["Shift + drag or wheel, ← →, A D", "pan"],
    ["↑ ↓, Page Up, Page Down", "go to another row"],
    ["N P", "select the row's next or previous thing"],
    ["R", "select that thing's range, or else the visible one"],
    ["K, C", "pin or collapse the row's lane"],
    ["Enter", "zoom to the selection"],
    ["Esc", "clear the selection"],
    ["0, Home", "show everything"],
    ["Backspace", "go back from a jump"],
];

export function zoomToSelection() {
    const range = state.pick ?? state.range;
    if (range) jump({ view: view.around(range, 1.1) });
}

export class Keyboard {
    /** @type {{lane: string, track?: string, depth?: number} | null} Where the keys are. */
    row = state.pick ?? (state.lane ? { lane: state.lane } : null);
    /** Keys that come while the source is asked wait for their turn. */
    #queue = Promise.resolve();

    /** @param {import("./timeline.js").Timeline} timeline */
    constructor(timeline) {
        this.timeline = timeline;
        /** @type {[string[], () => unknown][]} */
        const actions = [
            [["+", "=", "w"], () => view.zoom(ZOOM_STEP)],
            [["-", "s"], () => view.zoom(1 / ZOOM_STEP)],
            [["arrowleft", "a"], () => view.pan(-PAN_STEP * view.width)],
            [["arrowright", "d"], () => view.pan(PAN_STEP * view.width)],
            [["arrowup"], () => this.#goToRow(-1, 0)],
            [["arrowdown"], () => this.#goToRow(1, 0)],
            [["pageup"], () => this.#goToRow(0, -PAGE_LANES)],
            [["pagedown"], () => this.#goToRow(0, PAGE_LANES)],
            [["n"], () => this.#goToThing(1)],
            [["p"], () => this.#goToThing(-1)],
            [["r"], () => this.#selectRange()],
            [["k"], () => this.#change("pin")],
            [["c"], () => this.#change("fold")],
            [["enter"], zoomToSelection],
            [["escape"], () => update({ pick: null, range: null, mark: null, highlight: "" })],
            [["0", "home"], () => jump({ view: null })],
            [["backspace"], () => jumps() && history.back()],
        ];
        let waiting = 0;
        timeline.surface.addEventListener("keydown", (event) => {
            const action = actions.find(([keys]) => keys.includes(event.key.toLowerCase()))?.[1];
            const modified = event.ctrlKey || event.metaKey || event.altKey;
            const pressesButton =
                event.target instanceof HTMLButtonElement && event.key === "Enter";
            if (!action || modified || pressesButton) return;
            event.preventDefault();
            if (event.repeat && waiting) return;
            waiting++;
            this.#queue = this.#queue
                .then(action)
                .catch((error) => timeline.complain(error))
                .then(() => void waiting--);
        });
        watch(["lane"], () => (this.row = state.lane ? { lane: state.lane } : this.row));
        watch(["pick"], () => (this.row = state.pick ?? this.row));
    }

    /**
     * The first press starts at the lane at the top of the view.
     * @param {number} rowStep
     * @param {number} laneStep
     */
    #goToRow(rowStep, laneStep) {
        const { timeline, row: current } = this;
        const items = timeline.listed().filter(({ rows }) => rows.length);
        const lastOf = (/** @type {LaneItem} */ item) => item.rows.length - 1;
        let at = items.findIndex(({ key }) => key === current?.lane);
        let index = 0;
        if (at < 0) {
            const top = timeline.body.getBoundingClientRect().top;
            at = items.findIndex(({ key }) => (timeline.locate(key)?.y ?? 0) >= top - 1);
        } else {
            const isCurrent = (/** @type {import("./rows.js").Row} */ row) =>
                row.track.name === current?.track && row.depth === current.depth;
            index = Math.max(items[at].rows.findIndex(isCurrent), 0) + rowStep;
            at = Math.min(Math.max(at + laneStep, 0), items.length - 1);
            if (laneStep) index = 0;
            else if (index < 0) index = at > 0 ? lastOf(items[--at]) : 0;
            else if (index > lastOf(items[at])) index = items[at + 1] ? (at++, 0) : index - 1;
        }
        const item = items.at(at);
        const row = item?.rows[index];
        if (!item || !row) return null;
        this.row = { lane: item.key, track: row.track.name, depth: row.depth };
        timeline.showRow(item, row);
        return { lane: item.key, track: row.track, depth: row.depth };
    }

    /** @param {1 | -1} direction */
    async #goToThing(direction) {
        const place = this.#goToRow(0, 0);
        const edge = direction > 0 ? Math.ceil(view.begin) - 1 : Math.floor(view.end) + 1;
        const from = (state.pick ?? state.range)?.begin ?? edge;
        const piece = place && findLane(place.lane) && (await neighbour(place, from, direction));
        if (!piece) return;
        const { track } = place;
        const pick = { ...rangeOf(piece), ...place, track: track.name };
        const highlight = canHighlight(track) ? nameOf(track, piece.pieces, piece.index) : "";
        update({ pick, highlight, mark: null, view: view.reaching(pick) });
    }

    #selectRange() {
        const { begin, end } = state.pick ?? view;
        update({ range: view.between(begin, end), offset: null });
    }

    /** @param {"pin" | "fold"} list */
    #change(list) {
        const lane = findLane(this.#goToRow(0, 0)?.lane ?? "");
        if (lane && (list === "pin" || canFold(lane))) toggle(list, lane.id);
    }
}
