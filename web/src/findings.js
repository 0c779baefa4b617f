// What stands out, in plain words. Each finding comes from the first rows of a table.
import { namedFunctions, stretchName } from "./coresight.js";
import { records, report } from "./data.js";
import { div, element, span } from "./dom.js";
import * as format from "./format.js";

/** @typedef {import("./timeline/timeline.js").Place} Place */

/**
 * @typedef {object} Finding
 * @property {string} title
 * @property {string} figure
 * @property {import("./dom.js").Child[]} words
 * @property {Place | string} target a place on the timeline, or an analysis whose tables tell more
 * @property {boolean} [alarming]
 */

const name = (/** @type {string} */ text) => element("b", {}, text);
const thread = (/** @type {string} */ comm, /** @type {number} */ tid) =>
    name(format.named(comm, tid));

/** @returns {Finding | undefined} */
function busiestThread() {
    const [row] = records("cpu", "threads");
    if (!row?.cpu_ns) return undefined;
    const share = row.percent === null ? "" : `, for ${format.percent(row.percent)} of the time`;
    const highlight = format.named(row.comm, row.tid);
    return {
        title: "Busiest thread",
        figure: format.duration(row.cpu_ns),
        words: [thread(row.comm, row.tid), ` ran the longest${share}.`],
        target: { group: "threads", id: row.tid, host: row.host, highlight },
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
    const { tid: id, host, begin, wait_ns: duration } = row;
    return {
        title: "Longest wait",
        figure: format.duration(duration),
        words: [...words, "."],
        target: { group: "threads", id, host, begin, duration },
    };
}

/** @returns {Finding | undefined} */
function slowestSystemCall() {
    const [row] = records("syscalls", "slowest");
    if (!row) return undefined;
    const { tid: id, host, begin, duration_ns: duration } = row;
    const result = row.ret === null ? "." : ` returned ${row.ret}.`;
    return {
        title: "Slowest system call",
        figure: format.duration(duration),
        words: [name(row.syscall), " in ", thread(row.comm, id), result],
        target: { group: "threads", id, host, begin, duration },
    };
}

/** @returns {Finding | undefined} */
function hottestFunction() {
    const rows = records("calls", "functions").sort((a, b) => b.self_ns - a.self_ns);
    const [row] = rows;
    if (!row?.self_ns) return undefined;
    const caller = records("calls", "threads").find((each) => each.function === row.function);
    const calls = format.counted(row.calls, "call");
    return {
        title: "Hottest function",
        figure: format.duration(row.self_ns),
        words: [name(row.function), ` spent the most time in itself, in ${calls}.`],
        target: { group: "calls", id: caller?.tid, host: caller?.host, highlight: row.function },
    };
}

/** @returns {Finding | undefined} */
function largestLeak() {
    const [row] = records("memory", "leaks");
    if (!row) return undefined;
    const site = records("memory", "stacks").find((each) => each.function === row.function);
    const verb = row.blocks === 1 ? "was" : "were";
    const blocks = `${format.counted(row.blocks, "block")} that ${verb}`;
    const doubt = row.uncertain_blocks ? ", unless a lost event did it" : "";
    return {
        title: "Largest leak",
        figure: format.bytes(row.bytes),
        words: [
            row.function === "?" ? "Unknown code" : name(row.function),
            site?.source && ` at ${site.source}`,
            ` allocated ${blocks} not freed${doubt}.`,
        ],
        target: {
            group: "memory",
            id: site?.pid ?? undefined,
            host: site?.host,
            highlight: row.function,
        },
    };
}

/** @returns {Finding | undefined} */
function hottestCode() {
    const [named] = namedFunctions();
    const row = named ?? records("coverage", "addresses")[0];
    if (!row) return undefined;
    const ran = ` ran ${format.counted(row.instructions, "instruction")}`;
    return {
        title: named ? "Hottest function" : "Hottest code",
        figure: format.percent(row.percent),
        words: named
            ? [name(row.function), `${ran}.`]
            : ["The code at ", name(stretchName(row)), `${ran}. No binary names its function.`],
        target: "coverage",
    };
}

/** @returns {Finding | undefined} */
function mostSampled() {
    const [row] = records("coverage", "samples");
    if (!row) return undefined;
    return {
        title: "Most sampled",
        figure: format.percent(row.percent),
        words: [name(row.function), ` holds ${format.counted(row.samples, "sample")}.`],
        target: "coverage",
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
        target: "coverage",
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
        target: "trace",
    };
}

/**
 * @param {import("./timeline/model.js").Model | undefined} model
 * @returns {Place | undefined}
 */
function longestGap(model) {
    /** @type {{begin: number, duration: number} | undefined} */
    let longest;
    for (const { size, begin, end } of model?.gaps ?? []) {
        for (let i = 0; i < size; i++) {
            const duration = end[i] - begin[i];
            if (duration > (longest?.duration ?? -1)) longest = { begin: begin[i], duration };
        }
    }
    if (!model || !longest) return undefined;
    const begin = String(model.origin + BigInt(longest.begin));
    return { group: "rate", begin, duration: longest.duration };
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
        target: "trace",
        alarming: true,
    };
}

/**
 * @param {import("./timeline/model.js").Model | undefined} model
 * @returns {Finding | undefined}
 */
function losses(model) {
    const [{ lost_events: events, lost_packets: packets, overflows }] = records("trace", "totals");
    if (!events && !packets) return overflows ? overflowed(overflows) : undefined;
    const lost = [
        events && format.counted(events, "event"),
        packets && format.counted(packets, "packet"),
    ];
    const gaps = model?.gaps.reduce((sum, track) => sum + track.total.count, 0);
    const where = gaps ? `, in ${format.counted(gaps, "gap")}` : "";
    return {
        title: events ? "Lost events" : "Lost packets",
        figure: format.count(events || packets),
        words: [
            `The tracer discarded ${lost.filter(Boolean).join(" and ")}${where}. `,
            "The figures leave that time out.",
        ],
        target: longestGap(model) ?? "trace",
        alarming: true,
    };
}

/** @returns {Finding | undefined} */
function damage() {
    const [{ faults }] = records("trace", "totals");
    if (!faults) return undefined;
    const [first] = records("trace", "notices");
    const time = first.begin ?? null;
    return {
        title: "Damage",
        figure: format.counted(faults, "fault"),
        words: ["All that was readable is shown. ", first.message],
        target: time !== null && report.timeline ? { group: "rate", begin: time } : "trace",
        alarming: true,
    };
}

/**
 * @param {import("./timeline/timeline.js").Timeline | null} timeline
 * @param {(analysis: string) => void} showTables
 */
export function findings(timeline, showTables) {
    const found = [
        damage(),
        losses(timeline?.model),
        busiestThread(),
        longestWait(),
        slowestSystemCall(),
        hottestFunction(),
        largestLeak(),
        hottestCode(),
        mostSampled(),
        coverage(),
        missingCode(),
    ].flatMap((finding) => finding ?? []);
    const cards = found.map(({ title, figure, words, target, alarming }) => {
        const onTimeline = typeof target !== "string";
        const card = element(
            "a",
            {
                class: `card finding${alarming ? " alarming" : ""}`,
                href: onTimeline ? "#timeline" : "#tables",
            },
            div("finding-head", element("h3", {}, title), span("arrow")),
            div("amount", figure),
            element("p", {}, ...words),
        );
        card.addEventListener("click", (event) => {
            if (onTimeline && !timeline) return;
            event.preventDefault();
            if (onTimeline) timeline?.goTo(target);
            else showTables(target);
        });
        return card;
    });
    const attributes = { id: "findings", "aria-label": "Findings" };
    return cards.length ? element("section", attributes, ...cards) : null;
}
