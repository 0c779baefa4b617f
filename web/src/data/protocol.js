// The data that the library gives the page: all at once in a report, and on request in the viewer.
// A time that is a string counts nanoseconds on the trace's clock. One that is a number counts
// them from `origin`.

/**
 * @typedef {object} Facts
 * @property {string} version
 * @property {string} title
 * @property {string} arguments what follows the time range in a command, quoted for a shell
 * @property {string} command the one that made this page
 * @property {string} reportCommand
 * @property {string} viewCommand
 * @property {string} sqlCommand a statement and the arguments are to follow; empty if SQL cannot
 * @property {string | null} roughTime says that times are not exact, and what they are
 * @property {boolean} fromEpoch times are dates
 * @property {boolean} interrupted
 * @property {boolean} narrowed options selected a part of the trace
 * @property {boolean} live it can be read only once
 * @property {string | null} origin null if nothing has a time
 * @property {number} duration
 * @property {number} grain times are rounded down to it; 1 unless the trace lasts months
 * @property {Track[]} tracks in drawing order
 * @property {Group[]} groups in drawing order
 * @property {Analysis[]} analyses
 * @property {Table[]} tables those with rows; the analysis "trace" holds the plain facts
 */

/** @typedef {Facts & {lanes: Lane[], drawing: Drawing}} Report */

/**
 * How far the server's first pass has come.
 * @typedef {object} Status
 * @property {boolean} done
 * @property {"timeline" | "tables" | "done"} [stage] each has a pass of its own
 * @property {number} read bytes, in this stage
 * @property {number} total bytes; 0 if unknown
 * @property {number} revision grows when there is more to draw
 * @property {string | null} origin
 * @property {number} duration
 * @property {number} reached
 * @property {string | null} error
 * @property {{job: string, read: number, total: number}[]} jobs
 * @property {Copy | null} [copy]
 */

/**
 * What the server keeps of a live trace.
 * @typedef {object} Copy
 * @property {number} excerpt which of them gave this answer; 0 if the live trace did
 * @property {boolean} isFinal a newer excerpt would hold no more
 * @property {boolean} hasEvents
 * @property {boolean} hasEnded the live trace has
 * @property {boolean} isFlawed that had damage, or broke off
 * @property {boolean} isFull
 * @property {number} limit in bytes
 * @property {string | null} error why nothing more is kept
 */

/**
 * @typedef {object} Track
 * @property {string} name
 * @property {string} title
 * @property {string} noun
 * @property {string | null} analysis
 * @property {string} group
 * @property {"nested" | "states" | "overlapping" | "counter" | "arrows" | "marks"} shape
 * @property {"label" | "thread" | "result" | "plain"} colour
 * @property {Category[]} categories if it has any, they give the colours
 * @property {Column | null} value
 * @property {"runs" | "states" | null} scheduler
 */

/** @typedef {{name: string, title: string, colour: string, valueName: string | null}} Category */

/** @typedef {{name: string, heading: string, lanes: number, hidden: number}} Group */

/**
 * @typedef {object} Lane
 * @property {string} id
 * @property {string} group
 * @property {string} owner the same in every group
 * @property {"trace" | "cpu" | "thread" | "process" | "place" | "stream"} kind
 * @property {string | null} name
 * @property {number | string | null} number
 * @property {number | string | null} pid
 * @property {string | null} process
 * @property {string | null} host
 * @property {{track: string, depths: number}[]} rows
 */

/**
 * @typedef {object} Drawing
 * @property {boolean} coarse reading the trace again would show more
 * @property {Record<string, number>} resolutions by track; merged pieces are shorter
 * @property {number} depthLimit intervals this deep were left out; 0 if none were
 * @property {{id: string, rows: RowData[]}[]} lanes
 * @property {Label[]} labels
 */

/** @typedef {{name: string | null, number?: number | string | null, owner?: string}} Label */

/**
 * A piece is a run of numbers, of which `has` names the optional ones: the time since the previous
 * piece began, (d) its duration, (l) the index of its label, (v) its value, and (t) the label of an
 * arrow's target. One that stands for several starts with "*" and their count. It always has a
 * duration, and after that (d) the sum of theirs, and (d or v) the greatest duration or value.
 *
 * The server packs these as little-endian 32-bit words. The second lowest word stands for "*", and
 * the lowest for the next of `pieces`, which then has only what does not fit in one.
 * @typedef {object} RowData
 * @property {string} track
 * @property {number} depth
 * @property {number} category
 * @property {string} has
 * @property {Cell[]} pieces
 * @property {number} [firstWord]
 * @property {number} [wordCount]
 */

/**
 * @typedef {object} Interval
 * @property {string} begin
 * @property {string} end
 * @property {number | null} cpu
 * @property {{name: string, unit: string, value: Cell}[]} values
 * @property {(Label & {ns: number})[] | null} holders who ran on the CPU that it waited for; null
 *     if a summary has lost that
 */

/**
 * @typedef {object} Analysis
 * @property {string} name
 * @property {string} summary
 * @property {Parameter[]} parameters
 * @property {boolean} ran it had its required parameters
 * @property {boolean} explainsThread it gives a thread's critical path
 * @property {TableInfo[]} tables
 */

/** @typedef {{name: string, kind: string, value: string, help: string}} Parameter */

/**
 * @typedef {object} TableInfo
 * @property {string} name
 * @property {string} title
 * @property {Column[]} columns
 * @property {boolean} tree
 * @property {boolean} [streamed] it grows with the trace
 * @property {boolean} [worstCases] it holds only the worst of the intervals
 * @property {string | null} [parameter] without which it has no rows
 */

/**
 * @typedef {object} Rows
 * @property {string} analysis
 * @property {number} rowCount how many rows the command gives; `rows` may hold fewer
 * @property {Cell[][]} rows
 * @property {string | null} order the column by which it was cut, after "-" if descending
 * @property {string} command
 */

/** @typedef {TableInfo & Rows} Table */

/** @typedef {{from: number, to: number, count: number}} Bin */

/**
 * Its `warnings` are null if it comes from the first pass, whose notices have them.
 * @typedef {Table & {total: number, warnings: ?string[], histogram: ?Bin[]}} TableAnswer
 */

/**
 * @typedef {object} Column
 * @property {string} name
 * @property {string} unit
 * @property {number} show
 * @property {boolean} isFloat
 * @property {boolean} isUnsigned
 * @property {boolean} searched the table's filter looks at it
 */

/** @typedef {number | string | null} Cell An integer past 2^53 is a string of digits. */

/**
 * @typedef {object} TraceEvent
 * @property {string | null} time
 * @property {string} name
 * @property {string} stream
 * @property {number | null} cpu
 * @property {string} text
 */

/** The flags of a column's `show`, from <unspool/analysis.h>. */
export const SHOW = { onRequest: 1, ifVaried: 2, bar: 4, indented: 16 };

/** The tracks that belong to no analysis: all events, and where some were lost. */
export const RATE_TRACK = "rate";
export const GAP_TRACK = "gaps";

/** Of a scheduler's states: what a sleep calls its value, and the one that waits for a CPU. */
export const WAKER_VALUE = "waker_tid";
export const WAITING_STATE = "runnable";

/**
 * A table's rows as objects, keyed by the names of its columns.
 * @param {{columns: Column[], rows: Cell[][]} | undefined} table
 * @returns {Record<string, any>[]}
 */
export function recordsOf(table) {
    const { rows = [], columns = [] } = table ?? {};
    return rows.map((row) => Object.fromEntries(columns.map((column, i) => [column.name, row[i]])));
}

/**
 * The warnings that an analysis's command gives, without its name. The one of overwritten events
 * holds for them all.
 * @param {Table[]} tables
 * @param {string} analysis
 * @returns {string[]}
 */
export function warningsOf(tables, analysis) {
    const notices = tables.find((table) => table.analysis === "trace" && table.name === "notices");
    const prefix = `${analysis}: `;
    return recordsOf(notices).flatMap(({ message }) => {
        if (message.startsWith(prefix)) return message.slice(prefix.length);
        return analysis !== "trace" && message.startsWith("as in a snapshot") ? message : [];
    });
}
