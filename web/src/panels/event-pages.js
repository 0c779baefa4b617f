// Reads the events a page at a time, forwards and backwards, and loses none that share a time.
import { source } from "../data/trace.js";

/** @typedef {import("../data/source.js").Ticket} Ticket */

/**
 * Where a page starts: at the time `begin`, after `skip` of its events.
 * With no clock, only `skip` counts.
 * @typedef {{begin?: string, skip: number}} Position
 */

/** @typedef {import("../data/source.js").Events & {position: Position}} Page */

/** @typedef {import("../data/source.js").Bounds} Bounds */
/** @typedef {Bounds & import("../data/source.js").EventFilter} Limits */

const PAGE_EVENTS = 100;
const MOST_EVENTS = 2000; // in one answer

/**
 * @param {Limits} limits
 * @param {Position} position
 * @param {Ticket} ticket
 * @returns {Promise<Page>}
 */
export async function pageAt(limits, position, ticket) {
    const answer = await source.events({ ...limits, ...position, limit: PAGE_EVENTS }, ticket);
    return { ...answer, position };
}

/**
 * @param {Page} page
 * @returns {Position}
 */
export function after({ events, position }) {
    const last = events.at(-1)?.time ?? null;
    const tied = events.filter(({ time }) => time === last).length;
    if (last === null || last === position.begin)
        return { ...position, skip: position.skip + events.length };
    return { begin: last, skip: tied };
}

/**
 * How many events have one time.
 * @param {Limits} limits
 * @param {string} time
 * @param {Ticket} ticket
 */
async function countAt(limits, time, ticket) {
    for (let skip = 0; ; skip += MOST_EVENTS) {
        const request = { ...limits, begin: time, end: time, skip, limit: MOST_EVENTS };
        const { events, more } = await source.events(request, ticket);
        if (!more) return skip + events.length;
    }
}

/**
 * The page that ends where another starts; null if there is nothing before it.
 * @param {Limits} limits
 * @param {Position} position
 * @param {Ticket} ticket
 * @returns {Promise<Page | null>}
 */
export async function pageBefore(limits, { begin, skip }, ticket) {
    if (skip >= PAGE_EVENTS) return pageAt(limits, { begin, skip: skip - PAGE_EVENTS }, ticket);
    if (skip) {
        const position = { begin, skip: 0 };
        const tail = await source.events({ ...limits, begin, limit: skip }, ticket);
        const head = await pageBefore(limits, position, ticket);
        const events = [...(head?.events ?? []), ...tail.events];
        return { ...tail, events, position: head?.position ?? position };
    }
    if (begin === undefined || begin === limits.begin) return null;
    const bounds = { ...limits, end: String(BigInt(begin) - 1n) };
    const answer = await source.events({ ...bounds, limit: PAGE_EVENTS, back: true }, ticket);
    const { events } = answer;
    const first = events[0]?.time ?? null;
    if (first === null) return null;
    // The page may begin in the midst of the events of one time.
    const tied = events.filter(({ time }) => time === first).length;
    const skipped = answer.more ? (await countAt(limits, first, ticket)) - tied : 0;
    return { ...answer, more: true, position: { begin: first, skip: skipped } };
}
