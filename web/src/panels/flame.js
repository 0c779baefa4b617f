// The flame graph of the selected range, from the top down or from the bottom up.
import { state, update } from "../address.js";
import { boundsOf, facts, findTable, source, status, warningsAbout } from "../data/trace.js";
import * as format from "../format.js";
import { CommandLine } from "../ui/command.js";
import { button, div, element, fill, span } from "../ui/dom.js";
import { searchBox } from "../ui/fields.js";
import { viewerAdvice, warning } from "../ui/notes.js";
import { Tabs } from "../ui/tabs.js";
import { Task } from "../ui/task.js";
import { colourFor } from "../ui/theme.js";
import { bottomUp, sumOfMatches, topDown } from "./call-tree.js";
import { FlameChart, soughtText } from "./flame-chart.js";

const BOTTOM_UP = "bottom-up";
const DIRECTIONS = [
    { id: "", title: "Top down", hint: "Each function above those that it calls" },
    { id: BOTTOM_UP, title: "Bottom up", hint: "Each function's own time, above its callers" },
];
const HINT = "Click a function to zoom to it, or use the arrow keys";

/** The first table that is a call tree, and has rows if that is known yet. */
function treeTable() {
    return facts.analyses
        .flatMap(({ name: analysis, tables }) =>
            tables.filter(({ tree }) => tree).map(({ name }) => ({ analysis, table: name })),
        )
        .find(({ analysis, table }) => !status.done || findTable(analysis, table));
}

export class FlamePanel {
    id = "flame";
    title = "Flame graph";
    keepsToRange = true;
    #direction = new Tabs("Direction", "pills", (flame) => update({ flame, frame: [] }));
    #reset = button("Show all", () => update({ frame: [] }));
    #status = element("span", { class: "hint", role: "status" });
    #search = searchBox("find", "Search functions");
    #notes = div("notes");
    #chart = new FlameChart((frame) => this.#describe(frame));
    #cut = span("badge");
    #download = element("a", {}, "Download CSV");
    #command = new CommandLine();
    #results = div(
        "results",
        this.#notes,
        this.#chart.element,
        div("foot", this.#cut, this.#download, this.#command.element),
    );
    #task = new Task(this.#results);
    #waiting = element("p", { class: "empty" }, "This appears when the whole trace has been read.");
    element = div(
        "panel column",
        div("toolbar", this.#direction.element, this.#reset, this.#status, this.#search),
        this.#task.element,
        this.#waiting,
        this.#results,
    );
    /** @type {import("./call-tree.js").Tree | undefined} */
    #tree;
    /** @type {boolean | undefined} Whether what is drawn goes from the bottom up. */
    #drawnUp;

    constructor() {
        this.#search.addEventListener("keydown", (event) => {
            if (event.key === "Enter") this.#chart.goToNextMatch();
        });
    }

    applies = () => !!treeTable();

    refresh() {
        const isUp = state.flame === BOTTOM_UP;
        const range = source.hasTrace && !facts.live ? state.range : null;
        const request = { analysis: "", ...treeTable(), ...boundsOf(range) };
        this.#direction.show(DIRECTIONS, isUp ? BOTTOM_UP : "");
        this.#results.hidden = !status.done && !range;
        this.#waiting.hidden = !this.#results.hidden;
        if (this.#results.hidden) return;
        this.#task.want([request, !state.range], async (ticket) =>
            this.#take(request, await source.table(request, ticket)),
        );
        if (!this.#tree) return;
        if (isUp !== this.#drawnUp) this.#chart.show(isUp ? bottomUp(this.#tree) : this.#tree.root);
        this.#drawnUp = isUp;
        this.#chart.refresh();
        this.#reset.disabled = !state.frame.length;
        fill(this.#status, this.#summary(this.#tree));
    }

    /**
     * @param {import("../data/source.js").TableRequest} request
     * @param {import("../data/protocol.js").TableAnswer} table
     */
    #take(request, table) {
        this.#tree = topDown(table);
        this.#drawnUp = undefined;
        const whole =
            "This is the whole trace: a report cannot recompute it for the selected range.";
        fill(
            this.#notes,
            state.range && !source.hasTrace && viewerAdvice(whole),
            !this.#tree.root.value && warning("No function ran in this range."),
            ...warningsAbout(table).map(warning),
        );
        const left = table.total - table.rows.length;
        this.#cut.hidden = left <= 0;
        fill(this.#cut, `summary: without ${format.counted(left, "small or deep frame")}`);
        this.#download.href = source.tableCsv(request);
        this.#download.download = `${table.analysis}-${table.name}.csv`;
        this.#command.show(table.command);
        this.refresh();
    }

    /** @param {number} value */
    #amount(value) {
        const { root, weight } = /** @type {import("./call-tree.js").Tree} */ (this.#tree);
        return `${weight.write(value)}, ${format.percent((100 * value) / root.value || 0)}`;
    }

    /** @param {import("./call-tree.js").Tree} tree */
    #summary(tree) {
        const { zoomed } = this.#chart;
        const parts = zoomed?.parent
            ? [`${zoomed.data.name}: ${this.#amount(zoomed.data.value)}`]
            : [];
        if (soughtText()) {
            const { functions, total, self } = sumOfMatches(tree, soughtText());
            const sum = this.#drawnUp ? `${this.#amount(self)} in themselves` : this.#amount(total);
            parts.push(
                functions
                    ? `${format.counted(functions, "matching function")}: ${sum}`
                    : "No function matches",
            );
        }
        return parts.join(" · ") || HINT;
    }

    /**
     * @param {import("./flame-chart.js").Frame} frame
     * @returns {import("../ui/tooltip.js").Tip}
     */
    #describe({ data: { name, value, row }, depth }) {
        const { weight } = /** @type {import("./call-tree.js").Tree} */ (this.#tree);
        const upward = depth === 1 ? "In itself" : "By way of it";
        /** @type {import("../ui/tooltip.js").Fact[]} */
        const known = [[this.#drawnUp && depth ? upward : "Total", this.#amount(value)]];
        if (row) known.push(["In itself", weight.write(Number(row[weight.self]))]);
        if (row?.calls) known.push(["Calls", format.count(row.calls)]);
        if (row?.binary) known.push(["Binary", row.binary]);
        return { title: name, colour: depth ? colourFor(name) : undefined, facts: known };
    }
}
