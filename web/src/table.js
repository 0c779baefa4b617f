// One table, with sorting and a filter.
import { SHOW } from "./data.js";
import { button, div, element, fill, searchBox, span } from "./dom.js";
import * as format from "./format.js";

/** @typedef {import("./data.js").Cell} Cell */
/** @typedef {import("./data.js").Table} Table */
/** @typedef {import("./data.js").Column & {index: number, greatest: number}} Column */
/** @typedef {(place: import("./timeline/timeline.js").Place) => void} GoTo */

const FIRST_ROWS = 10;
const MORE_ROWS = 100;
const collator = new Intl.Collator("en", { numeric: true });

/**
 * @param {Table} table
 * @returns {Column[]} those that tell something
 */
function usefulColumns({ columns, rows }) {
    return columns.flatMap((column, index) => {
        const values = new Set(rows.map((row) => row[index]));
        if (values.size === 1 && (values.has(null) || column.show & SHOW.ifVaried)) return [];
        const greatest = column.show & SHOW.bar ? Math.max(...[...values].map(Number)) : 0;
        return { ...column, index, greatest };
    });
}

/**
 * Empty cells come last in either direction.
 * @param {Column} column
 * @param {number} direction
 * @returns {(a: Cell[], b: Cell[]) => number}
 */
function comparing({ index, unit }, direction) {
    return ({ [index]: a }, { [index]: b }) => {
        if (a === null || b === null) return Number(a === null) - Number(b === null);
        if (unit === "text") return direction * collator.compare(String(a), String(b));
        const [x, y] = [a, b].map((value) => (typeof value === "string" ? BigInt(value) : value));
        return direction * (Number(x > y) - Number(x < y));
    };
}

export class TableCard {
    #body = element("tbody");
    #foot = div("table-foot");
    #limit = FIRST_ROWS;
    #filter = "";
    /** @type {{column: Column, direction: number} | null} */
    #order = null;

    /**
     * @param {Table} table
     * @param {GoTo | undefined} goTo makes times links
     */
    constructor(table, goTo) {
        this.table = table;
        this.goTo = goTo;
        this.columns = usefulColumns(table);
        this.headings = this.columns.map((column) => {
            const name = column.name.replace(/_ns$/, "").replaceAll("_", " ");
            const attributes = { scope: "col", class: column.unit, "data-column": column.name };
            return element(
                "th",
                attributes,
                button(name, () => this.#sortBy(column)),
            );
        });
        const filter = searchBox("Filter", `Filter ${table.title}`, (text) => {
            this.#filter = text;
            this.#update();
        });
        const head = element("thead", {}, element("tr", {}, ...this.headings));
        this.element = div(
            "card table",
            div("card-head", element("h3", {}, table.title), table.rows.length > 1 && filter),
            div("scroller", element("table", { "aria-label": table.title }, head, this.#body)),
            this.#foot,
        );
        this.element.dataset.table = `${table.analysis} ${table.name}`;
        this.#update();
    }

    /**
     * Amounts start with the greatest. A third click restores the first order.
     * @param {Column} column
     */
    #sortBy(column) {
        const first = ["text", "none", "time", "address"].includes(column.unit) ? 1 : -1;
        if (this.#order?.column !== column) this.#order = { column, direction: first };
        else this.#order = this.#order.direction === first ? { column, direction: -first } : null;
        for (const heading of this.headings) heading.removeAttribute("aria-sort");
        if (this.#order) {
            const direction = this.#order.direction > 0 ? "ascending" : "descending";
            this.headings[this.columns.indexOf(column)].setAttribute("aria-sort", direction);
        }
        this.#update();
    }

    /**
     * @param {Cell[]} row
     * @param {string} name
     */
    #value(row, name) {
        return row[this.table.columns.findIndex((column) => column.name === name)];
    }

    /** @param {Cell[]} row */
    #laneOf(row) {
        if (this.table.analysis === "memory" && this.table.name === "timeline")
            return { group: "memory", id: this.#value(row, "pid") ?? undefined };
        const id = this.#value(row, "tid");
        return { group: id === undefined ? "rate" : "threads", id };
    }

    /**
     * @param {Cell[]} row
     * @param {Column} column
     */
    #cell(row, { name, index, unit, show, greatest }) {
        const value = row[index];
        const text = format.cell(value, unit);
        const cell = element("td", { class: value === null ? `${unit} empty` : unit });
        fill(cell, unit === "text" ? span("", text) : text);
        if (value !== null && text !== String(value)) cell.title = String(value);
        if (greatest) {
            cell.classList.add("bar");
            cell.style.setProperty("--share", `${(100 * Number(value)) / greatest}%`);
        }
        if (show & SHOW.indented && !this.#order) {
            cell.style.paddingLeft = `${12 + 14 * Number(this.#value(row, "depth"))}px`;
        }
        if (name === "begin" && value !== null && this.goTo) {
            const place = {
                ...this.#laneOf(row),
                host: /** @type {string} */ (this.#value(row, "host")),
                begin: value,
                duration: this.#value(row, "duration_ns") ?? this.#value(row, "wait_ns"),
            };
            const title = "Show on the timeline";
            fill(
                cell,
                button(text, () => this.goTo?.(place), { class: "link", title }),
            );
        }
        return cell;
    }

    /** @param {Cell[]} row */
    #matches(row) {
        const texts = this.columns.map(({ index, unit }) => format.cell(row[index], unit));
        const line = texts.join(" ").toLowerCase();
        return this.#filter.split(/\s+/).every((word) => line.includes(word));
    }

    #update() {
        const rows = this.table.rows.filter((row) => !this.#filter || this.#matches(row));
        if (this.#order) rows.sort(comparing(this.#order.column, this.#order.direction));
        // A button for a few more rows would take as much room as they do.
        const shown = rows.length > this.#limit + 3 ? rows.slice(0, this.#limit) : rows;
        const lines = shown.map((row) =>
            element("tr", {}, ...this.columns.map((column) => this.#cell(row, column))),
        );
        fill(this.#body, ...lines);
        this.#describe(shown.length, rows.length);
    }

    /**
     * @param {number} shown
     * @param {number} matching
     */
    #describe(shown, matching) {
        const { analysis, name, rows, rowCount } = this.table;
        const more = button(
            "Show more",
            () => {
                this.#limit += MORE_ROWS;
                this.#update();
                this.#foot.querySelector("button")?.focus({ preventScroll: true });
            },
            { class: "link" },
        );
        const all = format.counted(matching, this.#filter ? "matching row" : "row");
        const kept = `summary: ${format.count(rows.length)} of ${format.count(rowCount)} rows`;
        fill(
            this.#foot,
            span("", shown < matching ? `${format.count(shown)} of ${all}` : all),
            shown < matching && more,
            rows.length < rowCount && span("badge", kept),
            analysis !== "trace" && element("code", {}, `unspool ${analysis} --table ${name}`),
        );
    }
}
