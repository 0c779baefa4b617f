// What the page may ask of its data. The viewer's server and a report's file both answer it.

/** @typedef {import("./protocol.js").Cell} Cell */
/** @typedef {import("./protocol.js").TraceEvent} TraceEvent */

/** @typedef {{signal?: AbortSignal, job?: string}} Ticket To cancel a request, and follow it. */

/** @typedef {{begin?: string, end?: string}} Bounds On the trace's clock, both included. */

/**
 * @typedef {object} TableChoice
 * @property {string} analysis
 * @property {string} [table]
 * @property {number | string} [tid]
 * @property {string[]} [arg] each is NAME=VALUE
 * @property {string[]} [is] each is COLUMN=VALUE
 * @property {string} [sort]
 * @property {string} [filter]
 * @property {number} [offset]
 * @property {number} [limit]
 * @property {string} [histogram] the column to count in bins
 */

/** @typedef {Bounds & TableChoice} TableRequest */
/** @typedef {Bounds & {lane: string[], width: number, refine?: boolean}} DrawRequest */
/** @typedef {Bounds & {lane: string, track: string, depth: number}} IntervalRequest */
/** @typedef {{event?: string, where?: string}} EventFilter */
/** @typedef {EventFilter & {skip?: number, limit: number, back?: boolean}} EventChoice */
/** @typedef {Bounds & EventChoice} EventRequest */
/** @typedef {Bounds & {query: string}} SqlRequest */
/** @typedef {{events: TraceEvent[], more: boolean, command: string}} Events */
/** @typedef {{columns: string[], rows: Cell[][], more: boolean, command: string}} SqlAnswer */

/**
 * @typedef {object} Picture
 * @property {Map<string, import("./pieces.js").Pieces[]>} lanes by their IDs
 * @property {boolean} coarse
 * @property {Record<string, number>} resolutions
 * @property {number} depthLimit
 */

/**
 * @template Request, Answer
 * @typedef {(request: Request, ticket?: Ticket) => Promise<Answer>} Question
 */

/**
 * @typedef {object} Source
 * @property {boolean} hasTrace it can read the trace again, which a report cannot
 * @property {() => Promise<import("./protocol.js").Facts>} facts
 * @property {() => Promise<import("./protocol.js").Status>} status
 * @property {() => Promise<import("./protocol.js").Lane[]>} lanes
 * @property {Question<DrawRequest, Picture>} draw
 * @property {Question<IntervalRequest, import("./protocol.js").Interval | null>} interval
 * @property {Question<TableRequest, import("./protocol.js").TableAnswer>} table
 * @property {Question<EventRequest, Events>} events
 * @property {Question<SqlRequest, SqlAnswer>} sql
 * @property {() => Promise<string[]>} sqlTables
 * @property {(request: TableRequest) => string} tableCsv the address of a download
 * @property {(request: SqlRequest) => string} sqlCsv
 */

/** A report was asked for what only the viewer can give. The message is a whole sentence. */
export class NeedsViewer extends Error {}

/** The server did not answer, or is no longer the one that served this page. */
export class ServerGone extends Error {}
