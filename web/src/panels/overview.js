// The whole trace at a glance: findings, histograms and rankings, from the first pass.
import { recordsOf } from "../data/protocol.js";
import { facts, records, status } from "../data/trace.js";
import { CommandLine } from "../ui/command.js";
import { div, element, fill, span } from "../ui/dom.js";
import { findings } from "./findings.js";
import { Histogram } from "./histogram.js";
import { rankings } from "./rankings.js";

/** @param {import("../data/protocol.js").Table} table */
function histogramOf(table) {
    if (table.columns.map(({ name }) => name).join() !== "from_ns,below_ns,count") return [];
    const bins = recordsOf(table).map((row) => ({
        from: row.from_ns,
        to: row.below_ns,
        count: row.count,
    }));
    return new Histogram().show(`${table.title} (${table.analysis})`, bins).element;
}

function timeless() {
    const hasCoreSight = records("trace", "sources").some(({ format }) => format === "CoreSight");
    const advice = hasCoreSight
        ? " If the capture has timestamps or cycle counts, give --timestamp-hz or --cpu-hz."
        : "";
    return element(
        "p",
        { class: "hint timeless" },
        `There is no timeline, since no event has a time.${advice}`,
    );
}

function footer() {
    const licences = /** @type {HTMLTemplateElement} */ (document.getElementById("licences"));
    const made = div("made-by", span("", "Made by"), new CommandLine(facts.command).element);
    return element("footer", {}, made, licences.content.cloneNode(true));
}

export class OverviewPanel {
    id = "overview";
    title = "Overview";
    element = div("panel");
    /** @type {boolean | undefined} */
    #done;

    refresh() {
        if (this.#done === status.done) return;
        this.#done = status.done;
        const event = facts.live
            ? "the live trace ends, or in an excerpt"
            : "the whole trace has been read";
        const wait = `The findings appear when ${event}. The timeline can be used meanwhile.`;
        const parts =
            this.#done && facts.tables.length
                ? [
                      facts.origin === null && timeless(),
                      findings(),
                      div("cards", ...facts.tables.flatMap(histogramOf)),
                      div("cards", ...rankings()),
                  ]
                : [!this.#done && element("p", { class: "empty" }, wait)];
        fill(this.element, ...parts, footer());
    }
}
