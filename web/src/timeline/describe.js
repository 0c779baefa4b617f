// Finds what lies at a place on the timeline, and puts it in words.
import * as format from "../format.js";
import { themed } from "../theme.js";
import { countEvents } from "./columns.js";
import { NOUNS, STATES } from "./model.js";
import { colourOf, rateSteps } from "./paint.js";

/** @typedef {import("./model.js").Model} Model */
/** @typedef {import("./model.js").Lane} Lane */
/** @typedef {import("./model.js").Row} Row */
/** @typedef {import("./track.js").Track} Track */
/** @typedef {import("./view.js").View} View */
/** @typedef {import("../tooltip.js").Tip} Tip */
/** @typedef {{track: Track, index: number}} Piece */
/** @typedef {{tip: Tip, range: import("./view.js").Range, highlight: string | null}} Thing */

const REACH = 3; // pixels around the pointer
const SUMMARY_NOTE = "A summary. A report of a shorter range shows each one.";
/** @type {Record<string, string>} */
const STATE_TITLES = {
    running: "Running",
    runnable: "Waiting for a CPU",
    asleep: "Asleep",
    blocked: "Blocked, uninterruptibly",
};

/**
 * The piece nearest to a place; of several that hold it, the last track's.
 * @param {Track[]} tracks
 * @param {View} view
 * @param {number} x
 */
function pieceAt(tracks, view, x) {
    const time = view.time(x);
    const reach = (REACH * view.span) / view.width;
    /** @type {Piece | null} */
    let found = null;
    let nearest = reach;
    for (const track of tracks) {
        const [first, stop] = track.between(time - reach, time + reach);
        for (let index = first; index < stop; index++) {
            const distance = Math.max(track.begin[index] - time, time - track.end[index], 0);
            if (distance > nearest) continue;
            nearest = distance;
            found = { track, index };
        }
    }
    return found;
}

/**
 * @param {Model} model
 * @param {Lane} lane
 * @param {Piece} piece
 * @returns {[string, [string, string][]]} a title and facts
 */
function describeSingle(model, lane, { track, index }) {
    const name = model.names[track.label[index]];
    const value = track.value[index];
    switch (track.kind) {
        case "run":
            return [name, [["Ran on", lane.title]]];
        case "irq":
            return [name, [[track.level ? "Hard interrupt" : "Soft interrupt", `${value}`]]];
        case "state":
            return [STATE_TITLES[STATES[track.level]], [["Thread", lane.title]]];
        case "syscall":
            return [
                `${name}()`,
                [
                    ["Thread", lane.title],
                    ["Returned", `${value}`],
                ],
            ];
        case "call":
            return [
                name,
                [
                    ["Thread", lane.title],
                    ["Depth", `${track.level}`],
                ],
            ];
        case "block":
            return [`Request to ${lane.title}`, [["Size", format.bytes(value)]]];
        case "gap":
            return ["Lost events", [["Stream", name]]];
        case "memory":
            return [`${format.bytes(value)} in use`, [["By", lane.title]]];
        default:
            return [track.kind === "rate" ? "An event" : lane.title, []];
    }
}

/**
 * @param {Model} model
 * @param {Lane} lane
 * @param {Piece} piece
 * @returns {[string, [string, string][]]}
 */
function describeMerged(model, lane, { track, index }) {
    const title = format.counted(track.count[index], NOUNS[track.kind]);
    const greatest = track.greatest[index];
    /** @type {[string, string][]} */
    const facts = [["Lane", lane.title]];
    if (track.kind === "state") facts.push(["State", STATES[track.level]]);
    if (track.kind === "memory") {
        facts.push(["Peak", format.bytes(greatest)], ["Then", format.bytes(track.value[index])]);
    } else if (track.busy[index]) {
        const name = track.label[index] ? `${model.names[track.label[index]]}, ` : "";
        facts.push(["Longest", name + format.duration(greatest)]);
        facts.push(["Together", format.duration(track.busy[index])]);
    }
    return [title, facts];
}

/**
 * @param {Model} model
 * @param {Lane} lane
 * @param {Piece} piece
 * @returns {Thing}
 */
export function describe(model, lane, piece) {
    const { track, index } = piece;
    const range = { begin: track.begin[index], end: track.end[index] };
    const merged = track.count[index] > 1;
    const [title, facts] = (merged ? describeMerged : describeSingle)(model, lane, piece);
    const length = range.end - range.begin;
    facts.push([length ? "Begin" : "At", format.offset(range.begin)]);
    if (length) facts.push([merged ? "Within" : "Duration", format.duration(length)]);
    const colour = colourOf(model, track, index);
    return {
        tip: { title, colour, facts, note: merged ? SUMMARY_NOTE : "" },
        range,
        highlight: track.kind in model.colours ? model.names[track.label[index]] : null,
    };
}

/**
 * @param {Model} model
 * @param {View} view
 * @param {Track} track
 * @param {number} x
 * @returns {Thing}
 */
function describeRate(model, view, track, x) {
    const steps = rateSteps(view);
    const step = Math.min(Math.max(Math.floor((x / view.width) * steps), 0), steps - 1);
    const count = countEvents(track, view, steps)[step];
    const length = view.span / steps;
    const begin = view.begin + step * length;
    const about = model.data.resolutions.rate ? "about " : "";
    /** @type {[string, string][]} */
    const facts = [
        ["Events", `${about}${format.count(Math.round(count))} in ${format.duration(length)}`],
        ["Begin", format.offset(Math.round(begin))],
    ];
    const title = `${format.rough((count / length) * 1e9)} events a second`;
    const tip = { title, colour: themed("rate"), facts };
    return { tip, range: { begin, end: begin + length }, highlight: null };
}

/**
 * @param {Model} model
 * @param {View} view
 * @param {Lane} lane
 * @param {number} x
 * @param {number} y
 * @returns {Thing | null}
 */
export function thingAt(model, view, lane, x, y) {
    const row = lane.rows.find(({ top, height }) => y <= top + height) ?? lane.rows.at(-1);
    if (!row) return null;
    const [track] = row.tracks;
    if (row.kind === "rate") return describeRate(model, view, track, x);
    const latest = track.search((i) => track.begin[i] > view.time(x)) - 1;
    const piece =
        row.kind === "memory" && latest >= 0
            ? { track, index: latest }
            : (pieceAt(row.tracks, view, x) ?? pieceAt(lane.gaps, view, x));
    return piece && describe(model, lane, piece);
}

/**
 * The first piece of a row that begins after a time, or going back, the last one before it.
 * @param {Row} row
 * @param {number} time
 * @param {1 | -1} direction
 */
export function nextPiece(row, time, direction) {
    const pieces = row.tracks.flatMap((track) => {
        const index =
            direction > 0
                ? track.search((i) => track.begin[i] > time)
                : track.search((i) => track.begin[i] >= time) - 1;
        return index >= 0 && index < track.size ? { track, index } : [];
    });
    pieces.sort((a, b) => direction * (a.track.begin[a.index] - b.track.begin[b.index]));
    return pieces.at(0);
}
