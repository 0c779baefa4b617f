// The rows of a lane, laid out from what its tracks declare.
import { GAP_TRACK, RATE_TRACK } from "../data/protocol.js";
import { facts } from "../data/trace.js";

/** @typedef {import("../data/protocol.js").Lane} Lane */
/** @typedef {import("../data/protocol.js").Track} Track */
/** @typedef {import("../data/pieces.js").Pieces} Pieces */

/**
 * A strip of a lane: one depth of one track.
 * @typedef {{track: Track, depth: number, top: number, height: number}} Row
 */

/** @typedef {{rows: Row[], height: number}} Layout */

const PADDING = 3;
const LEAST_LANE_HEIGHT = 22;
const HEIGHTS = { nested: 15, states: 13, overlapping: 30, counter: 44, arrows: 8, marks: 14 };
const [RATE_HEIGHT, RUN_HEIGHT, THIN_HEIGHT] = [36, 20, 4];
const FOLDED_DEPTHS = 1;

/**
 * @param {Track} track
 * @param {boolean} besideRuns then it only interrupts what the lane is about
 */
function heightOf(track, besideRuns) {
    if (track.name === RATE_TRACK) return RATE_HEIGHT;
    if (track.scheduler === "runs") return RUN_HEIGHT;
    return besideRuns && track.categories.length ? THIN_HEIGHT : HEIGHTS[track.shape];
}

/** @param {Lane} lane */
export const canFold = (lane) => lane.rows.some(({ depths }) => depths > FOLDED_DEPTHS + 1);

/**
 * @param {Lane} lane
 * @param {boolean} folded then it has only the outermost row of each track
 * @param {Track[]} tracks in drawing order
 * @returns {Layout}
 */
export function layOut(lane, folded, tracks = facts.tracks) {
    const depthsOf = (/** @type {Track} */ { name }) =>
        lane.rows.find(({ track }) => track === name)?.depths ?? 0;
    // Gaps lie over the whole of a lane that has anything else.
    const own = tracks.filter(
        (track) => depthsOf(track) && (track.name !== GAP_TRACK || lane.rows.length === 1),
    );
    const besideRuns = own.some(({ scheduler }) => scheduler === "runs");
    /** @type {Row[]} */
    const rows = [];
    let top = PADDING;
    for (const track of own) {
        for (let depth = 0; depth < (folded ? FOLDED_DEPTHS : depthsOf(track)); depth++) {
            const height = heightOf(track, besideRuns);
            rows.push({ track, depth, top, height });
            top += height + 1;
        }
    }
    return { rows, height: Math.max(top + PADDING - 1, LEAST_LANE_HEIGHT) };
}

/**
 * Those of a lane's pieces that a row shows: one sequence for each category, in their order.
 * @param {Pieces[]} all
 * @param {{track: Track, depth: number}} row
 */
export const inRow = (all, { track, depth }) =>
    all
        .filter((pieces) => pieces.track === track.name && pieces.depth === depth)
        .sort((a, b) => a.category - b.category);
