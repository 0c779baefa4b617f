// Puts a piece of the timeline in words, from what is drawn.
import { GAP_TRACK, RATE_TRACK } from "../data/protocol.js";
import { cellText, facts, lanes, source, status, timeText, titleOf } from "../data/trace.js";
import * as format from "../format.js";
import { themed } from "../ui/theme.js";
import { countEvents } from "./columns.js";
import { isMerged, rangeOf } from "./find.js";
import { colourOf, nameOf } from "./looks.js";
import { rateSteps } from "./paint.js";

/** @typedef {import("../data/protocol.js").Lane} Lane */
/** @typedef {import("../data/protocol.js").Track} Track */
/** @typedef {import("./find.js").Piece} Piece */
/** @typedef {import("../ui/tooltip.js").Tip} Tip */
/** @typedef {import("../ui/tooltip.js").Fact} Fact */

/** @type {Record<Lane["kind"], string>} */
const OWNERS = {
    trace: "Of",
    cpu: "On",
    thread: "Thread",
    process: "Process",
    place: "At",
    stream: "Stream",
};

/**
 * The first lane of a thread or a place.
 * @param {import("../data/protocol.js").Label} label
 */
export const laneOfLabel = ({ owner }) => lanes.find((lane) => lane.owner === owner)?.id;

/**
 * The server draws a zoom from a part of the trace, which may cut a value that is a duration.
 * @param {Track} track
 */
export const hasWholeValue = ({ value }) =>
    value?.unit !== "duration" || !source.hasTrace || facts.live;

/**
 * @param {Lane} lane
 * @returns {Fact[]}
 */
export const ownerFacts = (lane) =>
    lane.kind === "trace" ? [] : [[OWNERS[lane.kind], titleOf(lane)]];

/**
 * @param {import("../address.js").Range} range
 * @param {string} length what to call that
 * @returns {Fact[]}
 */
export function timeFacts({ begin, end }, length = "Duration") {
    if (begin === end) return [["At", timeText(begin)]];
    return [
        ["Begin", timeText(begin)],
        [length, format.duration(end - begin)],
    ];
}

/**
 * @param {Lane} lane
 * @param {Track} track
 * @param {Piece} piece
 * @returns {Tip}
 */
function describeSingle(lane, track, piece) {
    const { pieces, index } = piece;
    const value = pieces.value[index] ?? null;
    const written = cellText(value, track.value?.unit ?? "none");
    const category = track.categories[pieces.category];
    const valueName = category?.valueName ?? track.value?.name;
    const times = timeFacts(rangeOf(piece));
    if (track.shape === "counter")
        return { title: `${written} of ${track.title}`, facts: [...ownerFacts(lane), ...times] };
    if (track.shape === "marks")
        return { title: track.name === RATE_TRACK ? "An event" : titleOf(lane), facts: times };

    if (track.name === GAP_TRACK)
        return {
            title: "Lost events",
            facts: [["Stream", nameOf(track, pieces, index)], ...times],
        };

    const name = nameOf(track, pieces, index);
    const known = ownerFacts(lane);
    if (track.shape === "arrows") {
        const target = pieces.labels[pieces.target[index]];
        known.push(["To", format.label(target), laneOfLabel(target)]);
    }
    // A scheduler's values are IDs, which explain() turns into names.
    if (valueName && value !== null && track.scheduler !== "states" && hasWholeValue(track))
        known.push([format.capital(format.heading(valueName)), written]);
    const isOwn = name !== category?.title && name !== track.noun;
    if (isOwn) known.unshift(["Kind", category?.title ?? track.noun]);
    const isOpen = track.value && value === null && rangeOf(piece).end >= facts.duration;
    return {
        title: isOwn ? name : format.capital(name),
        facts: [...known, ...times],
        note: isOpen && status.done ? "It lasts to the end of what was read." : "",
    };
}

/**
 * @param {Lane} lane
 * @param {Track} track
 * @param {Piece} piece
 * @returns {Tip}
 */
function describeMerged(lane, track, piece) {
    const { pieces, index } = piece;
    const greatest = pieces.greatest[index];
    const category = track.categories[pieces.category];
    const known = ownerFacts(lane);
    if (category) known.push(["Kind", category.title]);
    if (track.shape === "counter") {
        const unit = track.value?.unit ?? "count";
        known.push(["Peak", format.cell(greatest, unit)]);
        known.push(["Then", format.cell(pieces.value[index], unit)]);
    } else if (pieces.busy[index]) {
        const name = pieces.label[index] && !category ? `${nameOf(track, pieces, index)}, ` : "";
        known.push(["Longest", name + format.duration(greatest)]);
        known.push(["Together", format.duration(pieces.busy[index])]);
    }
    const way = source.hasTrace ? "Zoom in to see" : "The viewer shows";
    return {
        title: format.counted(pieces.count[index], track.noun),
        facts: [...known, ...timeFacts(rangeOf(piece), "Within")],
        note: facts.live ? "A summary." : `A summary. ${way} each one.`,
    };
}

/**
 * @param {Lane} lane
 * @param {Track} track
 * @param {Piece} piece
 * @returns {Tip}
 */
export function describe(lane, track, piece) {
    const tip = (isMerged(piece) ? describeMerged : describeSingle)(lane, track, piece);
    return { ...tip, colour: colourOf(track, piece.pieces, piece.index) };
}

/**
 * One step of the chart of all events.
 * @param {import("../data/pieces.js").Pieces} pieces
 * @param {import("./view.js").Scale} scale
 * @param {number} x
 */
export function describeRate(pieces, scale, x) {
    const steps = rateSteps(scale);
    const step = Math.min(Math.max(Math.floor((x / scale.width) * steps), 0), steps - 1);
    const count = countEvents(pieces, scale, steps)[step];
    const length = scale.span / steps;
    const begin = scale.begin + step * length;
    const [first, stop] = pieces.between(begin, begin + length);
    const about = pieces.count.subarray(first, stop).some((each) => each > 1) ? "about " : "";
    /** @type {Fact[]} */
    const known = [
        ["Events", `${about}${format.count(Math.round(count))} in ${format.duration(length)}`],
        ["Begin", timeText(begin)],
    ];
    const title = `${format.rough((count / length) * 1e9)} events a second`;
    const tip = { title, colour: themed("rate"), facts: known };
    return { tip, range: { begin, end: begin + length } };
}
