// The critical path of a thread: asked of the analysis that explains threads, and kept as a lane.
import { Pieces } from "../data/pieces.js";
import { recordsOf } from "../data/protocol.js";
import { boundsOf, facts, findTrack, lanes, offsetOf, source } from "../data/trace.js";
import * as format from "../format.js";
import { layOut } from "./rows.js";

/** @typedef {import("../data/protocol.js").Lane} Lane */
/** @typedef {import("../data/protocol.js").Track} Track */
/** @typedef {import("../data/protocol.js").Label} Label */
/** @typedef {import("../address.js").Range & {lane?: string, label: Label, state: string}} Step */

/**
 * @typedef {object} Path
 * @property {Step[]} steps in time order
 * @property {number} left how many short steps are not among them
 * @property {import("./outline.js").LaneItem} item
 * @property {Pieces[]} pieces
 */

export const PATH_LANE = "critical path";
const MOST_STEPS = 2000;

export const explainer = () => facts.analyses.find(({ explainsThread }) => explainsThread);

/**
 * The thread whose time a pick is: that of its lane, or on a CPU that of its label.
 * @param {Lane | undefined} lane
 */
export const canExplain = (lane) => lane?.kind === "thread" && !facts.live && !!explainer();

/**
 * @param {Lane} lane
 * @param {import("../address.js").Range} range
 */
export const pathQuestion = (lane, range) => ({
    analysis: explainer()?.name ?? "",
    tid: lane.number ?? undefined,
    ...boundsOf(range),
});

/**
 * @param {string} name
 * @param {Partial<Track>} rest
 * @returns {Track}
 */
const pathTrack = (name, rest) => ({
    name,
    title: PATH_LANE,
    noun: "step",
    analysis: null,
    group: PATH_LANE,
    shape: "nested",
    colour: "thread",
    categories: [],
    value: null,
    scheduler: null,
    ...rest,
});

/**
 * @param {Track} track
 * @param {number} category
 * @param {Step[]} steps
 * @param {(step: Step) => Label} labelOf
 */
function piecesOf(track, category, steps, labelOf) {
    const pieces = steps.flatMap(({ begin, end }, i) => [
        begin - (steps[i - 1]?.begin ?? 0),
        end - begin,
        i,
    ]);
    const data = { track: track.name, depth: 0, category, has: "dl", pieces };
    return new Pieces(data, steps.map(labelOf));
}

/**
 * Joins the neighbouring steps of one thread.
 * @param {Step[]} steps
 */
function byThread(steps) {
    /** @type {Step[]} */
    const joined = [];
    for (const step of steps) {
        const last = joined.at(-1);
        if (last?.end === step.begin && last.label.number === step.label.number)
            last.end = step.end;
        else joined.push({ ...step });
    }
    return joined;
}

/**
 * A lane with the path's threads above their states.
 * @param {Lane} explained
 * @param {Step[]} steps
 */
function asLane(explained, steps) {
    const declared = facts.tracks.flatMap((track) => track.categories);
    const categories = [...new Set(steps.map(({ state }) => state))].map(
        (name) =>
            declared.find((category) => category.name === name) ?? {
                name,
                title: name,
                colour: name,
                valueName: null,
            },
    );
    const threads = pathTrack("path threads", {});
    const states = pathTrack("path states", { categories });
    const pieces = [
        piecesOf(threads, 0, byThread(steps), ({ label }) => label),
        ...categories.map(({ name }, i) => {
            const inState = steps.filter(({ state }) => state === name);
            return piecesOf(states, i, inState, () => ({ name: null }));
        }),
    ];
    const name = `Path of ${format.label(explained)}`;
    const rows = [threads, states].map((track) => ({ track: track.name, depths: 1 }));
    /** @type {Lane} */
    const lane = { ...explained, id: PATH_LANE, group: PATH_LANE, kind: "trace", name, rows };
    const layout = layOut(lane, false, [threads, states]);
    /** @type {Path["item"]} */
    const item = { kind: "lane", key: lane.id, lane, indented: false, folded: false, ...layout };
    return { item, pieces };
}

/**
 * @param {Lane} lane
 * @param {import("../address.js").Range} range
 * @param {import("../data/source.js").Ticket} ticket
 * @returns {Promise<Path>}
 */
export async function findPath(lane, range, ticket) {
    const question = { table: "intervals", sort: "-duration_ns", limit: MOST_STEPS };
    const table = await source.table({ ...pathQuestion(lane, range), ...question }, ticket);
    const hasStates = (/** @type {Lane} */ { rows }) =>
        rows.some(({ track }) => findTrack(track)?.scheduler === "states");
    /** @type {Map<string, string>} */
    const threads = new Map();
    for (const each of lanes.filter(hasStates).reverse()) {
        threads.set(`${each.host} ${each.number}`, each.id);
        threads.set(`${each.host} ${each.number} ${each.name}`, each.id);
    }
    const steps = recordsOf(table).map(({ begin, duration_ns: ns, tid, comm, state, host }) => {
        const thread = `${host ?? lane.host} ${tid}`;
        return {
            begin: offsetOf(begin),
            end: offsetOf(begin) + Number(ns),
            lane: threads.get(`${thread} ${comm}`) ?? threads.get(thread),
            label: { name: comm, number: tid ?? undefined },
            state,
        };
    });
    steps.sort((a, b) => a.begin - b.begin);
    return { steps, left: table.rowCount - steps.length, ...asLane(lane, steps) };
}
