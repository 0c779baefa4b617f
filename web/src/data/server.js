// The viewer's source: it asks the server that served the page.
import { piecesOf } from "./pieces.js";
import { ServerGone } from "./source.js";

/** @typedef {Record<string, string | number | boolean | string[] | undefined>} Parameters */

const LANES_A_REQUEST = 20_000;
const [MOST_PARTS, LANES_A_PART] = [4, 4]; // of a drawing; a browser opens six connections
const RETRY_MS = 200;
const STATUS = { forbidden: 403, notFound: 404, busy: 503 };
const given = new URLSearchParams(location.search);
const token = given.get("token") ?? "";
/** Whether the page is of a live trace's excerpt, and not of that trace as it grows. */
const excerpt = given.has("excerpt");

const decoder = new TextDecoder();

class NotFound extends Error {}

/**
 * @param {string} route
 * @param {Parameters} parameters those that are empty are left out
 */
function addressOf(route, parameters) {
    const query = new URLSearchParams({ token });
    /** @type {Parameters} */
    const all = { excerpt, ...parameters };
    for (const [name, values] of Object.entries(all)) {
        for (const value of [values].flat()) {
            if (value === undefined || value === false || value === "") continue;
            query.append(name, value === true ? "1" : String(value));
        }
    }
    return `${route}?${query}`;
}

/**
 * @param {string} route
 * @param {Parameters} parameters
 * @param {import("./source.js").Ticket} ticket
 */
async function bytesOf(route, parameters, { signal, job } = {}) {
    for (;;) {
        let response, bytes;
        try {
            const address = addressOf(route, { ...parameters, job });
            response = await fetch(address, { signal, cache: "no-store" });
            bytes = await response.arrayBuffer();
        } catch {
            signal?.throwIfAborted();
            throw new ServerGone("The server does not answer.");
        }
        if (response.ok) return bytes;
        if (response.status === STATUS.forbidden)
            throw new ServerGone("The server does not know this page's token.");
        if (response.status !== STATUS.busy) {
            const text = decoder.decode(bytes);
            const message = text.startsWith("{")
                ? JSON.parse(text).error
                : `The server refused the request: ${response.statusText}.`;
            throw response.status === STATUS.notFound ? new NotFound(message) : new Error(message);
        }
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
}

/**
 * @param {string} route
 * @param {Parameters} parameters
 * @param {import("./source.js").Ticket} [ticket]
 * @returns {Promise<any>}
 */
const ask = async (route, parameters = {}, ticket) =>
    JSON.parse(decoder.decode(await bytesOf(route, parameters, ticket)));

async function allLanes() {
    /** @type {Map<string, import("./protocol.js").Lane>} The order may change between pages. */
    const found = new Map();
    for (let offset = 0, total = 1; offset < total; offset += LANES_A_REQUEST) {
        const answer = await ask("lanes", { offset, limit: LANES_A_REQUEST });
        for (const lane of answer.lanes) found.set(lane.id, lane);
        total = answer.total;
    }
    return [...found.values()];
}

/** @type {import("./source.js").Source["draw"]} */
async function drawPart(request, ticket) {
    const bytes = await bytesOf("draw", { ...request, packed: true }, ticket);
    const textStart = new DataView(bytes).getUint32(0, true);
    const words = new Int32Array(bytes, 0, textStart / Int32Array.BYTES_PER_ELEMENT);
    /** @type {import("./protocol.js").Drawing} */
    const { lanes, labels, ...rest } = JSON.parse(decoder.decode(new Uint8Array(bytes, textStart)));
    const drawn = new Map(lanes.map(({ id, rows }) => [id, piecesOf(rows, labels, words)]));
    return { ...rest, lanes: drawn };
}

/**
 * The server works on the parts at once, while the page reads those that have come. To refine, it
 * reads the trace, which is as much work for a part as for all.
 * @type {import("./source.js").Source["draw"]}
 */
async function draw(request, ticket) {
    const count = Math.min(Math.floor(request.lane.length / LANES_A_PART), MOST_PARTS);
    if (request.refine || count < 2) return drawPart(request, ticket);
    const parts = await Promise.all(
        Array.from({ length: count }, (_, part) => {
            const lane = request.lane.filter((_id, i) => i % count === part);
            return drawPart({ ...request, lane }, ticket);
        }),
    );
    /** @type {Record<string, number>} */
    const resolutions = {};
    for (const [track, ns] of parts.flatMap((part) => Object.entries(part.resolutions ?? {})))
        resolutions[track] = Math.max(resolutions[track] ?? 0, ns);
    return {
        coarse: parts.some(({ coarse }) => coarse),
        depthLimit: Math.max(...parts.map(({ depthLimit }) => depthLimit)),
        resolutions,
        lanes: new Map(parts.flatMap(({ lanes }) => [...lanes])),
    };
}

/** Has the server open what has come of a live trace so far. */
export const takeExcerpt = () => ask("excerpt", { excerpt: false });

/**
 * The address of this place in the live trace, or in its excerpt.
 * @param {boolean} inExcerpt
 */
export const pageAddress = (inExcerpt) => addressOf("", { excerpt: inExcerpt }) + location.hash;

/** @type {import("./source.js").Source} */
export const server = {
    hasTrace: true,
    facts: () => ask("facts"),
    status: () => ask("status"),
    lanes: allLanes,
    draw,
    interval: (request, ticket) =>
        ask("interval", request, ticket).catch((error) => {
            if (error instanceof NotFound) return null;
            throw error;
        }),
    table: (request, ticket) => ask("table", request, ticket),
    events: (request, ticket) => ask("events", request, ticket),
    sql: (request, ticket) => ask("sql", request, ticket),
    sqlTables: () => ask("sqlTables"),
    tableCsv: (request) =>
        addressOf("table.csv", {
            ...request,
            offset: undefined,
            limit: undefined,
            histogram: undefined,
        }),
    sqlCsv: (request) => addressOf("sql.csv", request),
};
