// The trace in a few lines.
import { findTable, records, report } from "./data.js";
import { button, div, element, span } from "./dom.js";
import * as format from "./format.js";
import { themeButton } from "./theme.js";

/**
 * The different values of a column, in a phrase.
 * @param {Record<string, any>[]} rows
 * @param {string} column
 */
function listed(rows, column) {
    const values = [...new Set(rows.flatMap((row) => row[column] ?? []))];
    const rest = values.length > 3 ? ` and ${values.length - 3} more` : "";
    return values.slice(0, 3).join(", ") + rest;
}

/**
 * @param {string} name
 * @param {import("./dom.js").Child} value
 */
const figure = (name, value) => div("figure", element("dt", {}, name), element("dd", {}, value));

function description() {
    const sources = records("trace", "sources");
    const [tracer, host, kernel] = ["tracer", "host", "kernel"].map((key) => listed(sources, key));
    const origin = report.timeline && BigInt(report.timeline.origin);
    return [
        listed(sources, "format") + (tracer && ` from ${tracer}`),
        host && `host ${host}${kernel && `, Linux ${kernel}`}`,
        origin !== null &&
            (report.fromEpoch ? format.date(origin) : `from ${format.seconds(origin)} s`),
    ]
        .filter(Boolean)
        .join(" · ");
}

/** @param {() => void} showWarnings */
function figures(showWarnings) {
    const [totals] = records("trace", "totals");
    const rowsOf = (/** @type {string} */ analysis, /** @type {string} */ name) =>
        findTable(analysis, name)?.rowCount ?? 0;
    /** @type {[string, number | undefined, (value: number) => string][]} */
    const all = [
        ["Events", totals.events, format.count],
        ["Duration", report.timeline?.duration, format.duration],
        ["Size", totals.bytes, format.bytes],
        ["Streams", rowsOf("trace", "streams"), format.count],
        ["CPUs", rowsOf("cpu", "cpus"), format.count],
        ["Active threads", rowsOf("cpu", "threads") || rowsOf("memory", "threads"), format.count],
        ["Functions", rowsOf("calls", "functions"), format.count],
    ];
    const shown = all.filter(([, value], i) => value || i === 0);
    const warnings = button(format.count(totals.warnings), showWarnings, {
        class: "link",
        "aria-label": `Show ${format.counted(totals.warnings, "warning")}`,
    });
    return [
        ...shown.map(([name, value, write]) => figure(name, write(value ?? 0))),
        totals.warnings > 0 && figure("Warnings", warnings),
    ];
}

/**
 * @param {HTMLElement[]} sections
 * @param {() => void} showWarnings
 */
export function header(sections, showWarnings) {
    const links = sections.map(({ id, ariaLabel }) => element("a", { href: `#${id}` }, ariaLabel));
    return element(
        "header",
        {},
        div(
            "top",
            span("brand", "unspool", span("version", report.version)),
            element("nav", {}, ...links),
            themeButton(),
        ),
        div(
            "heading",
            div(
                "titles",
                element(
                    "h1",
                    {},
                    report.title,
                    report.narrowed && span("badge", "a selected part"),
                    report.interrupted && span("badge", "interrupted before the end"),
                ),
                element("p", {}, description()),
            ),
            element("dl", { class: "figures" }, ...figures(showWarnings)),
        ),
    );
}
