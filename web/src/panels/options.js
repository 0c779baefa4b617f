// A form for the parameters that an analysis declares.
import { state, update } from "../address.js";
import { element, fill, keepingFocus, span } from "../ui/dom.js";

/** @typedef {import("../data/protocol.js").Analysis} Analysis */

export const THREAD_OPTION = "tid";

/**
 * Files are named only on the server's command line.
 * @param {Analysis | undefined} analysis
 * @returns {import("../data/protocol.js").Parameter[]}
 */
export function optionsOf(analysis) {
    const thread = {
        name: THREAD_OPTION,
        kind: "number",
        value: "TID",
        help: "the thread to explain",
    };
    const declared = analysis?.parameters.filter(({ kind }) => kind !== "binary") ?? [];
    return analysis?.explainsThread ? [thread, ...declared] : declared;
}

/** @param {string} name */
export const optionValue = (name) =>
    state.arg.findLast((arg) => arg.startsWith(`${name}=`))?.slice(name.length + 1);

export class OptionsForm {
    element = element("form", { class: "options", "aria-label": "Options" });
    #look = "";

    constructor() {
        this.element.addEventListener("submit", (event) => {
            event.preventDefault();
            const given = [...this.element.querySelectorAll("input")].filter(({ value }) => value);
            update({ arg: given.map(({ name, value }) => `${name}=${value}`), offset: null });
        });
    }

    /** @param {Analysis | undefined} analysis */
    show(analysis) {
        const look = JSON.stringify([analysis?.name, state.arg]);
        if (look === this.#look) return;
        this.#look = look;
        const fields = optionsOf(analysis).map(({ name, kind, value, help }) => {
            const placeholder = kind === "time" ? "NS" : value;
            const box = element("input", { name, placeholder, "data-key": `option ${name}` });
            box.value = optionValue(name) ?? "";
            return element("label", { title: help }, span("code", `--${name}`), box);
        });
        const run = element("button", { "data-key": "run options" }, "Run");
        keepingFocus(() => fill(this.element, ...fields, run));
    }
}
