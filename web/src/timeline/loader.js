// Keeps the pieces of the lanes in view, and asks the source for those that are missing.
// It holds one answer for each of a bounded number of lanes, so panning does not grow the page.
import { ServerGone } from "../data/source.js";
import { boundsOf, facts, following, source, status } from "../data/trace.js";

/** @typedef {import("./view.js").Scale} Scale */
/** @typedef {import("../data/pieces.js").Pieces} Pieces */

/** @typedef {{begin: number, end: number, perPixel: number, revision: number}} Extent */

/**
 * @typedef {object} Held
 * @property {Extent} asked the last request
 * @property {boolean} coarse its answer could be refined
 * @property {boolean} refined it was read from the trace, so the first pass cannot add to it
 * @property {(Extent & {fine: boolean, pieces: Pieces[]}) | null} shown null if the source has none
 */

const MOST_LANES = 300;
const MOST_WIDTH = 8192;
const OVERHANG = 0.25; // of the view, on either side
const REST_MS = 80; // moves that follow each other sooner are one gesture

export class Loader {
    /** @type {Map<string, Held>} The one that was wanted last comes last. */
    #held = new Map();
    /** @type {string[]} */
    #wanted = [];
    /** @type {Scale | null} */
    #scale = null;
    #asking = false;
    /** @type {{controller: AbortController, extent: Extent} | null} */
    #refining = null;
    #timer = 0;
    #movedAt = -Infinity;
    /** A single move is refined at once, and a gesture when it rests. */
    #refineAt = 0;
    /** @type {Record<string, number>} */
    resolutions = {};
    depthLimit = 0;
    /** Why the last request failed; empty if it did not. */
    problem = "";

    /**
     * @param {() => void} changed it must lead to another call of want()
     * @param {boolean} refines
     */
    constructor(changed, refines = true) {
        this.refines = refines;
        this.changed = changed;
    }

    /** Whether what is drawn is still to be replaced. */
    get busy() {
        return this.#asking || this.#coarse().length > 0;
    }

    /**
     * Gives undefined while they are on their way, and null if a report has left them out.
     * @param {string} lane
     */
    piecesOf(lane) {
        const held = this.#held.get(lane);
        return held && (held.shown?.pieces ?? null);
    }

    /** Asks again for everything. */
    reset() {
        for (const held of this.#held.values()) held.asked = { ...held.asked, perPixel: Infinity };
        this.changed();
    }

    /**
     * @param {string[]} lanes
     * @param {Scale} scale
     */
    want(lanes, scale) {
        this.#wanted = [...new Set(lanes)].slice(0, MOST_LANES);
        if (scale.begin !== this.#scale?.begin || scale.span !== this.#scale.span) {
            const now = performance.now();
            this.#refineAt = now - this.#movedAt < REST_MS ? now + REST_MS : now;
            this.#movedAt = now;
        }
        this.#scale = scale;
        for (const id of this.#wanted) {
            const held = this.#held.get(id);
            if (held && this.#held.delete(id)) this.#held.set(id, held);
        }
        for (const id of this.#held.keys()) if (this.#held.size > MOST_LANES) this.#held.delete(id);
        if (this.#refining && !this.#serves(this.#refining.extent))
            this.#refining.controller.abort();
        if (!this.#asking) this.#askForStale();
    }

    /** @param {Extent} extent */
    #serves({ begin, end, perPixel }) {
        const scale = /** @type {Scale} */ (this.#scale);
        const needed = scale.span / scale.width;
        const covers = begin <= scale.begin && end >= Math.min(scale.end, facts.duration);
        return !source.hasTrace || (covers && perPixel <= needed * 1.3);
    }

    #stale() {
        return this.#wanted.filter((id) => {
            const { asked, refined } = this.#held.get(id) ?? {};
            if (!asked || !this.#serves(asked)) return true;
            return !refined && asked.revision !== status.revision;
        });
    }

    #coarse() {
        return this.#wanted.filter((id) => this.#held.get(id)?.coarse);
    }

    /** @returns {Extent} */
    #extent() {
        const { begin, end, span, width } = /** @type {Scale} */ (this.#scale);
        return {
            begin: Math.max(begin - span * OVERHANG, 0),
            end: Math.min(end + span * OVERHANG, facts.duration),
            perPixel: span / width,
            revision: status.revision,
        };
    }

    async #askForStale() {
        const lanes = this.#stale();
        clearTimeout(this.#timer);
        if (!lanes.length) {
            const wait = this.#refineAt - performance.now();
            if (wait > 0) this.#timer = window.setTimeout(() => this.#refine(), wait);
            else this.#refine();
            return;
        }
        this.#asking = true;
        await this.#ask(lanes, this.#extent());
        this.#asking = false;
        this.changed();
    }

    async #refine() {
        const lanes = this.#coarse();
        if (this.#refining || this.#asking || !lanes.length) return;
        const extent = this.#extent();
        // The first pass will bring what it has not reached.
        if (!status.done && extent.end > status.reached) return;
        const controller = new AbortController();
        this.#refining = { controller, extent };
        await following(this.#ask(lanes, extent, controller.signal));
        this.#refining = null;
        this.changed();
    }

    /**
     * @param {string[]} lanes
     * @param {Extent} extent
     * @param {AbortSignal} [signal] only a request to refine has one
     */
    async #ask(lanes, extent, signal) {
        const pixels = Math.ceil((extent.end - extent.begin) / extent.perPixel);
        const width = Math.min(Math.max(pixels, 1), MOST_WIDTH);
        const request = { ...boundsOf(extent), lane: lanes, width, refine: !!signal };
        let picture = null;
        try {
            picture = await source.draw(request, { signal });
            this.resolutions = picture.resolutions ?? {};
            this.depthLimit = picture.depthLimit;
            this.problem = "";
        } catch (error) {
            if (signal?.aborted) return;
            this.problem = error instanceof ServerGone ? "" : /** @type {Error} */ (error).message;
        }
        const coarse = !!picture?.coarse && this.refines && !facts.live && !signal;
        for (const id of lanes) {
            const old = this.#held.get(id)?.shown;
            const pieces = picture?.lanes.get(id) ?? (source.hasTrace ? [] : null);
            const keeps = old && (!picture || (coarse && this.#stillBetter(old)));
            const shown = keeps ? old : pieces && { ...extent, fine: !coarse, pieces };
            this.#held.set(id, { asked: extent, coarse, refined: !!signal, shown });
        }
    }

    /**
     * A fine picture of most of the view is better than a coarse one of all of it.
     * @param {Extent & {fine: boolean}} old
     */
    #stillBetter({ begin, end, perPixel, fine }) {
        const scale = /** @type {Scale} */ (this.#scale);
        const overlap = Math.min(end, scale.end) - Math.max(begin, scale.begin);
        return fine && overlap > 0.6 * scale.span && perPixel < (4 * scale.span) / scale.width;
    }
}
