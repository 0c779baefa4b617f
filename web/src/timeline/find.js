// Finds pieces: under the pointer, after a time, or by their bounds.
import { boundsOf, facts, source } from "../data/trace.js";
import { pack } from "./columns.js";
import { WIDE } from "./paint.js";
import { inRow } from "./rows.js";

/** @typedef {import("../data/pieces.js").Pieces} Pieces */
/** @typedef {import("./rows.js").Row} Row */
/** @typedef {import("./view.js").Scale} Scale */
/** @typedef {{pieces: Pieces, index: number}} Piece */
/** @typedef {{lane: string, track: import("../data/protocol.js").Track, depth: number}} RowPlace */

const REACH = 3; // pixels around the pointer
const PROBE_WIDTH = 2000;
const MOST_PROBES = 6;

/** @param {Piece} piece */
export const rangeOf = ({ pieces, index }) => ({
    begin: pieces.begin[index],
    end: pieces.end[index],
});

/** @param {Piece} piece */
export const isMerged = ({ pieces, index }) => pieces.count[index] > 1;

/**
 * The piece nearest to a place; of several that hold it, the shortest.
 * @param {Pieces[]} sequences
 * @param {Scale} scale
 * @param {number} x
 */
export function nearest(sequences, scale, x) {
    const time = scale.time(x);
    const reach = (REACH * scale.span) / scale.width;
    /** @type {Piece | null} */
    let found = null;
    let [least, shortest] = [reach, Infinity];
    for (const pieces of sequences) {
        const [first, stop] = pieces.between(time - reach, time + reach);
        for (let index = first; index < stop; index++) {
            const [begin, end] = [pieces.begin[index], pieces.end[index]];
            const distance = Math.max(begin - time, time - end, 0);
            if (distance > least || (distance === least && end - begin > shortest)) continue;
            [least, shortest] = [distance, end - begin];
            found = { pieces, index };
        }
    }
    return found;
}

/**
 * @param {Row} row
 * @param {Pieces[]} sequences the row's
 * @param {Scale} scale
 * @param {number} x
 * @param {number} y in the lane
 * @returns {Piece | null}
 */
export function pieceAt(row, sequences, scale, x, y) {
    const time = scale.time(x);
    const [pieces] = sequences;
    if (pieces && row.track.shape === "counter") {
        const index = pieces.search((i) => pieces.begin[i] > time) - 1;
        return index < 0 ? null : { pieces, index };
    }
    if (row.track.shape === "overlapping") {
        const { packed, levels } = pack(sequences, scale, WIDE);
        const level = Math.floor(((y - row.top) * levels) / (row.height + 1));
        const box = packed.find((b) => b.level === level && b.begin <= time && time <= b.end);
        if (box) return box;
    }
    return nearest(sequences, scale, x);
}

/**
 * The first piece that begins after a time, or going back, the last one before it. A merged piece
 * counts if a part of it may.
 * @param {Pieces[]} sequences
 * @param {number} time
 * @param {1 | -1} direction
 */
function following(sequences, time, direction) {
    const found = sequences.flatMap((pieces) => {
        let index = pieces.search((i) => pieces.begin[i] >= time + (direction > 0 ? 1 : 0));
        const within =
            source.hasTrace && pieces.count[index - 1] > 1 && pieces.end[index - 1] > time;
        if (direction < 0 || within) index--;
        return index >= 0 && index < pieces.size ? { pieces, index } : [];
    });
    found.sort((a, b) => direction * (rangeOf(a).begin - rangeOf(b).begin));
    return found.at(0);
}

/**
 * A row's pieces in a range, in as much detail as the source has.
 * @param {RowPlace} place
 * @param {import("../address.js").Range} range
 * @param {import("../data/source.js").Ticket} [ticket]
 * @param {boolean} refine
 */
export async function probe(place, range, ticket, refine = true) {
    const request = { ...boundsOf(range), lane: [place.lane], width: PROBE_WIDTH };
    const picture = await source.draw({ ...request, refine: refine && !facts.live }, ticket);
    return inRow(picture.lanes.get(place.lane) ?? [], place);
}

/**
 * The next or the previous thing of a row, however far away or small it is.
 * @param {RowPlace} place
 * @param {number} time
 * @param {1 | -1} direction
 */
export async function neighbour(place, time, direction) {
    /** @type {Piece | undefined} */
    let found;
    for (let probes = 0, from = time; probes < MOST_PROBES; probes++) {
        const [begin, end] = direction > 0 ? [Math.max(from, 0), facts.duration] : [0, from];
        const bounds = found ? rangeOf(found) : { begin, end };
        const range = { begin: Math.max(bounds.begin, begin), end: Math.min(bounds.end, end) };
        if (range.begin > range.end) return undefined;
        const inner = following(await probe(place, range, {}, !!found), from, direction);
        if (inner && (!isMerged(inner) || !source.hasTrace || facts.live)) return inner;
        if (!inner && !found) return undefined;
        // A merged piece may hold nothing on the wanted side, and then the search goes on past it.
        if (!inner) from = direction > 0 ? range.end : range.begin;
        found = inner;
    }
    return found;
}

/**
 * @param {Pieces[]} sequences
 * @param {import("../address.js").Range} range
 * @returns {Piece | undefined}
 */
export function withBounds(sequences, { begin, end }) {
    return sequences
        .map((pieces) => ({ pieces, index: pieces.find(begin, end) }))
        .find(({ index }) => index >= 0);
}

/**
 * The single interval that ends at a time.
 * @param {Pieces[]} sequences
 * @param {number} time
 * @returns {Piece | undefined}
 */
export function endingAt(sequences, time) {
    return sequences
        .map((pieces) => ({ pieces, index: pieces.search((i) => pieces.begin[i] >= time) - 1 }))
        .find((piece) => rangeOf(piece).end === time && !isMerged(piece));
}
