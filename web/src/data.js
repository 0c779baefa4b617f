// The data that src/export/report writes into the page.

/**
 * @typedef {object} Report
 * @property {string} version
 * @property {string} title
 * @property {string} arguments what follows the time range in a command, quoted for a shell
 * @property {boolean} fromEpoch times are dates
 * @property {boolean} interrupted
 * @property {boolean} narrowed options selected a part of the trace
 * @property {Table[]} tables those with rows; the analysis "trace" holds the plain facts
 * @property {TimelineData | null} timeline
 */

/**
 * @typedef {object} Table
 * @property {string} analysis
 * @property {string} name
 * @property {string} title
 * @property {number} rowCount how many rows the command gives; `rows` may hold fewer
 * @property {Column[]} columns
 * @property {Cell[][]} rows
 */

/** @typedef {{name: string, unit: string, show: number}} Column */

/** @typedef {number | string | null} Cell An integer past 2^53 is a string of digits. */

/**
 * All times but `origin` are nanoseconds after it.
 * @typedef {object} TimelineData
 * @property {string} origin
 * @property {number} duration
 * @property {number} grain times are rounded down to it; 1 unless the trace lasts months
 * @property {Record<string, number>} resolutions by kind of track; merged pieces are shorter
 * @property {Record<string, number>} hiddenLanes by kind of lane
 * @property {number} depthLimit calls this deep were left out; 0 if none were
 * @property {LaneData[]} lanes of each kind, the busiest first
 * @property {Label[]} labels
 */

/** @typedef {{name: string | null, id?: number | string, thread?: number}} Label */

/** @typedef {Label & {kind: string, host: string | null, tracks: TrackData[]}} LaneData */

/**
 * A piece is a run of numbers, of which `has` names the optional ones: the time since the previous
 * piece began, (d) its duration, (l) the index of its label, and (v) its value. One that stands
 * for several starts with their count, negated. It always has a duration, and after that (d) the
 * sum of theirs, and (d or v) the greatest duration or value.
 * @typedef {{kind: string, level: number, has: string, pieces: number[]}} TrackData
 */

/** The flags of a column's `show`, from <unspool/analysis.h>. */
export const SHOW = { onRequest: 1, ifVaried: 2, bar: 4, indented: 16 };

/** @type {Report} */
export const report = JSON.parse(document.getElementById("data")?.textContent ?? "");

/**
 * @param {string} analysis
 * @param {string} name
 */
export function findTable(analysis, name) {
    return report.tables.find((table) => table.analysis === analysis && table.name === name);
}

/**
 * A table's rows as objects, keyed by the names of its columns; none if there is no such table.
 * @param {string} analysis
 * @param {string} name
 * @returns {Record<string, any>[]}
 */
export function records(analysis, name) {
    const { rows = [], columns = [] } = findTable(analysis, name) ?? {};
    return rows.map((row) => Object.fromEntries(columns.map((column, i) => [column.name, row[i]])));
}
