// The ruler above the lanes, and the strip that shows where the view lies in the whole.
import { update } from "../address.js";
import { RATE_TRACK } from "../data/protocol.js";
import { facts, lanes } from "../data/trace.js";
import * as format from "../format.js";
import { div, element } from "../ui/dom.js";
import { themed } from "../ui/theme.js";
import { countEvents } from "./columns.js";
import { Loader } from "./loader.js";
import { paintArea, prepare, rateSteps } from "./paint.js";
import { Scale, view } from "./view.js";

const TICK_SPACING = 116; // pixels, at least
const RULER_HEIGHT = 22;
const OVERVIEW_HEIGHT = 20;

/** @param {Scale} scale */
export function ticksOf(scale) {
    const least = Math.max((scale.span * TICK_SPACING) / scale.width, facts.grain);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const first = Math.ceil(scale.begin / step);
    const length = Math.floor(scale.end / step) - first + 1;
    return { step, times: Array.from({ length }, (_, i) => (first + i) * step) };
}

export class Axis {
    ruler = element("canvas", { class: "ruler" });
    #chart = element("canvas");
    #window = div("window");
    overview = div("overview", this.#chart, this.#window);
    /** @type {unknown[]} */
    #painted = [];

    /** @param {() => void} changed */
    constructor(changed) {
        this.loader = new Loader(changed, false);
        /** @param {PointerEvent} event */
        const centre = (event) => {
            const x = event.clientX - this.#chart.getBoundingClientRect().left;
            const time = (x / view.width) * view.duration;
            update({ view: view.fit(time - view.span / 2, view.span) });
        };
        this.overview.addEventListener("pointerdown", (event) => {
            this.overview.setPointerCapture(event.pointerId);
            centre(event);
        });
        this.overview.addEventListener("pointermove", (event) => {
            if (this.overview.hasPointerCapture(event.pointerId)) centre(event);
        });
    }

    /** @param {Scale} scale */
    draw(scale) {
        this.#drawRuler(scale);
        const whole = new Scale(0, view.duration, scale.width);
        this.#window.style.left = `${whole.x(scale.begin)}px`;
        this.#window.style.width = `${whole.x(scale.span)}px`;
        const lane = lanes.find(({ rows }) => rows.some(({ track }) => track === RATE_TRACK));
        if (!lane) return;
        this.loader.want([lane.id], whole);
        const rate = this.loader.piecesOf(lane.id)?.find(({ track }) => track === RATE_TRACK);
        const look = [rate, whole.width, whole.span, themed("muted")];
        if (!rate || look.every((part, i) => part === this.#painted[i])) return;
        this.#painted = look;
        const pen = prepare(this.#chart, whole.width, OVERVIEW_HEIGHT);
        const counts = countEvents(rate, whole, rateSteps(whole)).map(Math.sqrt);
        const box = { top: 3, height: OVERVIEW_HEIGHT - 3, width: whole.width };
        pen.lineWidth = 0.3;
        paintArea(pen, box, counts, themed("muted"));
    }

    /** @param {Scale} scale */
    #drawRuler(scale) {
        const pen = prepare(this.ruler, scale.width, RULER_HEIGHT);
        const { step, times } = ticksOf(scale);
        for (const time of times) {
            const x = Math.round(scale.x(time));
            const text = format.offset(time, facts.duration, step);
            pen.fillStyle = themed("line");
            pen.fillRect(x, 5, 1, RULER_HEIGHT);
            pen.fillStyle = themed("muted");
            if (x + 4 + pen.measureText(text).width < scale.width) pen.fillText(text, x + 4, 12);
        }
    }
}
