// A call tree from the rows of its table, from the callers down or from the callees up.
import { recordsOf } from "../data/protocol.js";
import * as format from "../format.js";

/**
 * @typedef {object} Call
 * @property {string} name
 * @property {number} value
 * @property {Call[]} children
 * @property {Call} [caller] in the tree from the top
 * @property {Record<string, any>} [row] likewise
 */

/** @typedef {{total: string, self: string, write: (value: number) => string}} Weight */

const FINEST_SHARE = 1 / 20_000; // of the whole, for a frame from the bottom up

/** @type {Weight[]} A tree is weighed by the first of these that it has. */
const WEIGHTS = [
    { total: "total_ns", self: "self_ns", write: format.duration },
    ...["instruction", "sample"].map((noun) => ({
        total: `${noun}s`,
        self: `self_${noun}s`,
        write: (/** @type {number} */ value) => format.counted(value, noun),
    })),
];

/** @param {import("../data/protocol.js").Table} table */
export function topDown(table) {
    const rows = recordsOf(table);
    const weight = WEIGHTS.find(({ total }) => rows.some((row) => row[total])) ?? WEIGHTS[0];
    /** @type {Call} */
    const root = { name: "all", value: 0, children: [] };
    const path = [root];
    const calls = rows.map((row) => {
        const caller = path[row.depth];
        const value = Number(row[weight.total]);
        /** @type {Call} */
        const call = { name: row.function, value, children: [], caller, row };
        caller.children.push(call);
        path[row.depth + 1] = call;
        if (!row.depth) root.value += call.value;
        return call;
    });
    return { root, calls, weight };
}

/** @typedef {ReturnType<typeof topDown>} Tree */

/**
 * Each function by what it spent in itself, above those who called it.
 * @param {Tree} tree
 * @returns {Call}
 */
export function bottomUp({ root, calls, weight }) {
    /** @typedef {{call: Call, value: number}} Share */
    /**
     * @param {Share[]} shares
     * @returns {Call[]}
     */
    function gather(shares) {
        /** @type {Map<string, Share[]>} */
        const byName = new Map();
        for (const share of shares)
            if (!byName.get(share.call.name)?.push(share)) byName.set(share.call.name, [share]);
        const frames = [...byName].map(([name, named]) => {
            const sum = named.reduce((total, { value }) => total + value, 0);
            const callers = named.flatMap(({ call: { caller }, value }) =>
                caller?.row ? { call: caller, value } : [],
            );
            const children = sum > root.value * FINEST_SHARE ? gather(callers) : [];
            return { name, value: sum, children };
        });
        return frames.sort((a, b) => b.value - a.value);
    }
    const own = calls.map((call) => ({ call, value: Number(call.row?.[weight.self]) }));
    const children = gather(own.filter(({ value }) => value > 0));
    return {
        name: root.name,
        value: children.reduce((sum, { value }) => sum + value, 0),
        children,
    };
}

/**
 * What the functions whose names hold a text add up to. A call inside another counts once.
 * @param {Tree} tree
 * @param {string} text in lower case
 */
export function sumOfMatches({ calls, weight }, text) {
    const matches = (/** @type {Call} */ call) => call.name.toLowerCase().includes(text);
    /** @type {(call: Call) => boolean} */
    const isInside = ({ caller }) => !!caller?.row && (matches(caller) || isInside(caller));
    const found = calls.filter(matches);
    return {
        functions: new Set(found.map(({ name }) => name)).size,
        total: found.reduce((sum, call) => sum + (isInside(call) ? 0 : call.value), 0),
        self: found.reduce((sum, { row }) => sum + Number(row?.[weight.self]), 0),
    };
}
