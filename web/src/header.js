// The trace in a few lines, how far it has been read, and whether the server is still there.
import { facts, findTable, lostContact, onNews, records, status, timeDoubt } from "./data/trace.js";
import * as format from "./format.js";
import { liveNote } from "./live.js";
import { goToTable } from "./panels/tables.js";
import { CommandLine } from "./ui/command.js";
import { button, div, element, fill, keepingFocus, span } from "./ui/dom.js";
import { failure } from "./ui/notes.js";
import { themeButton } from "./ui/theme.js";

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
 * @param {import("./ui/dom.js").Child} value
 */
const figure = (name, value) => div("figure", element("dt", {}, name), element("dd", {}, value));

function description() {
    const sources = records("trace", "sources");
    const [tracer, host, kernel] = ["tracer", "host", "kernel"].map((key) => listed(sources, key));
    const origin = facts.origin === null ? null : BigInt(facts.origin);
    return [
        listed(sources, "format") + (tracer && ` from ${tracer}`),
        host && `host ${host}${kernel && `, Linux ${kernel}`}`,
        origin !== null &&
            (facts.fromEpoch ? format.date(origin) : `from ${format.seconds(origin)} s`),
    ]
        .filter(Boolean)
        .join(" · ");
}

function figures() {
    const [totals] = records("trace", "totals");
    const rowsOf = (/** @type {string} */ analysis, /** @type {string} */ name) =>
        findTable(analysis, name)?.rowCount ?? 0;
    /** @type {[string, number | undefined, (value: number) => string][]} */
    const all = [
        ["Events", totals?.events, format.count],
        ["Duration", facts.duration, format.duration],
        ["Size", totals?.bytes, format.bytes],
        ["CPUs", rowsOf("cpu", "cpus"), format.count],
        ["Active threads", rowsOf("cpu", "threads") || rowsOf("memory", "threads"), format.count],
        ["Functions", rowsOf("calls", "functions"), format.count],
    ];
    const shown = all.filter(([, value], i) => value || (i === 0 && totals));
    const warnings = totals?.warnings ?? 0;
    const link = button(format.count(warnings), () => goToTable("trace", "notices"), {
        class: "link",
        "aria-label": `Show ${format.counted(warnings, "warning")}`,
        "data-key": "warnings",
    });
    return [
        ...shown.map(([name, value, write]) => figure(name, write(value ?? 0))),
        warnings > 0 && figure("Warnings", link),
    ];
}

function progress() {
    if (status.done || lostContact) return [];
    const share = status.total ? status.read / status.total : 0;
    if (facts.live) return [span("live", "Live"), `${format.bytes(status.read)} so far`];
    const meter = element("progress", { value: String(share), "aria-label": "The first pass" });
    const doing = status.stage === "tables" ? "Making the tables" : "Reading the trace";
    return [meter, `${doing}: ${Math.floor(100 * share)}%`];
}

function trouble() {
    if (!lostContact) return status.error && failure(`Reading stopped early: ${status.error}`);
    if (status.copy) return failure(`${lostContact} What is on the page stays.`);
    const note = failure(`${lostContact} What is on the page stays. To go on, run this again:`);
    note.append(new CommandLine(facts.viewCommand).element);
    return note;
}

export function header() {
    const titles = div("titles");
    const reading = div("reading");
    const totals = element("dl", { class: "figures" });
    const alert = div("trouble");
    function describe() {
        const heading = element(
            "h1",
            {},
            span("", facts.title),
            facts.narrowed && span("badge", "a selected part"),
            facts.interrupted && span("badge", "interrupted before the end"),
            facts.origin !== null &&
                timeDoubt() &&
                element("span", { class: "badge", title: timeDoubt() }, "times are not exact"),
        );
        fill(titles, heading, element("p", {}, description()));
        keepingFocus(() => fill(totals, ...figures()));
    }
    function warn() {
        fill(reading, ...progress());
        fill(alert, trouble());
    }
    describe();
    warn();
    onNews("lanes", describe);
    let { error } = status;
    onNews("status", () => {
        fill(reading, ...progress());
        if (error !== status.error) fill(alert, trouble());
        ({ error } = status);
    });
    onNews("facts", warn);
    onNews("contact", warn);
    const brand = span("brand", "unspool", span("version", facts.version));
    const top = div("top", brand, titles, reading, totals, themeButton());
    return element("header", {}, top, alert, liveNote());
}
