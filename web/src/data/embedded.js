// A report's source: it answers from the data in the page, and says what that cannot tell.
import { choiceAsSql, chooseRows, csv } from "./held-table.js";
import { piecesOf } from "./pieces.js";
import { WAITING_STATE } from "./protocol.js";
import { NeedsViewer } from "./source.js";

/** @typedef {import("./source.js").Source} Source */
/** @typedef {import("./source.js").TableRequest} TableRequest */
/** @typedef {import("./protocol.js").Label & {ns: number}} Holder */

/** @implements {Source} */
export class Embedded {
    hasTrace = false;
    #report;
    #drawn;
    #download = "";

    /** @param {import("./protocol.js").Report} report */
    constructor(report) {
        const { lanes = [], labels = [] } = report.drawing ?? {};
        this.#drawn = new Map(lanes.map(({ id, rows }) => [id, piecesOf(rows, labels)]));
        this.#report = { ...report, drawing: { ...report.drawing, lanes: [] } };
    }

    facts = async () => this.#report;
    lanes = async () => this.#report.lanes ?? [];

    /** @type {Source["status"]} */
    status = async () => {
        const { origin, duration } = this.#report;
        const rest = { read: 0, total: 0, revision: 0, error: null, jobs: [] };
        return { done: true, origin, duration, reached: duration, ...rest };
    };

    /** @type {Source["draw"]} It gives all that it has, whatever the range. */
    draw = async () => ({ ...this.#report.drawing, coarse: false, lanes: this.#drawn });

    /** @type {Source["interval"]} */
    interval = async ({ lane, track: name, depth, begin = "0", end = "0" }) => {
        const { origin, tracks } = this.#report;
        const [from, to] = [begin, end].map((time) => Number(BigInt(time) - BigInt(origin ?? 0)));
        const track = tracks.find((each) => each.name === name);
        for (const pieces of this.#drawn.get(lane) ?? []) {
            const index =
                pieces.track === name && pieces.depth === depth ? pieces.find(from, to) : -1;
            if (index < 0 || !track) continue;
            const value = pieces.value[index] ?? null;
            const category = track.categories[pieces.category];
            const valueName = category?.valueName ?? track.value?.name;
            const unit = track.value?.unit ?? "none";
            const values = valueName ? [{ name: valueName, unit, value }] : [];
            const waits =
                track.scheduler === "states" && category?.name === WAITING_STATE && value !== null;
            const holders = waits ? this.#holders(lane, Number(value), from, to) : [];
            return { begin, end, cpu: waits ? Number(value) : null, values, holders };
        }
        return null;
    };

    /**
     * Who ran on a CPU in a range, the longest first; null if that was summarised.
     * @param {string} waiter a lane on the same host
     * @param {number} cpu
     * @param {number} begin
     * @param {number} end
     */
    #holders(waiter, cpu, begin, end) {
        const { lanes, tracks } = this.#report;
        const host = lanes.find(({ id }) => id === waiter)?.host;
        const track = tracks.find(({ scheduler }) => scheduler === "runs");
        const lane = lanes.find(
            (each) => each.group === track?.group && each.number === cpu && each.host === host,
        );
        const runs = this.#drawn.get(lane?.id ?? "")?.find((each) => each.track === track?.name);
        if (!runs) return null;
        // Nothing tells who ran before a CPU's first switch.
        const rest =
            begin < runs.begin[0] ? { name: "idle or unknown" } : { name: "idle", number: 0 };
        const idle = { ...rest, ns: end - begin };
        /** @type {Map<unknown, Holder>} */
        const found = new Map([[idle, idle]]);
        const [first, stop] = runs.between(begin, end);
        for (let i = first; i < stop; i++) {
            const ns = Math.min(runs.end[i], end) - Math.max(runs.begin[i], begin);
            if (ns <= 0) continue;
            if (runs.count[i] > 1) return null;
            const label = runs.labelOf(i);
            found.set(label.owner, { ...label, ns: ns + (found.get(label.owner)?.ns ?? 0) });
            idle.ns -= ns;
        }
        return [...found.values()].filter(({ ns }) => ns > 0).sort((a, b) => b.ns - a.ns);
    }

    /** @param {TableRequest} request */
    #held({ analysis, table, tid, is, arg }) {
        if (tid !== undefined) throw new NeedsViewer("A report cannot follow a critical path.");
        if (is?.length) throw new NeedsViewer("A report does not list a row's intervals.");
        const found = this.#report.tables.find((t) => t.analysis === analysis && t.name === table);
        if (!found || arg?.length) throw new NeedsViewer("This report does not hold that table.");
        return found;
    }

    /** @type {Source["table"]} It is always of the whole range. */
    table = async (request) => {
        const table = this.#held(request);
        const { offset = 0, limit = Infinity } = request;
        const rows = chooseRows(table, request);
        const page = rows.slice(offset, offset + limit);
        const counts = { rowCount: rows.length, total: table.rowCount };
        const command = this.#commandFor(table, request);
        return { ...table, ...counts, rows: page, warnings: null, histogram: null, command };
    };

    /**
     * @param {import("./protocol.js").Table} table
     * @param {TableRequest} request
     */
    #commandFor(table, request) {
        const hasSql = table.analysis !== "trace" && this.#report.sqlCommand;
        if (!hasSql || !(request.sort || request.filter)) return table.command;
        const quoted = choiceAsSql(table, request).replaceAll("'", "'\\''");
        return `${this.#report.sqlCommand} '${quoted}' ${this.#report.arguments}`;
    }

    /** @type {Source["tableCsv"]} It holds the chosen rows of all pages. */
    tableCsv = (request) => {
        const table = this.#held(request);
        const text = csv(table.columns, chooseRows(table, request));
        URL.revokeObjectURL(this.#download);
        this.#download = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
        return this.#download;
    };

    events = () => Promise.reject(new NeedsViewer("A report does not hold the events' fields."));
    sql = () => Promise.reject(new NeedsViewer("A report cannot run queries."));
    sqlTables = async () => [];
    sqlCsv = () => "";
}
