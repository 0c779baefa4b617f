// The tables, with a tab for each analysis.
import { report } from "./data.js";
import { button, element, fill, section } from "./dom.js";
import { TableCard } from "./table.js";

/** @type {Record<string, string>} An analysis that is not here goes by its name. */
const TITLES = {
    cpu: "CPU time",
    sched: "Scheduling",
    syscalls: "System calls",
    irq: "Interrupts",
    io: "Files and disks",
    calls: "Calls",
    memory: "Memory",
    coverage: "Coverage",
    trace: "Trace",
};

export class Tables {
    #panel = element("div", { class: "panel", role: "tabpanel" });
    /** @type {Map<string, HTMLElement[]>} Made when first shown. */
    #cards = new Map();

    /** @param {import("./table.js").GoTo | undefined} goTo */
    constructor(goTo) {
        this.goTo = goTo;
        this.analyses = [...new Set(report.tables.map((table) => table.analysis))];
        this.tabs = this.analyses.map((analysis) =>
            button(TITLES[analysis] ?? analysis, () => this.#choose(analysis), { role: "tab" }),
        );
        const list = element("div", { class: "tabs", role: "tablist" }, ...this.tabs);
        list.addEventListener("keydown", (event) => {
            const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
            if (!step) return;
            const at = this.tabs.findIndex((tab) => tab === event.target);
            const next = this.tabs.at((at + step) % this.tabs.length);
            next?.focus();
            next?.click();
        });
        this.element = section("tables", "Tables", list, this.#panel);
        this.#choose(this.analyses[0]);
    }

    /** @param {string} analysis */
    #choose(analysis) {
        this.tabs.forEach((tab, i) => {
            const chosen = this.analyses[i] === analysis;
            tab.setAttribute("aria-selected", String(chosen));
            tab.tabIndex = chosen ? 0 : -1;
        });
        const cards =
            this.#cards.get(analysis) ??
            report.tables
                .filter((table) => table.analysis === analysis)
                .filter((table) => analysis !== "trace" || table.name !== "totals")
                .map((table) => new TableCard(table, this.goTo).element);
        this.#cards.set(analysis, cards);
        fill(this.#panel, ...cards);
    }

    /**
     * @param {string} analysis
     * @param {string} [table] the one to bring into view
     */
    show(analysis, table) {
        this.#choose(analysis);
        const card = this.#panel.querySelector(`[data-table="${analysis} ${table}"]`);
        (card ?? this.element).scrollIntoView();
        this.tabs[this.analyses.indexOf(analysis)].focus({ preventScroll: true });
    }
}
