// A row of tabs. It is one stop for the Tab key, and the arrow keys move within it.
import { button, element, fill, keepingFocus } from "./dom.js";

/** @typedef {{id: string, title: string, hint?: string}} Tab */

/** @type {Record<string, number>} */
const STEPS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };

export class Tabs {
    #look = "";

    /**
     * @param {string} name
     * @param {string} className
     * @param {(id: string) => void} choose
     */
    constructor(name, className, choose) {
        this.name = name;
        this.choose = choose;
        this.element = element("div", { class: className, role: "tablist", "aria-label": name });
        this.element.addEventListener("keydown", (event) => {
            if (!STEPS[event.key] || event.altKey) return;
            event.preventDefault();
            const tabs = [...this.element.querySelectorAll("button")];
            const at = tabs.findIndex((tab) => tab === event.target);
            const next = tabs.at((at + STEPS[event.key]) % tabs.length);
            next?.focus();
            next?.click();
        });
    }

    /**
     * @param {Tab[]} tabs
     * @param {string} chosen
     */
    show(tabs, chosen) {
        const look = JSON.stringify([tabs.map(({ id }) => id), chosen]);
        if (look === this.#look) return;
        this.#look = look;
        const buttons = tabs.map(({ id, title, hint }) =>
            button(title, () => this.choose(id), {
                role: "tab",
                "aria-selected": String(id === chosen),
                tabindex: id === chosen ? "0" : "-1",
                "data-key": `${this.name} ${id}`,
                ...(hint && { title: hint }),
            }),
        );
        keepingFocus(() => fill(this.element, ...buttons));
    }
}
