// Rows under headings that stay in view. The arrow keys walk the rows, and Enter follows one.
import { div, element, fill, keepingFocus } from "./dom.js";

/** @typedef {{cells: HTMLElement[], follow?: () => void, current?: boolean}} GridRow */

/** @type {Record<string, number>} */
const STEPS = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -1e9, End: 1e9 };

export class Grid {
    #head = element("tr");
    #body = element("tbody");
    #table = element("table", {}, element("thead", {}, this.#head), this.#body);
    element = div("grid-box", this.#table);
    /** @type {GridRow[]} */
    #rows = [];

    /** @param {string} name */
    constructor(name) {
        this.name = name;
        this.#table.setAttribute("aria-label", name);
        this.#body.addEventListener("click", (event) => {
            if (event.target instanceof HTMLButtonElement) return;
            // A click that ends the selecting of text is no choice of a row.
            if (getSelection()?.isCollapsed !== false) this.#rows[this.#indexOf(event)]?.follow?.();
        });
        this.#body.addEventListener("keydown", (event) => {
            const at = this.#indexOf(event);
            const onButton = event.target instanceof HTMLButtonElement;
            if (event.key === "Enter" && !onButton) this.#rows[at]?.follow?.();
            else if (STEPS[event.key]) this.#lineAt(at + STEPS[event.key]).focus();
            else return;
            event.preventDefault();
        });
        this.#body.addEventListener("focusin", (event) => {
            const at = this.#indexOf(event);
            for (const line of this.#body.rows)
                for (const stop of [line, ...line.querySelectorAll("button")])
                    stop.tabIndex = line.sectionRowIndex === at ? 0 : -1;
        });
    }

    /** @param {Event} event */
    #indexOf({ target }) {
        return /** @type {Element} */ (target).closest("tr")?.sectionRowIndex ?? -1;
    }

    /** @param {number} index */
    #lineAt(index) {
        return this.#body.rows[Math.min(Math.max(index, 0), this.#rows.length - 1)];
    }

    /**
     * @param {HTMLElement[]} headings
     * @param {GridRow[]} rows
     * @param {boolean} keepWidths so that the columns stay in their places while one filters
     */
    show(headings, rows, keepWidths = false) {
        const widths = [...this.#head.cells].map(
            (cell) => parseFloat(cell.style.width) || cell.getBoundingClientRect().width,
        );
        const keeps = keepWidths && widths.length === headings.length && widths[0] > 0;
        if (keeps) headings.forEach((cell, i) => (cell.style.width = `${widths[i]}px`));
        this.#table.classList.toggle("fixed", keeps);
        this.#rows = rows;
        const lines = rows.map(({ cells, follow }, i) => {
            const attributes = { tabindex: i ? "-1" : "0", "data-key": `${this.name} row ${i}` };
            return element("tr", { ...attributes, class: follow ? "leads" : "" }, ...cells);
        });
        keepingFocus(() => {
            fill(this.#head, ...headings);
            fill(this.#body, ...lines);
        });
        this.element.scrollTop = 0;
        this.mark(rows.findIndex(({ current }) => current));
    }

    /** @param {number} index of the current row, or -1 */
    mark(index) {
        for (const line of this.#body.rows)
            line.setAttribute("aria-current", String(line.sectionRowIndex === index));
        const line = this.#body.rows[index];
        if (!line) return;
        const { scrollTop, clientHeight } = this.element;
        const top = line.offsetTop - this.#head.offsetHeight;
        if (top < scrollTop || line.offsetTop + line.offsetHeight > scrollTop + clientHeight)
            this.element.scrollTop = top - clientHeight / 3;
    }
}
