// The first rows of the main tables and of those that declare a bar, as ranked lists.
import { SHOW, recordsOf } from "../data/protocol.js";
import { cellText, facts } from "../data/trace.js";
import * as format from "../format.js";
import { button, div, element, span } from "../ui/dom.js";
import { goToTable } from "./tables.js";

/** @typedef {import("../data/protocol.js").Table} Table */

const MOST_BARS = 6;

/**
 * The leading columns, which tell what each row is about.
 * @param {Table} table
 */
function namingColumns({ columns }) {
    const count = columns.findIndex(({ unit }) => !format.isIdentity(unit));
    return columns.slice(0, Math.max(count, 0));
}

/**
 * @param {Table} table
 * @param {Record<string, any>} row
 */
function nameOf(table, row) {
    const parts = namingColumns(table).filter(({ name }) => row[name] !== null);
    const main = parts.findLast(({ unit }) => unit === "text") ?? parts[0];
    /** @param {import("../data/protocol.js").Column} column */
    const write = ({ name, unit }) =>
        (unit === "none" ? `${name} ` : "") + format.cell(row[name], unit);
    const detail = parts.filter((part) => part !== main).map(write);
    return { name: main ? write(main) : "?", detail: detail.join(" ") };
}

/** @param {Table} table */
function ranking(table) {
    const measure = table.columns.find(({ name }) => `-${name}` === table.order);
    const isMain = facts.analyses.some(
        ({ name, tables }) => name === table.analysis && tables[0]?.name === table.name,
    );
    // A page with no timeline has room for more.
    const stands =
        facts.origin === null || isMain || table.columns.some(({ show }) => show & SHOW.bar);
    const rows = recordsOf({ ...table, rows: table.rows.slice(0, MOST_BARS) });
    if (!measure || !stands || !namingColumns(table).length || !rows[0]?.[measure.name]) return [];
    if (rows.every((row) => nameOf(table, row).name === "?")) return [];
    const items = rows
        .filter((row) => row[measure.name])
        .map((row) => {
            const { name, detail } = nameOf(table, row);
            const filled = div("");
            filled.style.width = `max(2px, ${(100 * row[measure.name]) / rows[0][measure.name]}%)`;
            const text = name === "?" ? "code with no name" : name;
            const label = element(
                "span",
                { class: "name", title: name },
                text,
                span("hint", detail),
            );
            const figure = span("", cellText(row[measure.name], measure.unit));
            return element("li", {}, label, figure, div("meter", filled));
        });
    const all = button(
        format.counted(table.rowCount, "row"),
        () => goToTable(table.analysis, table.name),
        {
            class: "link",
            "data-key": `ranking ${table.analysis} ${table.name}`,
        },
    );
    const head = div("card-head", element("h3", {}, table.title), all);
    return div("card ranking", head, element("ol", {}, ...items));
}

export const rankings = () => facts.tables.filter(({ tree }) => !tree).flatMap(ranking);
