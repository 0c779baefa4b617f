// The mouse, the touchpad and the fingers on the lanes.
import { jump, state, update } from "../address.js";
import { RATE_TRACK, GAP_TRACK } from "../data/protocol.js";
import { findLane, findTrack } from "../data/trace.js";
import { hideTip, showTip } from "../ui/tooltip.js";
import { describe, describeRate } from "./describe.js";
import { explain, longestIn } from "./explain.js";
import { isMerged, nearest, pieceAt, rangeOf } from "./find.js";
import { canHighlight, nameOf } from "./looks.js";
import { inRow } from "./rows.js";
import { view } from "./view.js";

/** @typedef {import("./timeline.js").Timeline} Timeline */

/**
 * What lies under the pointer. One with no `pick` is only a range of time.
 * @typedef {object} Thing
 * @property {import("../ui/tooltip.js").Tip} tip
 * @property {import("../address.js").Range} range
 * @property {import("../address.js").Pick} [pick]
 * @property {boolean} [merged]
 * @property {string} [highlight]
 */

const DRAG_THRESHOLD = 4; // pixels
const LEAST_PINCH = 20;
const LINE_HEIGHT = 16;
const ZOOM_PER_PIXEL = 0.01;
const MOST_PIXELS_A_STEP = 40;
const REST_MS = 150;

/**
 * @param {Timeline} timeline
 * @param {number} x on the time axis
 * @param {number} clientY
 * @returns {Thing | null}
 */
function thingAt(timeline, x, clientY) {
    const { scale } = view;
    const { item, y = 0 } = timeline.laneAt(clientY) ?? {};
    const row = item?.rows.find(({ top, height }) => y <= top + height) ?? item?.rows.at(-1);
    if (!item || !row || x < 0 || x > scale.width) return null;
    const { lane } = item;
    const sequences = inRow(timeline.piecesOf(lane.id) ?? [], row);
    if (row.track.name === RATE_TRACK)
        return sequences[0] ? describeRate(sequences[0], scale, x) : null;
    const own = pieceAt(row, sequences, scale, x, y);
    const piece = own ?? nearest(timeline.gapsOf(lane).gaps, scale, x);
    const track = own ? row.track : findTrack(GAP_TRACK);
    if (!piece || !track) return null;
    const range = rangeOf(piece);
    const pick = { ...range, lane: lane.id, track: track.name, depth: row.depth };
    return {
        tip: describe(lane, track, piece),
        range,
        pick: own && findLane(lane.id) ? pick : undefined,
        merged: isMerged(piece),
        highlight: canHighlight(track) ? nameOf(track, piece.pieces, piece.index) : "",
    };
}

/** @param {Thing | null} thing */
async function choose(thing) {
    const { pick = null, range = null, highlight = "" } = thing ?? {};
    update(pick ? { pick, highlight, mark: null } : { pick, highlight, mark: null, range });
    if (!pick || !thing?.merged) return;
    // If the server cannot tell, the details say why.
    const longest = await longestIn(pick).catch(() => pick);
    if (state.pick === pick) update({ pick: longest });
}

export class Pointer {
    /** @type {{from: number, time: number, pans: boolean, moved: boolean} | null} */
    #drag = null;
    /** @type {Map<number, number>} Where each pointer that is down was last. */
    #down = new Map();
    #timer = 0;
    #asking = new AbortController();

    /** @param {Timeline} timeline */
    constructor(timeline) {
        this.timeline = timeline;
        const { surface } = timeline;
        surface.addEventListener("pointerdown", (event) => this.#press(event));
        surface.addEventListener("pointermove", (event) => this.#move(event));
        surface.addEventListener("pointerup", (event) => this.#release(event));
        surface.addEventListener("pointercancel", (event) => this.#forget(event));
        surface.addEventListener("pointerleave", () => this.#leave());
        surface.addEventListener("scroll", () => this.#leave(), { capture: true });
        surface.addEventListener("keydown", () => this.#leave(), { capture: true });
        surface.addEventListener("dblclick", (event) => this.#zoomTo(event));
        surface.addEventListener("wheel", (event) => this.#turn(event), { passive: false });
    }

    /** @param {MouseEvent} event */
    #xOf(event) {
        return event.clientX - this.timeline.axis.ruler.getBoundingClientRect().left;
    }

    /** @param {MouseEvent} event */
    #thingUnder(event) {
        return thingAt(this.timeline, this.#xOf(event), event.clientY);
    }

    #leave() {
        clearTimeout(this.#timer);
        this.#asking.abort();
        this.timeline.cursor.hidden = true;
        hideTip();
    }

    /** @param {MouseEvent} event */
    #hover(event) {
        const { timeline } = this;
        const { tip, pick, merged } = this.#thingUnder(event) ?? {};
        this.#leave();
        timeline.cursor.hidden = this.#xOf(event) < 0;
        timeline.cursor.style.translate = `${this.#xOf(event)}px`;
        if (tip) showTip(tip, event.clientX, event.clientY);
        if (!pick || merged || findTrack(pick.track)?.scheduler !== "states") return;
        const { signal } = (this.#asking = new AbortController());
        this.#timer = window.setTimeout(async () => {
            const drawn = timeline.piecesOf(pick.lane) ?? [];
            const fuller = await explain(pick, drawn, { signal }).catch(() => null);
            if (fuller && !signal.aborted) showTip(fuller, event.clientX, event.clientY);
        }, REST_MS);
    }

    /** @param {PointerEvent} event */
    #press(event) {
        if (!(event.target instanceof HTMLCanvasElement) || event.button > 1) return;
        const x = this.#xOf(event);
        const pans = event.shiftKey || event.button === 1 || event.pointerType === "touch";
        this.#down.set(event.pointerId, x);
        this.#drag = { from: x, time: view.scale.time(x), pans, moved: this.#down.size > 1 };
        this.timeline.surface.setPointerCapture(event.pointerId);
    }

    /** @param {PointerEvent} event */
    #move(event) {
        const [drag, last] = [this.#drag, this.#down.get(event.pointerId)];
        if (!drag || last === undefined) return this.#hover(event);
        const x = this.#xOf(event);
        drag.moved ||= Math.abs(x - drag.from) >= DRAG_THRESHOLD;
        if (!drag.moved) return;
        this.#leave();
        this.#down.set(event.pointerId, x);
        const [, other] = [...this.#down].find(([id]) => id !== event.pointerId) ?? [];
        if (other !== undefined) {
            // The times under both fingers stay under them.
            const [before, after] = [last, x].map((at) =>
                Math.max(Math.abs(at - other), LEAST_PINCH),
            );
            view.zoom(after / before, view.scale.time(other));
        } else if (drag.pans) {
            view.pan(last - x);
        } else {
            const time = view.scale.time(Math.min(Math.max(x, 0), view.width));
            this.timeline.dragged = view.between(drag.time, time);
            this.timeline.changed();
        }
    }

    /** @param {PointerEvent} event */
    #release(event) {
        const { dragged, surface } = this.timeline;
        if (!this.#down.has(event.pointerId)) return;
        if (dragged) update({ range: dragged, pick: null, mark: null, offset: null });
        else if (!this.#drag?.moved) choose(this.#thingUnder(event));
        surface.focus({ preventScroll: true });
        this.#forget(event);
    }

    /** @param {PointerEvent} event */
    #forget(event) {
        this.#down.delete(event.pointerId);
        if (!this.#down.size) this.#drag = null;
        this.timeline.dragged = null;
        this.timeline.changed();
    }

    /** @param {MouseEvent} event */
    #zoomTo(event) {
        if (!(document.elementFromPoint(event.x, event.y) instanceof HTMLCanvasElement)) return;
        const range = this.#thingUnder(event)?.range;
        if (range && range.end > range.begin) jump({ view: view.around(range, 1.5) });
        else view.zoom(4, view.scale.time(this.#xOf(event)));
        this.#leave();
    }

    /**
     * A plain wheel is left to scroll the lanes. A touchpad's pinch arrives as a wheel with Ctrl.
     * @param {WheelEvent} event
     */
    #turn(event) {
        const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_HEIGHT;
        if (event.ctrlKey || event.metaKey) {
            const pixels = Math.min(Math.abs(event.deltaY) * unit, MOST_PIXELS_A_STEP);
            const factor = Math.exp(-Math.sign(event.deltaY) * pixels * ZOOM_PER_PIXEL);
            view.zoom(factor, view.scale.time(Math.max(this.#xOf(event), 0)));
        } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
            view.pan((event.deltaX || event.deltaY) * unit);
        } else {
            return;
        }
        event.preventDefault();
        this.#leave();
    }
}
