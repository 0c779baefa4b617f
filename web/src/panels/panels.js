// The tabs below the timeline. Only the panel that is shown asks for anything.
import { jump, jumps, state, update, watch } from "../address.js";
import { facts, onNews, source } from "../data/trace.js";
import * as format from "../format.js";
import { button, div, element, fill, keepingFocus, span } from "../ui/dom.js";
import { Tabs } from "../ui/tabs.js";
import { Details } from "./details.js";
import { EventsPanel } from "./events.js";
import { FlamePanel } from "./flame.js";
import { OverviewPanel } from "./overview.js";
import { SqlPanel } from "./sql.js";
import { TablesPanel } from "./tables.js";

/**
 * @typedef {object} Panel
 * @property {string} id
 * @property {string} title
 * @property {HTMLElement} element
 * @property {() => void} refresh brings it up to date with the address; cheap if it is already
 * @property {() => boolean} [applies] whether this trace has anything for it
 * @property {boolean} [keepsToRange] it answers for the selected range, given the trace
 */

export class Panels {
    /** @type {Panel[]} */
    #panels = [
        new OverviewPanel(),
        new EventsPanel(),
        new TablesPanel(),
        new FlamePanel(),
        new SqlPanel(),
    ];
    #tabs = new Tabs("Panels", "tabs", (tab) => update({ tab }));
    #scope = span("scope");
    #back = button("← Back", () => history.back());
    #scopeText = "";

    /** @param {(lane: string) => import("../data/pieces.js").Pieces[]} drawn */
    constructor(drawn) {
        this.details = new Details(drawn);
        for (const { id, title, element: panel } of this.#panels) {
            Object.assign(panel, { id, role: "tabpanel", ariaLabel: title, tabIndex: -1 });
            panel.dataset.key = id;
        }
        const bar = div("tab-bar", this.#tabs.element, this.#scope, this.#back);
        const panels = this.#panels.map((panel) => panel.element);
        this.element = div("lower", div("card panels", bar, ...panels), this.details.element);
        watch(null, () => this.refresh());
        onNews("lanes", () => this.refresh());
    }

    refresh() {
        const panels = this.#panels.filter((panel) => panel.applies?.() ?? true);
        const shown = panels.find(({ id }) => id === state.tab) ?? panels[0];
        this.#tabs.show(panels, shown.id);
        for (const panel of this.#panels) panel.element.hidden = panel !== shown;
        this.#back.hidden = facts.origin !== null || !jumps();
        this.#showScope(shown);
        shown.refresh();
        this.details.refresh();
    }

    /** @param {Panel} panel */
    #showScope({ keepsToRange }) {
        const { range } = state;
        const recomputes = source.hasTrace && !facts.live && facts.origin !== null;
        const length = range && format.duration(range.end - range.begin);
        const hint = "The whole trace. Drag on the timeline to select a range.";
        const text = !keepsToRange || !recomputes ? "" : range ? `The selected ${length}` : hint;
        if (text === this.#scopeText) return;
        this.#scopeText = text;
        const clear = () => jump({ range: null, offset: null });
        const chip = element(
            "span",
            { class: "chip" },
            text,
            button("×", clear, { "aria-label": "Clear the selected range" }),
        );
        keepingFocus(() => fill(this.#scope, range && text ? chip : span("hint", text)));
    }
}
