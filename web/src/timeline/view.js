// Turns times into pixels, and moves the visible range.
import { state, update } from "../address.js";
import { facts } from "../data/trace.js";

/** @typedef {import("../address.js").Range} Range */

const LEAST_SPAN = 20;

class View {
    /** Of a lane's canvas, in CSS pixels. */
    width = 0;

    get leastSpan() {
        return LEAST_SPAN * facts.grain;
    }

    get duration() {
        return Math.max(facts.duration, this.leastSpan);
    }

    get span() {
        return state.view ? this.#limit(state.view.end - state.view.begin) : this.duration;
    }

    get begin() {
        return Math.max(0, Math.min(state.view?.begin ?? 0, this.duration - this.span));
    }

    get end() {
        return Math.min(this.begin + this.span, this.duration);
    }

    /** The same as plain numbers, for loops over many pieces. */
    get scale() {
        return new Scale(this.begin, this.span, this.width);
    }

    /** @param {number} span */
    #limit(span) {
        return Math.min(Math.max(span, this.leastSpan), this.duration);
    }

    /**
     * The nearest range that can be shown; null is the whole trace.
     * @param {number} begin
     * @param {number} span
     * @returns {Range | null}
     */
    fit(begin, span) {
        span = this.#limit(span);
        begin = Math.max(0, Math.min(begin, this.duration - span));
        return span < this.duration ? { begin, end: begin + span } : null;
    }

    /**
     * @param {Range} range
     * @param {number} room how many times its length to show
     */
    around({ begin, end }, room) {
        const span = this.#limit((end - begin) * room);
        return this.fit((begin + end - span) / 2, span);
    }

    /**
     * The visible range, moved if it must be to show a part of another.
     * @param {Range} range
     */
    reaching({ begin, end }) {
        const hidden = end < this.begin || begin > this.end;
        return hidden ? this.fit(begin - this.span / 2, this.span) : state.view;
    }

    /**
     * @param {number} factor above 1 zooms in
     * @param {number} anchor the time that stays in its place
     */
    zoom(factor, anchor = this.#centre()) {
        const span = this.#limit(this.span / factor);
        update({ view: this.fit(anchor - ((anchor - this.begin) / this.span) * span, span) });
    }

    #centre() {
        const { begin, end } = state.pick ?? state.range ?? this;
        const middle = state.mark ?? (begin + end) / 2;
        return middle >= this.begin && middle <= this.end ? middle : (this.begin + this.end) / 2;
    }

    /** @param {number} pixels */
    pan(pixels) {
        update({ view: this.fit(this.scale.time(pixels), this.span) });
    }

    /**
     * The whole nanoseconds between two times, in either order.
     * @param {number[]} times
     */
    between(...times) {
        const ends = times.map((time) => Math.round(Math.min(Math.max(time, 0), this.duration)));
        return { begin: Math.min(...ends), end: Math.max(...ends) };
    }
}

/** A range of time, laid over a number of pixels. */
export class Scale {
    /**
     * @param {number} begin
     * @param {number} span
     * @param {number} width
     */
    constructor(begin, span, width) {
        this.begin = begin;
        this.end = begin + span;
        this.span = span;
        this.width = width;
    }

    /** @param {number} time */
    x(time) {
        return ((time - this.begin) / this.span) * this.width;
    }

    /** @param {number} x */
    time(x) {
        return this.begin + (x / this.width) * this.span;
    }
}

export const view = new View();

/** What the event list and the command line are about: the narrowest thing that was chosen. */
export function rangeOfInterest() {
    const { begin, end } = state.pick ?? state.range ?? view;
    return { begin, end };
}
