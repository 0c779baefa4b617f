// What stands out, in plain words. Each finding comes from the first rows of a table.
import { GAP_TRACK, warningsOf } from "../data/protocol.js";
import { boundsOf, facts, lanes, records, source } from "../data/trace.js";
import * as format from "../format.js";
import { goToLane, goToRow } from "../timeline/places.js";
import { view } from "../timeline/view.js";
import { div, element, span } from "../ui/dom.js";
import { goToTable } from "./tables.js";

/**
 * @typedef {object} Finding
 * @property {string} title
 * @property {string} figure
 * @property {import("../ui/dom.js").Child[]} words
 * @property {string} analysis whose warnings hold for it too
 * @property {string} table where it comes from
 * @property {() => unknown} [show] leads to the timeline, if there is one; else the table is shown
 * @property {boolean} [alarming]
 */

const UNNAMED = "?";
const name = (/** @type {string} */ text) => element("b", {}, text);
const thread = (/** @type {string} */ comm, /** @type {number} */ tid) =>
    name(format.named(comm, tid));
const isNamed = (/** @type {Record<string, any>} */ row) => row.function !== UNNAMED;

/** @returns {Finding | undefined} */
function busiestThread() {
    const [row] = records("cpu", "threads");
    if (!row?.cpu_ns) return undefined;
    const share = row.percent === null ? "" : `, for ${format.percent(row.percent)} of the time`;
    return {
        title: "Busiest thread",
        figure: format.duration(row.cpu_ns),
        words: [thread(row.comm, row.tid), ` ran the longest${share}.`],
        analysis: "cpu",
        table: "threads",
        show: () => goToRow("cpu", row, format.named(row.comm, row.tid)),
    };
}

/** @returns {Finding | undefined} */
function longestWait() {
    const [row] = records("sched", "waits");
    if (!row) return undefined;
    const words = [thread(row.comm, row.tid), ` waited for CPU ${row.cpu ?? "time"}`];
    if (row.holder_tid) words.push(", held by ", thread(row.holder, row.holder_tid));
    else if (row.holder_tid === 0) words.push(", which was idle");
    if (row.after === "preempted") words.push(", after it was preempted");
    else if (row.waker_tid) words.push(", after ", thread(row.waker, row.waker_tid), " woke it");
    else if (row.waker) words.push(", after ", name(row.waker), " woke it");
    return {
        title: "Longest wait",
        figure: format.duration(row.wait_ns),
        words: [...words, "."],
        analysis: "sched",
        table: "waits",
        show: () => goToRow("sched", row),
    };
}

/** @returns {Finding | undefined} */
function slowestSystemCall() {
    const [row] = records("syscalls", "slowest");
    if (!row) return undefined;
    const result = row.ret === null ? "." : ` returned ${row.ret}.`;
    return {
        title: "Slowest system call",
        figure: format.duration(row.duration_ns),
        words: [name(row.syscall), " in ", thread(row.comm, row.tid), result],
        analysis: "syscalls",
        table: "slowest",
        show: () => goToRow("syscalls", row),
    };
}

/** @returns {Finding | undefined} */
function contendedLock() {
    const [row] = records("locks", "locks");
    if (!row) return undefined;
    const times = format.counted(row.waits, "time");
    return {
        title: "Most contended lock",
        figure: format.duration(row.total_ns),
        words: [`Threads waited ${times} for `, name(row.symbol ?? row.address), "."],
        analysis: "locks",
        table: "locks",
    };
}

/** @returns {Finding | undefined} */
function longestInversion() {
    const [row] = records("locks", "inversions").sort((a, b) => b.duration_ns - a.duration_ns);
    if (!row) return undefined;
    return {
        title: "Priority inversion",
        figure: format.duration(row.duration_ns),
        words: [
            thread(row.comm, row.tid),
            " waited for ",
            thread(row.holder, row.holder_tid),
            ", which ",
            thread(row.runner, row.runner_tid),
            " kept off the CPU.",
        ],
        analysis: "locks",
        table: "inversions",
    };
}

/** @returns {Finding | undefined} */
function firstFault() {
    const frames = records("calls", "faults");
    const [first] = frames;
    const row = frames.findLast(
        ({ source: of, fault }) => of === first.source && fault === first.fault,
    );
    if (!row) return undefined;
    const place = isNamed(row) ? name(row.function) : "code with no name";
    return {
        title: "Fault",
        figure: row.name,
        words: ["The first one struck in ", place, "."],
        analysis: "calls",
        table: "faults",
        alarming: true,
    };
}

/** @returns {Finding | undefined} */
function hottestFunction() {
    const rows = records("calls", "functions").filter(isNamed);
    const sampled = rows.every((row) => !row.self_ns);
    const weight = sampled ? "self_samples" : "self_ns";
    const [row] = rows.sort((a, b) => b[weight] - a[weight]);
    if (!row?.[weight]) return undefined;
    const caller = records("calls", "threads").find((each) => each.function === row.function);
    const found = { title: "Hottest function", analysis: "calls", table: "functions" };
    if (sampled) {
        const words = [name(row.function), " was running at the most samples."];
        return { ...found, figure: format.counted(row.self_samples, "sample"), words };
    }
    const calls = format.counted(row.calls, "call");
    return {
        ...found,
        figure: format.duration(row.self_ns),
        words: [name(row.function), ` spent the most time in itself, in ${calls}.`],
        show: () => goToRow("calls", caller ?? {}, row.function),
    };
}

/** @returns {Finding | undefined} */
function largestLeak() {
    const [row] = records("memory", "leaks");
    if (!row) return undefined;
    const stacks = records("memory", "stacks").filter((each) => each.function === row.function);
    const [site] = stacks;
    const there = stacks.filter((each) => each.source === site.source);
    const isOnlySite = there.reduce((sum, each) => sum + each.blocks, 0) === row.blocks;
    const verb = row.blocks === 1 ? "was" : "were";
    const blocks = `${format.counted(row.blocks, "block")} that ${verb}`;
    const doubt = row.uncertain_blocks ? ", unless a lost event did it" : "";
    const part =
        site && `Its largest call stack, at ${site.source}, has ${format.bytes(site.bytes)}`;
    return {
        title: "Largest leak",
        figure: format.bytes(row.bytes),
        words: [
            isNamed(row) ? name(row.function) : "Unknown code",
            site?.source && isOnlySite && ` at ${site.source}`,
            ` allocated ${blocks} not freed${doubt}.`,
            site?.source && !isOnlySite && ` ${part}.`,
        ],
        analysis: "memory",
        table: "leaks",
        show: () => goToRow("memory", { pid: site?.pid, host: site?.host }, row.function),
    };
}

/** @returns {Finding | undefined} */
function hottestCode() {
    const functions = records("coverage", "functions");
    const named = functions.find(isNamed);
    const [stretch] = records("coverage", "addresses");
    const unnamed = functions.find((each) => !isNamed(each) && each.instructions);
    // Code with no name is many functions, so only one stretch of it can be set against a function.
    const byName = named?.instructions && named.instructions >= (stretch?.instructions ?? 0);
    const row = byName || (named?.instructions && isNamed(stretch)) ? named : stretch;
    if (!row) return undefined;
    const ran = ` ran ${format.counted(row.instructions, "instruction")}.`;
    const rest =
        unnamed && ` Code that no binary names ran ${format.percent(unnamed.percent)} of all.`;
    const address = name(format.cell(stretch?.address ?? null, "address"));
    return {
        title: row === named ? "Most instructions" : "Hottest code",
        figure: format.percent(row.percent),
        words:
            row === named
                ? [name(row.function), ran, rest]
                : ["The code at ", address, `${ran} No binary names its function.`],
        analysis: "coverage",
        table: row === named ? "functions" : "addresses",
    };
}

/** @returns {Finding | undefined} */
function mostSampled() {
    const row = records("coverage", "samples").find(isNamed);
    if (!row) return undefined;
    return {
        title: "Most sampled",
        figure: format.percent(row.percent),
        words: [name(row.function), ` holds ${format.counted(row.samples, "sample")}.`],
        analysis: "coverage",
        table: "samples",
    };
}

/** @returns {Finding | undefined} */
function coverage() {
    const [row] = records("coverage", "binaries");
    if (!row?.instructions) return undefined;
    const parts = ["functions", "lines"]
        .filter((part) => row[part])
        .map(
            (part) =>
                `${format.count(row[`covered_${part}`])} of ${format.count(row[part])} ${part}`,
        );
    const binary = name(row.binary.split("/").at(-1));
    const share = row.lines ? row.covered_lines / row.lines : row.covered_functions / row.functions;
    const run = format.counted(row.instructions, "instruction");
    return {
        title: "Coverage",
        figure: parts.length ? format.percent(100 * share) : format.bytes(row.covered_bytes),
        words: parts.length
            ? [`${parts.join(" and ")} of `, binary, " ran."]
            : ["This much of ", binary, ` ran, as ${run}.`],
        analysis: "coverage",
        table: "binaries",
    };
}

/** @returns {Finding | undefined} */
function missingCode() {
    const row = records("trace", "events").find(({ event }) => event === "cs:no_image");
    if (!row) return undefined;
    return {
        title: "Missing code",
        figure: format.counted(row.count, "time"),
        words: ["The trace led to code that no image holds, and that is not counted."],
        analysis: "trace",
        table: "events",
    };
}

async function goToLongestGap() {
    const lane = lanes.flatMap(({ id, rows }) =>
        rows.some((r) => r.track === GAP_TRACK) ? id : [],
    );
    const whole = boundsOf({ begin: 0, end: facts.duration });
    const picture = await source.draw({ ...whole, lane: lane.slice(0, 128), width: 4000 });
    let longest = { id: lane[0], begin: 0, end: facts.duration, length: -1 };
    for (const id of lane) {
        for (const { track, size, begin, end, greatest } of picture.lanes.get(id) ?? [])
            for (let i = 0; track === GAP_TRACK && i < size; i++)
                if (greatest[i] > longest.length)
                    longest = { id, begin: begin[i], end: end[i], length: greatest[i] };
    }
    const range = { begin: longest.begin, end: longest.end };
    goToLane(longest.id, { range, pick: null, mark: null, view: view.around(range, 3) });
}

/**
 * @param {number} count
 * @returns {Finding}
 */
function overflowed(count) {
    return {
        title: "Lost trace",
        figure: format.counted(count, "overflow"),
        words: ["The trace does not tell how many events were lost, so counts are too low."],
        analysis: "trace",
        table: "events",
        alarming: true,
    };
}

/** @returns {Finding | undefined} */
function losses() {
    const [{ lost_events: events, lost_packets: packets, overflows }] = records("trace", "totals");
    if (!events && !packets) return overflows ? overflowed(overflows) : undefined;
    const lost = [
        events && format.counted(events, "event"),
        packets && format.counted(packets, "packet"),
    ];
    const hasGaps = lanes.some(({ rows }) => rows.some(({ track }) => track === GAP_TRACK));
    return {
        title: events ? "Lost events" : "Lost packets",
        figure: format.count(events || packets),
        words: [
            `The tracer discarded ${lost.filter(Boolean).join(" and ")}. `,
            "The figures leave that time out.",
        ],
        analysis: "trace",
        table: "streams",
        show: hasGaps ? goToLongestGap : undefined,
        alarming: true,
    };
}

/** @returns {Finding | undefined} */
function damage() {
    const [{ faults }] = records("trace", "totals");
    if (!faults) return undefined;
    const [first] = records("trace", "notices");
    return {
        title: "Damage",
        figure: format.counted(faults, "fault"),
        words: ["All that was readable is shown. ", first.message],
        analysis: "trace",
        table: "notices",
        show: first.begin === null ? undefined : () => goToRow("trace", { begin: first.begin }),
        alarming: true,
    };
}

/** @param {Finding} finding */
function card({ title, figure, words, analysis, table, show, alarming }) {
    const doubts = warningsOf(facts.tables, analysis).map(format.sentence).join(" ");
    const made = element(
        "button",
        { type: "button", class: `card finding${alarming ? " alarming" : ""}`, "data-key": title },
        span("finding-head", span("title", title), span("arrow")),
        span("amount", figure),
        span("words", ...words),
        doubts && element("span", { class: "doubt", title: doubts }, doubts),
    );
    const toTable = () => goToTable(analysis, table);
    made.addEventListener("click", () =>
        show && facts.origin !== null ? Promise.resolve(show()).catch(toTable) : toTable(),
    );
    return made;
}

export function findings() {
    const found = [
        damage(),
        losses(),
        firstFault(),
        busiestThread(),
        longestWait(),
        slowestSystemCall(),
        contendedLock(),
        longestInversion(),
        hottestFunction(),
        largestLeak(),
        hottestCode(),
        mostSampled(),
        coverage(),
        missingCode(),
    ].flatMap((finding) => finding ?? []);
    return found.length ? div("findings", ...found.map(card)) : null;
}
