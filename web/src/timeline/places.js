// Leads from a finding or a table's row to its place on the timeline.
import { jump, state } from "../address.js";
import { facts, findLane, lanes, offsetOf } from "../data/trace.js";
import { focusKey } from "../ui/dom.js";
import { isMerged, probe, rangeOf, withBounds } from "./find.js";
import { processKey } from "./outline.js";
import { view } from "./view.js";

/** @typedef {import("../data/protocol.js").Lane} Lane */
/** @typedef {Record<string, any>} Row A table's, by the names of its columns. */

export const SURFACE_KEY = "lanes";
const ROOM = 3; // times a thing's length is shown around it
const MOST_CANDIDATES = 16;

/**
 * Whether a row is about a lane's owner.
 * @param {Row} row
 * @param {Lane} lane
 */
function isAbout(row, { kind, number, name, host }) {
    if (row.host && host && row.host !== host) return false;
    if (kind === "thread") return row.tid === number;
    if (kind === "process") return row.pid === number;
    if (kind === "cpu") return row.cpu === number;
    // CoreSight's streams go by their trace IDs.
    if (kind === "stream" && typeof row.source === "number") return String(row.source) === name;
    return kind !== "trace" && Object.values(row).includes(name);
}

/**
 * The lanes that a row may be about: in its own analysis's tracks, or else its thread's or CPU's.
 * @param {string} analysis
 * @param {Row} row
 * @returns {{lane: Lane, track: import("../data/protocol.js").Track | null}[]}
 */
function lanesOf(analysis, row) {
    const own = facts.tracks.filter((track) => track.analysis === analysis);
    const about = lanes.filter((lane) => isAbout(row, lane));
    const drawn = about.flatMap((lane) =>
        own
            .filter(({ name }) => lane.rows.some((each) => each.track === name))
            .map((track) => ({ lane, track })),
    );
    const lane = about.find(({ kind }) => kind === "thread") ?? about[0];
    return drawn.length || !lane ? drawn : [{ lane, track: null }];
}

/**
 * Makes a jump that shows a lane, and gives the keyboard to the timeline.
 * @param {string | undefined} id
 * @param {Partial<import("../address.js").State>} changes
 */
export function goToLane(id, changes = {}) {
    const lane = findLane(id ?? "");
    const hiding = lane ? [lane.group, processKey(lane), lane.id] : [];
    const fold = state.fold.filter((key) => !hiding.includes(key));
    jump({ lane: lane?.id ?? "", fold, ...changes });
    focusKey(SURFACE_KEY);
    document.activeElement?.dispatchEvent(new Event("arrive"));
}

/**
 * An ID may have been used twice, and a row may name two lanes. So the time decides too.
 * @param {ReturnType<typeof lanesOf>} candidates
 * @param {import("../address.js").Range} range
 * @param {number} depth
 */
async function holderOf(candidates, range, depth) {
    let touching;
    for (const candidate of candidates.length > 1 ? candidates.slice(0, MOST_CANDIDATES) : []) {
        const { lane, track } = candidate;
        const place = track && { lane: lane.id, track, depth };
        const near = place ? await probe(place, range, {}, false).catch(() => []) : [];
        if (withBounds(near, range)) return candidate;
        const spans = near.map((pieces) => pieces.between(range.begin, range.end));
        if (spans.some(([first, stop]) => first < stop)) touching ??= candidate;
    }
    return touching ?? candidates.at(0);
}

/**
 * A table of the selected range may have cut an interval at that range's ends.
 * @param {import("./find.js").RowPlace} place
 * @param {import("../address.js").Range} range
 */
async function uncut(place, range) {
    const { begin, end } = state.range ?? { begin: -Infinity, end: Infinity };
    const [cutAtBegin, cutAtEnd] = [range.begin <= Math.ceil(begin), range.end >= Math.floor(end)];
    if (!cutAtBegin && !cutAtEnd) return range;
    const edge = cutAtBegin ? range.begin : range.end;
    const near = await probe(place, { begin: edge, end: edge + 1 }).catch(() => []);
    if (withBounds(near, range)) return range;
    for (const pieces of near) {
        const [first, stop] = pieces.between(edge, edge + 1);
        for (let index = first; index < stop; index++) {
            const whole = rangeOf({ pieces, index });
            const beginFits = cutAtBegin ? whole.begin <= range.begin : whole.begin === range.begin;
            const endFits = cutAtEnd ? whole.end >= range.end : whole.end === range.end;
            if (beginFits && endFits && !isMerged({ pieces, index })) return whole;
        }
    }
    return range;
}

/** @param {Row} row */
export const hasPlace = (row) =>
    facts.origin !== null &&
    ((row.begin ?? null) !== null ||
        ((row.tid ?? row.cpu ?? null) !== null && lanes.some((lane) => isAbout(row, lane))));

/**
 * @param {string} analysis
 * @param {Row} row with `begin` it is an interval, and otherwise all that its lane has
 * @param {string} highlight
 */
export async function goToRow(analysis, row, highlight = "") {
    const found = lanesOf(analysis, row);
    found.sort((a, b) => +(b.lane.name === row.comm) - +(a.lane.name === row.comm));
    const cleared = { pick: null, mark: null, highlight };
    if ((row.begin ?? null) === null) return goToLane(found[0]?.lane.id, cleared);

    const begin = offsetOf(row.begin);
    const told = { begin, end: begin + Number(row.duration_ns ?? row.wait_ns ?? 0) };
    const depth = Number(row.depth ?? 0);
    const { lane, track } = (await holderOf(found, told, depth)) ?? { lane: null, track: null };
    const range = lane && track ? await uncut({ lane: lane.id, track, depth }, told) : told;
    const shown = range.end > range.begin ? range : { begin, end: begin + view.duration / 1000 };
    const changes = { ...cleared, view: view.around(shown, ROOM) };
    if (lane && track && track.shape !== "counter")
        goToLane(lane.id, {
            ...changes,
            pick: { ...range, lane: lane.id, track: track.name, depth },
        });
    else if (range.end > begin) goToLane(lane?.id, { ...changes, range, offset: null });
    else goToLane(lane?.id, { ...changes, mark: begin });
}
