// The cells of one table: headings that sort, and rows that lead to their intervals or their place.
import { state, update } from "../address.js";
import { SHOW, recordsOf } from "../data/protocol.js";
import { clockTimeText, facts } from "../data/trace.js";
import * as format from "../format.js";
import { goToRow, hasPlace } from "../timeline/places.js";
import { button, element, span } from "../ui/dom.js";
import { Grid } from "../ui/grid.js";

/** @typedef {import("../data/protocol.js").TableAnswer} Table */
/** @typedef {import("../data/protocol.js").Column} Column */
/** @typedef {Record<string, any>} Row */

export const INTERVALS = "intervals";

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
 * The columns that pick a row's intervals; none if the intervals cannot tell them all.
 * @param {Table} table
 */
function keysOf({ analysis, name, columns }) {
    const intervals = facts.analyses
        .find((each) => each.name === analysis)
        ?.tables.find((each) => each.name === INTERVALS);
    const names = columns.map((column) => column.name);
    const leading = names.slice(
        0,
        Math.max(
            columns.findIndex(({ unit }) => !format.isIdentity(unit)),
            0,
        ),
    );
    // A thread may have had other names before its last.
    const keys = leading.filter((key) => key !== "comm" || !names.includes("tid"));
    const has = (/** @type {string} */ key) => intervals?.columns.some((each) => each.name === key);
    if (name === INTERVALS || names.includes("begin") || !keys.length || !keys.every(has))
        return [];
    return names.includes("host") && has("host") && !keys.includes("host")
        ? [...keys, "host"]
        : keys;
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
    const text =
        unit === "time" && value !== null ? clockTimeText(value) : format.cell(value, unit);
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

    /** @param {(analysis: string, is: string[]) => void} listIntervals */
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
        const keys = keysOf(table);
        const lines = rows.map((row, index) => {
            const links = this.#linksOf(table.analysis, row, keys);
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
     * @param {string[]} keys
     */
    #linksOf(analysis, row, keys) {
        const is = keys.filter((key) => row[key] !== null).map((key) => `${key}=${row[key]}`);
        const isKnown = keys.every((key) => row[key] !== null || key === "host");
        /** @type {[string, () => unknown][]} */
        const links = [];
        if (is.length && isKnown && !facts.live)
            links.push(["Intervals", () => this.listIntervals(analysis, is)]);
        if (hasPlace(row)) links.push(["Timeline", () => goToRow(analysis, row)]);
        return links;
    }
}
