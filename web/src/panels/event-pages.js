// Reads the events a page at a time, forwards and backwards, and loses none that share a time.
import { source } from "../data/trace.js";

/** @typedef {import("../data/source.js").Ticket} Ticket */

/**
 * Where a page starts: at the time `begin`, after `skip` of its events.
 * With no clock, only `skip` counts.
 * @typedef {{begin?: string, skip: number}} Position
 */

/** @typedef {import("../data/source.js").Events & {position: Position}} Page */

/** @typedef {{where: string, begin?: string, end?: string}} Limits */

export const PAGE_EVENTS = 100;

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
 * The page that ends where another starts; null if there is nothing before it.
 * @param {Limits} limits
 * @param {Position} position
 * @param {Ticket} ticket
 * @returns {Promise<Page | null>}
 */
export async function pageBefore(limits, { begin, skip }, ticket) {
    if (skip) {
        const position = { begin, skip: Math.max(skip - PAGE_EVENTS, 0) };
        const request = { ...limits, ...position, limit: skip - position.skip };
        return { ...(await source.events(request, ticket)), position };
    }
    if (begin === undefined || begin === limits.begin) return null;
    const bounds = { ...limits, end: String(BigInt(begin) - 1n) };
    const answer = await source.events({ ...bounds, limit: PAGE_EVENTS, back: true }, ticket);
    const first = answer.events[0]?.time ?? null;
    if (first === null) return null;
    // The page may begin among events of one time. It then starts after them, or with them all.
    const events = answer.more ? answer.events.filter(({ time }) => time !== first) : answer.events;
    const position = { begin: events[0]?.time ?? first, skip: 0 };
    if (!events.length) return pageAt(limits, position, ticket);
    return { ...answer, events, more: true, position };
}
