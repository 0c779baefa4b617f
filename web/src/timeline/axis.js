// The ruler above the lanes, and the strip that shows where the view lies in the whole.
import { div, element } from "../dom.js";
import * as format from "../format.js";
import { themed } from "../theme.js";
import { countEvents } from "./columns.js";
import { paintArea, prepare, rateSteps } from "./paint.js";
import { View } from "./view.js";

const TICK_SPACING = 96; // pixels, at least
const RULER_HEIGHT = 22;
const OVERVIEW_HEIGHT = 20;

/** @param {View} view */
export function ticksOf(view) {
    const least = Math.max((view.span * TICK_SPACING) / view.width, view.leastSpan / 20);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const first = Math.ceil(view.begin / step);
    const length = Math.floor(view.end / step) - first + 1;
    return { step, times: Array.from({ length }, (_, i) => (first + i) * step) };
}

/**
 * Lays an element over a range of its parent.
 * @param {HTMLElement} band
 * @param {View} view
 * @param {import("./view.js").Range | null} range
 */
export function placeBand(band, view, range) {
    band.hidden = !range || range.end < view.begin || range.begin > view.end;
    if (!range) return;
    const left = Math.max(view.x(range.begin), -2);
    band.style.left = `${left}px`;
    band.style.width = `${Math.min(view.x(range.end), view.width + 2) - left}px`;
}

export class Axis {
    ruler = element("canvas", { class: "ruler" });
    #chart = element("canvas");
    #window = div("window");
    overview = div("overview", this.#chart, this.#window);
    #painted = "";

    /**
     * @param {import("./model.js").Model} model
     * @param {View} view
     */
    constructor(model, view) {
        this.view = view;
        this.whole = new View(model.data, () => {});
        this.rate = model.tracks.find((track) => track.kind === "rate");
        /** @param {PointerEvent} event */
        const centre = (event) => {
            const time = this.whole.time(event.clientX - this.#chart.getBoundingClientRect().left);
            view.show(time - view.span / 2, view.span);
        };
        this.overview.addEventListener("pointerdown", (event) => {
            this.overview.setPointerCapture(event.pointerId);
            centre(event);
        });
        this.overview.addEventListener("pointermove", (event) => {
            if (this.overview.hasPointerCapture(event.pointerId)) centre(event);
        });
    }

    draw() {
        this.#drawRuler();
        const { whole, view } = this;
        whole.width = view.width;
        placeBand(this.#window, whole, view);
        const look = `${view.width} ${themed("muted")}`;
        if (look === this.#painted || !this.rate) return;
        this.#painted = look;
        const pen = prepare(this.#chart, view.width, OVERVIEW_HEIGHT);
        const counts = countEvents(this.rate, whole, rateSteps(whole)).map(Math.sqrt);
        const box = { top: 3, height: OVERVIEW_HEIGHT - 3, width: view.width };
        pen.lineWidth = 0.3;
        paintArea(pen, box, counts, themed("muted"));
    }

    #drawRuler() {
        const { view } = this;
        const pen = prepare(this.ruler, view.width, RULER_HEIGHT);
        const { step, times } = ticksOf(view);
        for (const time of times) {
            const x = Math.round(view.x(time));
            const text = format.offset(time, step, view.end);
            pen.fillStyle = themed("line");
            pen.fillRect(x, 5, 1, RULER_HEIGHT);
            pen.fillStyle = themed("muted");
            if (x + 4 + pen.measureText(text).width < view.width) pen.fillText(text, x + 4, 12);
        }
    }
}
