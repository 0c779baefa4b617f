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

/** @param {string} text SQLite knows only the cases of ASCII's letters */
const lower = (text) => text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());

/**
 * The rows in which a name, an ID or an address holds the filter, in the order asked for.
 * @param {Table} table
 * @param {{filter?: string, sort?: string}} choice
 */
export function chooseRows(table, { filter = "", sort }) {
    const wanted = lower(filter);
    /** @type {(column: import("./protocol.js").Column, value: Cell) => boolean} */
    const holds = ({ unit, searched }, value) =>
        value !== null && searched && lower(format.cell(value, unit)).includes(wanted);
    const rows = table.rows.filter(
        (row) => !wanted || table.columns.some((column, i) => holds(column, row[i])),
    );
    return sort ? rows.sort(comparing(table, sort)) : rows;
}

/**
 * The statement that chooses the same from all of the table's rows, as the server writes it.
 * @param {Table} table
 * @param {{filter?: string, sort?: string}} choice
 */
export function choiceAsSql({ analysis, name, columns, worstCases, rowCount }, { filter, sort }) {
    const all = `${analysis}_${name}`;
    const from = worstCases ? `(SELECT * FROM ${all} ORDER BY rowid LIMIT ${rowCount})` : all;
    const wanted = `lower('${filter?.replaceAll("'", "''")}')`;
    const tests = columns
        .filter(({ searched }) => searched)
        .map(({ name: column, unit }) =>
            unit === "address"
                ? `"${column}" NOTNULL AND instr(printf('0x%x', "${column}"), ${wanted})`
                : `instr(lower("${column}"), ${wanted})`,
        );
    // SQL's integers are signed, so the upper half of the addresses is negative there.
    const written = columns.map(({ name: column, isUnsigned }) =>
        isUnsigned
            ? `iif("${column}" < 0, printf('%u', "${column}"), "${column}") AS "${column}"`
            : `"${column}"`,
    );
    const by = columns.find((column) => column.name === sort?.replace(/^-/, ""));
    const direction = by?.name === sort ? "NULLS LAST" : "DESC";
    const bySign = by?.isUnsigned ? `"${by.name}" < 0 ${direction}, 0 + ` : "";
    const hasUnsigned = columns.some(({ isUnsigned }) => isUnsigned);
    return [
        `SELECT ${hasUnsigned ? written.join(", ") : "*"} FROM ${from}`,
        filter && `WHERE ${tests.join(" OR ") || "0"}`,
        by && `ORDER BY ${bySign}"${by.name}" ${direction}`,
    ]
        .filter(Boolean)
        .join(" ");
}

/** @param {string} character */
const escaped = (character) =>
    [...new TextEncoder().encode(character)]
        .map((byte) => `\\x${byte.toString(16).padStart(2, "0")}`)
        .join("");

/**
 * @param {Cell} value
 * @param {import("./protocol.js").Column} column
 */
function csvCell(value, { unit, isFloat }) {
    if (value === null) return "";
    const text = String(value);
    if (isFloat && Number.isInteger(value)) return `${text}.0`;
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
    const lines = rows.map((row) => row.map((value, i) => csvCell(value, columns[i])));
    return [columns.map(({ name }) => name), ...lines].map((line) => `${line}\n`).join("");
}
