// What the timeline shows now: the visible range, the selected one, and what is highlighted.

/** @typedef {{begin: number, end: number}} Range In nanoseconds after the origin. */

const LEAST_SPAN = 20;

export class View {
    begin = 0;
    /** Of a lane's canvas, in CSS pixels. */
    width = 0;
    /** @type {Range | null} */
    selection = null;
    /** @type {string | null} The thread or function that stands out from the others. */
    highlight = null;
    #pending = false;

    /**
     * @param {import("../data.js").TimelineData} data
     * @param {() => void} draw
     */
    constructor({ duration, grain }, draw) {
        this.leastSpan = LEAST_SPAN * grain;
        this.duration = Math.max(duration, this.leastSpan);
        this.end = this.duration;
        this.draw = draw;
    }

    get span() {
        return this.end - this.begin;
    }

    /** @param {number} time */
    x(time) {
        return ((time - this.begin) / this.span) * this.width;
    }

    /** @param {number} x */
    time(x) {
        return this.begin + (x / this.width) * this.span;
    }

    changed() {
        if (this.#pending) return;
        this.#pending = true;
        requestAnimationFrame(() => {
            this.#pending = false;
            this.draw();
        });
    }

    /**
     * @param {number} begin
     * @param {number} span
     */
    show(begin, span) {
        span = this.#limit(span);
        this.begin = Math.max(0, Math.min(begin, this.duration - span));
        this.end = Math.min(this.begin + span, this.duration);
        this.changed();
    }

    /** @param {number} span */
    #limit(span) {
        return Math.min(Math.max(span, this.leastSpan), this.duration);
    }

    showAll() {
        this.show(0, this.duration);
    }

    /**
     * @param {Range} range
     * @param {number} room how many times its length to show
     */
    frame({ begin, end }, room) {
        const span = this.#limit((end - begin) * room);
        this.show((begin + end - span) / 2, span);
    }

    /**
     * @param {number} factor above 1 zooms in
     * @param {number} anchor the time that stays in its place
     */
    zoom(factor, anchor = this.#centre()) {
        const span = this.#limit(this.span / factor);
        this.show(anchor - ((anchor - this.begin) / this.span) * span, span);
    }

    #centre() {
        const { begin, end } = this.selection ?? this;
        const middle = (begin + end) / 2;
        return middle >= this.begin && middle <= this.end ? middle : (this.begin + this.end) / 2;
    }

    /** @param {number} pixels */
    pan(pixels) {
        this.show(this.time(pixels), this.span);
    }

    /**
     * @param {Range | null} range its ends may be in either order
     * @param {string | null} highlight
     */
    select(range, highlight = null) {
        const ends = [range?.begin ?? 0, range?.end ?? 0].map((time) =>
            Math.round(Math.min(Math.max(time, 0), this.duration)),
        );
        this.selection = range && { begin: Math.min(...ends), end: Math.max(...ends) };
        this.highlight = highlight;
        this.changed();
    }
}
