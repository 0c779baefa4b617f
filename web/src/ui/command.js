// A command line that can be copied.
import { button, div, element, fill } from "./dom.js";

const COPIED_MS = 1200;

export class CommandLine {
    #code = element("code");
    #copy = button("Copy", () => this.#toClipboard(), { "aria-label": "Copy the command" });
    element = div("command", this.#code, this.#copy);

    constructor(text = "") {
        this.show(text);
    }

    /** @param {string} text an empty one hides the line */
    show(text) {
        if (this.#code.textContent !== text) fill(this.#code, text);
        this.element.hidden = !text;
    }

    async #toClipboard() {
        getSelection()?.selectAllChildren(this.#code);
        try {
            await navigator.clipboard.writeText(this.#code.textContent ?? "");
            fill(this.#copy, "Copied");
        } catch {
            fill(this.#copy, "Press Ctrl+C");
        }
        setTimeout(() => fill(this.#copy, "Copy"), COPIED_MS);
    }
}
