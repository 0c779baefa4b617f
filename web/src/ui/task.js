// A series of requests of which only the latest counts. It shows their progress and failures.
import { NeedsViewer, ServerGone } from "../data/source.js";
import { following, lostContact, onNews, status } from "../data/trace.js";
import { button, div, element, fill, keepingFocus } from "./dom.js";
import { failure, viewerAdvice, warning } from "./notes.js";

/** @typedef {(ticket: import("../data/source.js").Ticket) => Promise<void>} Work */

let jobs = 0;

export class Task {
    #meter = element("progress", { "aria-label": "Reading the trace" });
    #cancel = button("Cancel", () => this.#giveUp(), { class: "link" });
    #working = div("working", this.#meter, this.#cancel);
    #outcome = div("outcome");
    element = div("task", this.#working, this.#outcome);

    #key = "";
    #job = "";
    #controller = new AbortController();
    /** @type {(() => void) | null} Repeats what failed for want of the server. */
    #retry = null;

    /** @param {HTMLElement} results are marked while they are out of date, and hidden if wrong */
    constructor(results) {
        this.results = results;
        this.#settle(false);
        onNews("contact", () => lostContact || this.#retry?.());
        onNews("status", () => {
            const { read = 0, total = 0 } = status.jobs.find(({ job }) => job === this.#job) ?? {};
            if (total) this.#meter.value = read / total;
            else this.#meter.removeAttribute("value");
        });
    }

    /**
     * Does nothing if the last request was the same.
     * @param {unknown} request
     * @param {Work} work
     * @param {number} delay milliseconds in which a later request may still take its place
     */
    want(request, work, delay = 0) {
        const key = JSON.stringify(request);
        if (key === this.#key) return;
        this.#key = key;
        this.run(work, delay);
    }

    /**
     * @param {Work} work
     * @param {number} delay
     */
    async run(work, delay = 0) {
        this.#controller.abort();
        const { signal } = (this.#controller = new AbortController());
        const job = (this.#job = `${Date.now().toString(36)}${jobs++}`);
        const retry = () => this.run(work);
        this.#retry = null;
        this.#again = retry;
        this.#working.hidden = false;
        this.results.setAttribute("aria-busy", "true");
        try {
            if (delay) await new Promise((resolve) => setTimeout(resolve, delay));
            if (!signal.aborted) await following(work({ signal, job }));
            if (!signal.aborted) this.#settle(false);
        } catch (error) {
            if (signal.aborted) return;
            if (error instanceof ServerGone) this.#retry = retry;
            const { message } = /** @type {Error} */ (error);
            this.#settle(true, (error instanceof NeedsViewer ? viewerAdvice : failure)(message));
        }
    }

    #again = () => {};

    #giveUp() {
        this.#controller.abort();
        const note = warning("Cancelled.");
        note.append(button("Try again", this.#again, { class: "link" }));
        this.#settle(true, note);
    }

    /**
     * @param {boolean} failed
     * @param {HTMLElement} [note]
     */
    #settle(failed, note) {
        keepingFocus(() => {
            this.#working.hidden = true;
            this.results.removeAttribute("aria-busy");
            this.results.classList.toggle("void", failed);
            fill(this.#outcome, note);
        });
    }
}
