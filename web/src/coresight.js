// Hardware trace has no clock. In place of a timeline it gets ranked lists: what ran, and where.
import { records } from "./data.js";
import { div, element, section, span } from "./dom.js";
import * as format from "./format.js";

/** @typedef {{name: string, detail?: string, share: number, figure: string}} Bar */

const MOST_BARS = 10;

/**
 * @param {string} title
 * @param {string} unit
 * @param {Bar[]} bars their shares are from 0 to 1
 */
function ranking(title, unit, bars) {
    const items = bars.slice(0, MOST_BARS).map(({ name, detail, share, figure }) => {
        const filled = div("");
        filled.style.width = share ? `max(2px, ${100 * share}%)` : "0";
        const label = element("span", { class: "name", title: name }, name, span("hint", detail));
        return element("li", {}, label, span("", figure), div("meter", filled));
    });
    const note = bars.length > MOST_BARS ? `${unit}; the first ${MOST_BARS}` : unit;
    const head = div("card-head", element("h3", {}, title), span("hint", note));
    return items.length ? div("card ranking", head, element("ol", {}, ...items)) : null;
}

/**
 * @param {Record<string, any>[]} rows the greatest first
 * @param {string} column
 * @param {(row: Record<string, any>) => {name: string, detail?: string}} label
 * @returns {Bar[]}
 */
function byAmount(rows, column, label) {
    return rows.map((row) => ({
        ...label(row),
        share: row[column] / rows[0][column] || 0,
        figure: format.count(row[column]),
    }));
}

/** @param {Record<string, any>} row of the table `addresses` */
export const stretchName = (row) => format.cell(row.address, "address");

/** Those that ran, if a binary has named any. */
export function namedFunctions() {
    const ran = records("coverage", "functions").filter((row) => row.instructions);
    return ran.some((row) => row.function !== "?") ? ran : [];
}

function hottest() {
    const functions = namedFunctions();
    if (functions.length) {
        const bars = byAmount(functions, "instructions", (row) => ({ name: row.function }));
        return ranking("Hottest functions", "instructions run", bars);
    }
    const bars = byAmount(records("coverage", "addresses"), "instructions", (row) => ({
        name: stretchName(row),
        detail: format.counted(row.hits, "time"),
    }));
    return ranking("Hottest code", "instructions run", bars);
}

function coverage() {
    const bars = records("coverage", "functions")
        .filter((row) => row.bytes)
        .map((row) => ({
            name: row.function,
            detail: `of ${format.bytes(row.bytes)}`,
            share: Math.min(row.covered_bytes / row.bytes, 1),
            figure: format.percent((100 * row.covered_bytes) / row.bytes),
        }));
    return ranking("Coverage", "share of each function that ran", bars);
}

export function coreSight() {
    if (!records("trace", "sources").some((row) => row.format === "CoreSight")) return null;
    const sources = byAmount(records("trace", "streams"), "events", (row) => ({
        name: row.description ?? row.stream,
        detail: row.description ? `ID ${row.stream}` : "",
    }));
    const samples = byAmount(records("coverage", "samples"), "samples", (row) => ({
        name: row.function,
    }));
    const kinds = byAmount(records("trace", "events"), "count", (row) => ({ name: row.event }));
    const cards = [
        ranking("Sources", "events", sources),
        hottest(),
        coverage(),
        ranking("Program counter samples", "samples", samples),
        ranking("Kinds of event", "events", kinds),
    ];
    return section("coresight", "Sources and code", div("grid", ...cards));
}
