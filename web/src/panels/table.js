// The cells of one table: headings that sort, and rows that lead to their intervals or their place.
import { state, update } from "../address.js";
import { SHOW, recordsOf } from "../data/protocol.js";
import { cellText, facts } from "../data/trace.js";
import * as format from "../format.js";
import { goToRow, hasPlace } from "../timeline/places.js";
import { button, element, span } from "../ui/dom.js";
import { Grid } from "../ui/grid.js";

/** @typedef {import("../data/protocol.js").TableAnswer} Table */
/** @typedef {import("../data/protocol.js").Column} Column */
/** @typedef {Record<string, any>} Row */
/** @typedef {{table: string, keys: string[]}} Listing */

export const DURATION = "duration_ns";

/** @param {import("../data/protocol.js").TableInfo} table */
export const listsIntervals = ({ streamed, columns }) =>
    !!streamed && columns.some(({ name }) => name === DURATION);

/**
 * Whether a column tells something in these rows.
 * @param {Column} column
 * @param {Row[]} rows
 */
function isUseful({ name, show }, rows) {
    const values = new Set(rows.map((row) => row[name]));
    return values.size !== 1 || !(values.has(null) || show & SHOW.ifVaried);
}

/**
 * The table that lists the intervals of this one's rows, and the columns that pick a row's.
 * @param {Table} table
 * @returns {Listing | undefined}
 */
function listingOf({ analysis, columns, tree }) {
    const names = columns.map(({ name }) => name);
    const leading = columns.findIndex(({ unit }) => !format.isIdentity(unit));
    // A thread may have had other names before its last.
    const keys = names
        .slice(0, Math.max(leading, 0))
        .filter((key) => key !== "comm" || !names.includes("tid"));
    if (tree || names.includes("begin") || !keys.length) return undefined;
    const { tables = [] } = facts.analyses.find(({ name }) => name === analysis) ?? {};
    /** @type {(table: import("../data/protocol.js").TableInfo, key: string) => boolean} */
    const has = (table, key) => table.columns.some(({ name }) => name === key);
    const found = tables.find(
        (each) => listsIntervals(each) && keys.every((key) => has(each, key)),
    );
    if (!found) return undefined;
    const host = names.includes("host") && has(found, "host") ? ["host"] : [];
    return { table: found.name, keys: [...new Set([...keys, ...host])] };
}

/**
 * Amounts start with the greatest. A third press restores the first order.
 * @param {Column} column
 */
function heading({ name, unit }) {
    const ascends = format.isIdentity(unit) || unit === "time";
    const orders = ascends ? [name, `-${name}`] : [`-${name}`, name];
    const sort = () => update({ sort: orders[orders.indexOf(state.sort) + 1] ?? "", offset: null });
    const made = element(
        "th",
        { scope: "col", class: unit, "data-column": name },
        button(format.heading(name), sort, { "data-key": `sort ${name}` }),
    );
    if (orders.includes(state.sort))
        made.ariaSort = state.sort === name ? "ascending" : "descending";
    return made;
}

/**
 * @param {Row} row
 * @param {Column} column
 * @param {number} greatest in the column, if it has bars
 */
function cell(row, { name, unit, show }, greatest) {
    const value = row[name];
    const text = cellText(value, unit);
    const attributes = { class: value === null ? `${unit} empty` : unit, "data-column": name };
    const made = element("td", attributes, unit === "text" ? span("", text) : text);
    if (value !== null && text !== String(value))
        made.title = unit === "time" ? format.cell(value, unit) : String(value);
    if (greatest > 0) {
        made.classList.add("bar");
        made.style.setProperty("--share", `${(100 * Number(value)) / greatest}%`);
    }
    if (show & SHOW.indented && !state.sort && !state.filter)
        made.style.paddingLeft = `${12 + 14 * Number(row.depth)}px`;
    return made;
}

export class TableView {
    #grid = new Grid("Table");
    element = this.#grid.element;
    #subject = "";
    #filter = "";
    /** @type {Set<string>} A column that has told something stays, so that none moves. */
    #useful = new Set();

    /** @param {(analysis: string, table: string, is: string[]) => void} listIntervals */
    constructor(listIntervals) {
        this.listIntervals = listIntervals;
    }

    /** @param {Table} table */
    show(table) {
        const rows = recordsOf(table);
        const subject = `${table.analysis} ${table.name}`;
        const keepWidths = subject === this.#subject && state.filter !== this.#filter;
        if (subject !== this.#subject) this.#useful.clear();
        [this.#subject, this.#filter] = [subject, state.filter];
        this.element.dataset.table = subject;
        for (const column of rows.length || !this.#useful.size ? table.columns : [])
            if (isUseful(column, rows)) this.#useful.add(column.name);

        const columns = table.columns.filter(({ name }) => this.#useful.has(name));
        const greatest = columns.map(({ name, show }) =>
            show & SHOW.bar ? rows.reduce((most, row) => Math.max(most, row[name]), 0) : 0,
        );
        const listing = listingOf(table);
        const lines = rows.map((row, index) => {
            const links = this.#linksOf(table.analysis, row, listing);
            const buttons = links.map(([text, action]) =>
                button(text, action, {
                    class: "link",
                    tabindex: "-1",
                    "data-key": `${text} ${index}`,
                }),
            );
            const cells = columns.map((column, i) => cell(row, column, greatest[i]));
            return {
                cells: [...cells, element("td", { class: "links" }, ...buttons)],
                follow: links[0]?.[1],
            };
        });
        const last = element("th", { scope: "col", class: "links", "aria-label": "Links" });
        this.#grid.show([...columns.map(heading), last], lines, keepWidths);
    }

    /**
     * @param {string} analysis
     * @param {Row} row
     * @param {Listing} [listing]
     */
    #linksOf(analysis, row, { table, keys } = { table: "", keys: [] }) {
        const is = keys.filter((key) => row[key] !== null).map((key) => `${key}=${row[key]}`);
        const isKnown = keys.every((key) => row[key] !== null || key === "host");
        /** @type {[string, () => unknown][]} */
        const links = [];
        if (is.length && isKnown && !facts.live)
            links.push(["Intervals", () => this.listIntervals(analysis, table, is)]);
        if (hasPlace(row)) links.push(["Timeline", () => goToRow(analysis, row)]);
        return links;
    }
}
