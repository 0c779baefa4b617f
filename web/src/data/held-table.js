// Sorting, filtering and CSV for a table whose rows are in the page.
import * as format from "../format.js";

/** @typedef {import("./protocol.js").Cell} Cell */
/** @typedef {import("./protocol.js").Table} Table */

/**
 * Empty cells come last in either direction.
 * @param {Table} table
 * @param {string} sort a column, after "-" if descending
 * @returns {(a: Cell[], b: Cell[]) => number}
 */
function comparing({ columns }, sort) {
    const direction = sort.startsWith("-") ? -1 : 1;
    const index = columns.findIndex(({ name }) => name === sort.replace(/^-/, ""));
    const isText = columns[index]?.unit === "text";
    return ({ [index]: a = null }, { [index]: b = null }) => {
        if (a === null || b === null) return Number(a === null) - Number(b === null);
        const [x, y] = [a, b].map((v) => (typeof v === "string" && !isText ? BigInt(v) : v));
        return direction * (Number(x > y) - Number(x < y));
    };
}

/**
 * The rows in which a name or an ID holds the filter, in the order asked for.
 * @param {Table} table
 * @param {{filter?: string, sort?: string}} choice
 */
export function chooseRows(table, { filter = "", sort }) {
    const wanted = filter.toLowerCase();
    /** @type {(unit: string, value: Cell) => boolean} */
    const holds = (unit, value) =>
        value !== null &&
        format.isIdentity(unit) &&
        format.cell(value, unit).toLowerCase().includes(wanted);
    const rows = table.rows.filter(
        (row) => !wanted || table.columns.some(({ unit }, i) => holds(unit, row[i])),
    );
    return sort ? rows.sort(comparing(table, sort)) : rows;
}

/** @param {string} character */
const escaped = (character) =>
    [...new TextEncoder().encode(character)]
        .map((byte) => `\\x${byte.toString(16).padStart(2, "0")}`)
        .join("");

/**
 * @param {Cell} value
 * @param {string} unit
 */
function csvCell(value, unit) {
    if (value === null) return "";
    const text = String(value);
    if (unit === "percent" && Number.isInteger(value)) return `${text}.0`;
    if (unit !== "text") return text;
    // A spreadsheet would run a formula, and a terminal would obey a control character.
    const quote = /^[ \t\n]*[=+\-@]/.test(text) ? "'" : "";
    const safe = quote + text.replace(/(?![\t\n])\p{Cc}/gu, escaped);
    return text === "" || /[",;\t\n]/.test(text) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/**
 * As the commands write it.
 * @param {import("./protocol.js").Column[]} columns
 * @param {Cell[][]} rows
 */
export function csv(columns, rows) {
    const lines = rows.map((row) => row.map((value, i) => csvCell(value, columns[i].unit)));
    return [columns.map(({ name }) => name), ...lines].map((line) => `${line}\n`).join("");
}
