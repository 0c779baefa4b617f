// Any table of any analysis, for the selected range: one at a time, a page at a time.
import { jump, state, update } from "../address.js";
import { boundsOf, facts, findTable, source, status, warningsAbout } from "../data/trace.js";
import * as format from "../format.js";
import { CommandLine } from "../ui/command.js";
import { button, div, element, fill, focusKey, keepingFocus, span } from "../ui/dom.js";
import { searchBox } from "../ui/fields.js";
import { viewerAdvice, warning } from "../ui/notes.js";
import { Tabs } from "../ui/tabs.js";
import { Task } from "../ui/task.js";
import { Histogram } from "./histogram.js";
import { OptionsForm, THREAD_OPTION, optionValue, optionsOf } from "./options.js";
import { DURATION, TableView, listsIntervals } from "./table.js";

/** @typedef {import("../data/protocol.js").TableAnswer} TableAnswer */
/** @typedef {import("../data/source.js").TableRequest} TableRequest */

const PAGE_ROWS = 100;
const MOST_OFFSET = 100_000 - PAGE_ROWS;
const TYPING_MS = 150;
const OWN = { name: "trace", summary: "the trace itself" };

const UNCHOSEN = { sort: "", filter: "", offset: null, is: [] };

/**
 * @param {string} analysis
 * @param {string} name
 * @param {Partial<import("../address.js").State>} choices
 */
export function goToTable(analysis, name, choices = {}) {
    const arg = state.table.startsWith(`${analysis}.`) ? state.arg : [];
    jump({ tab: "tables", table: `${analysis}.${name}`, ...UNCHOSEN, arg, ...choices });
    queueMicrotask(() => focusKey("tables"));
}

/** The analyses that can be asked, and their tables. A report has only those with rows. */
function catalogue() {
    const reads = source.hasTrace && !facts.live;
    const own = facts.tables.filter(
        ({ analysis, name }) => analysis === OWN.name && name !== "totals",
    );
    return [...facts.analyses, { ...OWN, tables: own }]
        .map(({ name, summary, tables }) => ({
            name,
            summary,
            tables: tables.filter(
                (table) =>
                    reads || findTable(name, table.name) || state.table === `${name}.${table.name}`,
            ),
        }))
        .filter(({ tables }) => tables.length);
}

/**
 * What a table in a report cannot be trusted for.
 * @param {TableAnswer} table
 */
function reportCaveat({ analysis, name, order, total }) {
    const held = findTable(analysis, name)?.rows.length ?? 0;
    const by = order ? ` by ${format.heading(order.replace(/^-/, ""))}` : "";
    const share = `${format.count(held)} of ${format.count(total)}`;
    const part = `This report holds the first ${share} rows${by}`;
    const resorted = state.sort && state.sort !== order;
    if (held < total && (resorted || state.filter)) {
        const doubt = state.filter ? "others may match too" : "others may belong on top";
        return `${part}, so ${doubt}. It cannot sort or filter them all.`;
    }
    if (state.range && analysis !== OWN.name)
        return "This is the whole trace: a report cannot recompute a table for the selected range.";
    return "";
}

export class TablesPanel {
    id = "tables";
    title = "Tables";
    #analyses = new Tabs("Analyses", "side-tabs", (name) =>
        update({ table: `${name}.`, ...UNCHOSEN, arg: [] }),
    );
    #tables = new Tabs("Tables of the analysis", "pills", (table) =>
        update({ table, ...UNCHOSEN }),
    );
    #heading = element("h3");
    #chosenRow = span("scope");
    #options = new OptionsForm();
    #showOptions = button("Options", () => this.#toggleOptions(), { "aria-expanded": "false" });
    #notes = div("notes");
    #view = new TableView((analysis, table, is) =>
        goToTable(analysis, table, { is, sort: `-${DURATION}` }),
    );
    #histogram = new Histogram().show("", []);
    #count = element("span", { role: "status" });
    #previous = button("Previous", () => this.#turn(-1), { class: "link" });
    #next = button("Next", () => this.#turn(1), { class: "link" });
    #download = element("a", {}, "Download CSV");
    #commandScope = span("hint");
    #command = new CommandLine();
    #results = div(
        "results",
        this.#notes,
        div("beside", this.#view.element, this.#histogram.element),
        div(
            "foot",
            this.#count,
            this.#previous,
            this.#next,
            this.#download,
            this.#commandScope,
            this.#command.element,
        ),
    );
    #task = new Task(this.#results);
    #waiting = element("p", { class: "empty" });
    element = div(
        "panel row",
        this.#analyses.element,
        div(
            "column",
            div(
                "toolbar",
                this.#tables.element,
                this.#heading,
                this.#chosenRow,
                this.#showOptions,
                searchBox("filter", "Filter rows", { offset: null }),
            ),
            this.#options.element,
            this.#task.element,
            this.#waiting,
            this.#results,
        ),
    );
    #wantsOptions = false;
    #filter = "";
    #is = "";

    get keepsToRange() {
        return !state.table.startsWith(`${OWN.name}.`);
    }

    refresh() {
        const all = catalogue();
        const [wanted, wantedTable] = state.table.split(".");
        const entry = all.find(({ name }) => name === wanted) ?? all[0];
        const table = entry?.tables.find(({ name }) => name === wantedTable) ?? entry?.tables[0];
        const event = facts.live
            ? "the live trace ends, or in an excerpt"
            : "the whole trace has been read";
        if (!table) return this.#wait(`The tables appear when ${event}.`);
        const analysis = facts.analyses.find(({ name }) => name === entry.name);
        const idOf = (/** @type {{name: string}} */ { name }) => `${entry.name}.${name}`;
        this.#analyses.show(
            all.map(({ name, summary }) => ({ id: name, title: name, hint: summary })),
            entry.name,
        );
        this.#tables.show(
            entry.tables.map((each) => ({ id: idOf(each), title: each.name, hint: each.title })),
            idOf(table),
        );
        this.#heading.textContent = this.#heading.title = table.title;
        this.#showChosenRow();

        const hasOptions = source.hasTrace && !facts.live && optionsOf(analysis).length > 0;
        const needsOptions = analysis?.ran === false || !!table.parameter;
        this.#showOptions.hidden = !hasOptions || needsOptions || state.arg.length > 0;
        this.#options.element.hidden =
            !hasOptions || !(this.#showOptions.hidden || this.#wantsOptions);
        this.#options.show(analysis);

        const range = analysis && source.hasTrace && !facts.live ? state.range : null;
        if (analysis?.ran === false && !state.arg.length)
            return this.#wait(`${format.capital(analysis.summary)}. Give it options to run.`);
        if (table.parameter && !optionValue(table.parameter) && !findTable(entry.name, table.name))
            return this.#wait(`This table needs the option --${table.parameter}.`);
        if (!status.done && !range)
            return this.#wait(
                "This appears when the whole trace has been read, or for a selected range.",
            );
        this.#wait("");
        this.#ask({
            analysis: entry.name,
            table: table.name,
            ...boundsOf(range),
            tid: optionValue(THREAD_OPTION),
            arg: state.arg.filter((arg) => !arg.startsWith(`${THREAD_OPTION}=`)),
            is: state.is,
            sort: state.sort,
            filter: state.filter.trim(),
            offset: Math.min(state.offset ?? 0, MOST_OFFSET),
            limit: PAGE_ROWS,
            histogram: listsIntervals(table) ? DURATION : undefined,
        });
    }

    /** @param {string} sentence stands in the table's place; empty if the table does */
    #wait(sentence) {
        this.#waiting.textContent = sentence;
        this.#waiting.hidden = !sentence;
        this.#results.hidden = this.#task.element.hidden = !!sentence;
    }

    /** @param {TableRequest} request */
    #ask(request) {
        const typed = state.filter !== this.#filter && source.hasTrace;
        this.#filter = state.filter;
        this.#task.want(
            [request, !state.range],
            async (ticket) => this.#show(request, await source.table(request, ticket)),
            typed ? TYPING_MS : 0,
        );
    }

    #toggleOptions() {
        this.#wantsOptions = !this.#wantsOptions;
        this.#showOptions.ariaExpanded = String(this.#wantsOptions);
        this.refresh();
    }

    #showChosenRow() {
        const text = state.is.join(", ").replaceAll("=", " ");
        if (text === this.#is) return;
        this.#is = text;
        const clear = button("×", () => jump({ is: [], offset: null }), {
            "aria-label": "List all intervals",
        });
        keepingFocus(() => fill(this.#chosenRow, text && span("chip", text, clear)));
    }

    /** @param {1 | -1} direction */
    #turn(direction) {
        update({ offset: Math.max((state.offset ?? 0) + direction * PAGE_ROWS, 0) || null });
    }

    /**
     * @param {TableRequest} request
     * @param {TableAnswer} table
     */
    #show(request, table) {
        const { analysis, name, rows, rowCount, total } = table;
        const offset = table.tree && source.hasTrace ? 0 : (request.offset ?? 0);
        const caveat = source.hasTrace ? "" : reportCaveat(table);
        const worst = `These are only the ${format.count(total)} worst; “intervals” has all.`;
        fill(
            this.#notes,
            caveat && viewerAdvice(caveat),
            table.worstCases && (state.sort || state.filter) && warning(worst),
            ...warningsAbout(table).map(warning),
        );
        this.#view.show(table);
        this.#histogram.show("Their durations", table.histogram ?? []);

        const all = format.counted(rowCount, request.filter ? "matching row" : "row");
        const part = `${format.count(offset + 1)} to ${format.count(offset + rows.length)} of `;
        const held = source.hasTrace ? total : (findTable(analysis, name)?.rows.length ?? 0);
        const cut = `summary: ${format.count(held)} of ${format.count(total)} rows`;
        fill(
            this.#count,
            rows.length && rows.length < rowCount ? part + all : all,
            held < total && span("badge", cut),
        );
        const isPaged = !(table.tree && source.hasTrace) && (offset > 0 || rows.length < rowCount);
        this.#previous.hidden = this.#next.hidden = !isPaged;
        keepingFocus(() => {
            this.#previous.disabled = offset === 0;
            this.#next.disabled = offset + rows.length >= rowCount || offset >= MOST_OFFSET;
        });
        const isCut = held < total;
        const only = ` of only these ${format.counted(rowCount, "row")}`;
        fill(this.#download, "Download CSV", isCut && only);
        // Only SQL sorts and filters, and it cannot give every table.
        const isChosen = request.sort || request.filter || request.is?.length;
        const isPlain = isChosen && !table.command.startsWith("unspool sql ");
        this.#commandScope.hidden = !isCut && !isPlain;
        this.#commandScope.textContent = isPlain ? "Not sorted or filtered:" : "From all rows:";
        this.#download.href = source.tableCsv(request);
        this.#download.download = `${analysis}-${name}.csv`;
        this.#command.show(table.command);
    }
}
