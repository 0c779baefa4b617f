// The trace that the page shows: its source, and what is known of it so far.
import * as format from "../format.js";
import { Embedded } from "./embedded.js";
import { recordsOf, warningsOf } from "./protocol.js";
import { server } from "./server.js";

/** @typedef {import("../address.js").Range} Range */
/** @typedef {"facts" | "lanes" | "status" | "contact"} News */

const BUSY_POLL_MS = 250;
const READING_POLL_MS = 1200;
const IDLE_POLL_MS = 2000;

const report = JSON.parse(document.getElementById("data")?.textContent ?? "null");
/** @type {import("./source.js").Source} */
export const source = report ? new Embedded(report) : server;

/** @type {import("./protocol.js").Facts} */
export let facts;
/** @type {import("./protocol.js").Status} */
export let status;
/** @type {import("./protocol.js").Lane[]} By group; CPUs by number, others the busiest first. */
export let lanes = [];
/** Why the server cannot be reached; empty if it can. */
export let lostContact = "";

/** @type {Map<string, import("./protocol.js").Lane>} */
let lanesById = new Map();
let severalHosts = false;
let awaited = 0;
const news = new EventTarget();

/**
 * @param {News} kind
 * @param {() => void} listener
 */
export const onNews = (kind, listener) => news.addEventListener(kind, listener);

/** @param {News} kind */
const tell = (kind) => news.dispatchEvent(new Event(kind));

async function refresh() {
    const latest = await source.status();
    // Another tab has taken a newer excerpt.
    if (status && latest.copy?.excerpt !== status.copy?.excerpt) location.reload();
    const finished = latest.done !== status?.done;
    const grown = finished || latest.revision !== status?.revision;
    const answers = grown ? await Promise.all([source.facts(), source.lanes()]) : null;
    status = latest;
    if (answers) {
        [facts, lanes] = answers;
        lanesById = new Map(lanes.map((lane) => [lane.id, lane]));
        severalHosts = new Set(lanes.flatMap((lane) => lane.host ?? [])).size > 1;
        tell("lanes");
    }
    if (finished) tell("facts");
    tell("status");
}

/** Drawing takes processor time from the first pass, so after the first pictures it is rarer. */
function pollPeriod() {
    if (awaited) return 0;
    if (status.done || lostContact) return IDLE_POLL_MS;
    return facts.live ? 0 : Math.min(performance.now() / 4, READING_POLL_MS);
}

async function poll() {
    for (let last = 0; ;) {
        await new Promise((resolve) => setTimeout(resolve, BUSY_POLL_MS));
        if (document.hidden || performance.now() - last < pollPeriod()) continue;
        last = performance.now();
        const problem = await refresh().then(
            () => "",
            (error) => String(error.message),
        );
        if (problem !== lostContact) {
            lostContact = problem;
            tell("contact");
        }
        // Very many lanes take long to list, so the page rests as long as it has worked.
        await new Promise((resolve) => setTimeout(resolve, performance.now() - last));
    }
}

/** Gets the first facts, and then keeps them up to date. */
export async function openTrace() {
    await refresh();
    if (source.hasTrace) poll();
}

/**
 * Keeps `status` fresh while a request runs.
 * @template T
 * @param {Promise<T>} request
 */
export function following(request) {
    awaited++;
    return request.finally(() => awaited--);
}

/** @param {string} id */
export const findLane = (id) => lanesById.get(id);

/** @param {string} name */
export const findTrack = (name) => facts.tracks.find((track) => track.name === name);

/**
 * @param {string} analysis
 * @param {string} name
 */
export const findTable = (analysis, name) =>
    facts.tables.find((table) => table.analysis === analysis && table.name === name);

/**
 * The rows that the first pass gave; none if there is no such table.
 * @param {string} analysis
 * @param {string} name
 */
export const records = (analysis, name) => recordsOf(findTable(analysis, name));

/** @param {import("./protocol.js").TableAnswer} table */
export const warningsAbout = ({ warnings, analysis }) =>
    warnings ?? warningsOf(facts.tables, analysis);

/** @param {import("./protocol.js").Lane} lane */
export function titleOf({ kind, group, name, number, host }) {
    if (kind === "trace") return name ?? (group === "trace" ? "All events" : "Whole trace");
    // CoreSight's streams go by their trace IDs.
    if (kind === "stream" && /^\d+$/.test(name ?? "")) return `Source ${name}`;
    const title = kind === "cpu" ? `CPU ${number}` : format.label({ name, number });
    return severalHosts && host ? `${title} on ${host}` : title;
}

/** @param {number | string} time on the trace's clock */
export const offsetOf = (time) => Number(BigInt(time) - BigInt(facts.origin ?? 0));

/** @param {number} offset */
export const clockTime = (offset) => BigInt(facts.origin ?? 0) + BigInt(Math.round(offset));

/**
 * A time as the page shows it everywhere: from the origin, and in one unit.
 * @param {number | bigint} offset
 */
export const timeText = (offset) => format.offset(offset, facts.duration);

/**
 * The same for a time on the trace's clock.
 * @param {number | string} time
 */
export const clockTimeText = (time) => timeText(BigInt(time) - BigInt(facts.origin ?? 0));

/**
 * A cell's value, and a time as the page shows it.
 * @param {import("./protocol.js").Cell} value
 * @param {string} unit
 */
export const cellText = (value, unit) =>
    unit === "time" && value !== null ? clockTimeText(value) : format.cell(value, unit);

/** Says how the times of the timeline fall short; empty if they are exact. */
export const timeDoubt = () =>
    [
        facts.roughTime && `Times are ${facts.roughTime}.`,
        facts.grain > 1 &&
            `So long a timeline has its times rounded down to a multiple of ${facts.grain} ns.`,
    ]
        .filter(Boolean)
        .join(" ");

/**
 * @param {Range | null} range
 * @returns {import("./source.js").Bounds}
 */
export function boundsOf(range) {
    if (!range) return {};
    const end = clockTime(Math.ceil(range.end)) + BigInt(facts.grain - 1);
    return { begin: String(clockTime(Math.floor(range.begin))), end: String(end) };
}

/**
 * The options that select a time range, each after a space.
 * @param {Range | null} range
 */
export function rangeOptions(range) {
    return Object.entries(boundsOf(range))
        .map(([name, time]) => ` --${name} ${format.seconds(BigInt(time))}`)
        .join("");
}
