// The name and the colour of a piece, as its track declares them.
import { GAP_TRACK, RATE_TRACK } from "../data/protocol.js";
import * as format from "../format.js";
import { colourFor, themed } from "../ui/theme.js";

/** @typedef {import("../data/protocol.js").Track} Track */
/** @typedef {import("../data/pieces.js").Pieces} Pieces */

const GREATEST_ERRNO = 4095;

/**
 * @param {Track} track
 * @param {Pieces} pieces
 * @param {number} index
 */
export function colourOf(track, pieces, index) {
    const category = track.categories[pieces.category];
    if (category) return themed(category.colour);
    if (track.name === GAP_TRACK) return themed("gap");
    if (track.shape === "marks") return themed(track.name === RATE_TRACK ? "rate" : "event");
    if (track.shape === "counter") return themed("memory");
    if (track.shape === "arrows") return themed("arrow");
    if (track.colour === "plain") return themed("block");
    if (track.colour === "result") {
        const result = pieces.count[index] === 1 ? Number(pieces.value[index]) : 0;
        return themed(result < 0 && result >= -GREATEST_ERRNO ? "failed" : "syscall");
    }
    const { name, number } = pieces.labelOf(index);
    return colourFor(number ?? name ?? track.name);
}

/**
 * @param {Track} track
 * @param {Pieces} pieces
 * @param {number} index
 */
export function nameOf(track, pieces, index) {
    const label = pieces.labelOf(index);
    const category = track.categories[pieces.category];
    // A scheduler's sleep is labelled with its waker.
    const isState =
        track.scheduler === "states" || label.name === null || label.name === category?.name;
    if (category && isState) return category.title;
    return label.name === null && (label.number ?? null) === null
        ? track.noun
        : format.label(label);
}

/**
 * Whether a track's colours tell threads or functions apart, so that one can stand out.
 * @param {Track} track
 */
export const canHighlight = ({ name, shape, colour, categories }) =>
    name !== GAP_TRACK &&
    !categories.length &&
    (shape === "nested" || shape === "overlapping") &&
    (colour === "thread" || colour === "label");
