// A scrolling list of headings and lanes. Only those in view have elements, however many there are.
import { div, element, keepingFocus } from "../ui/dom.js";
import { elementOf, lookOf } from "./labels.js";

/** @typedef {import("./outline.js").Item} Item */
/** @typedef {import("./outline.js").LaneItem} LaneItem */

const MARGIN = 120; // pixels beyond the edges that are kept ready

export class LaneList {
    #content = div("lane-content");
    /** @type {Item[]} */
    items = [];
    /** Of each item, and then the end of the last. */
    #tops = [0];
    /** @type {Map<string, number>} */
    #indexes = new Map();
    /** @type {Map<string, {element: HTMLElement, look: string}>} */
    #made = new Map();

    /** @param {string} className */
    constructor(className) {
        this.element = element("div", { class: className, tabindex: "-1" }, this.#content);
    }

    /** @param {Item[]} items */
    setItems(items) {
        this.items = items;
        this.#indexes = new Map(items.map(({ key }, i) => [key, i]));
        this.#tops = [0];
        for (const [i, { height }] of items.entries()) this.#tops.push(this.#tops[i] + height);
        this.#content.style.height = `${this.#tops.at(-1)}px`;
    }

    /** @param {number} y from the top of the first item */
    #indexAt(y) {
        let low = 0;
        for (let high = this.items.length; low < high;) {
            const middle = (low + high) >>> 1;
            if (this.#tops[middle + 1] > y) high = middle;
            else low = middle + 1;
        }
        return low;
    }

    /** The item at the top of the view; empty if that is the first. */
    get topKey() {
        const index = this.#indexAt(this.element.scrollTop + 1);
        return index ? (this.items[index]?.key ?? "") : "";
    }

    /** @param {string} key */
    find(key) {
        const index = this.#indexes.get(key);
        if (index === undefined) return null;
        const { top } = this.element.getBoundingClientRect();
        return { item: this.items[index], y: top + this.#tops[index] - this.element.scrollTop };
    }

    /**
     * The lane at a height in the window, and how far down in it that is.
     * @param {number} clientY
     */
    laneAt(clientY) {
        const { top, bottom } = this.element.getBoundingClientRect();
        const y = clientY - top + this.element.scrollTop;
        const index = this.#indexAt(y);
        const item = this.items[index];
        if (clientY < top || clientY >= bottom || item?.kind !== "lane") return null;
        return { item, y: y - this.#tops[index] };
    }

    /** @param {string} key */
    scrollToTop(key) {
        if (key !== this.topKey) this.element.scrollTop = this.#tops[this.#indexes.get(key) ?? 0];
    }

    /**
     * Scrolls as little as brings an item, or a part of it, into view.
     * @param {string} key
     * @param {{top: number, height: number}} [part]
     */
    reveal(key, part) {
        const index = this.#indexes.get(key);
        if (index === undefined) return;
        const { scrollTop, clientHeight } = this.element;
        const top = this.#tops[index] + (part?.top ?? 0);
        const bottom = top + (part ?? this.items[index]).height;
        const room = Math.min(30, clientHeight / 4);
        const lowered = Math.max(scrollTop, bottom + room - clientHeight);
        if (top < scrollTop || bottom > scrollTop + clientHeight)
            this.element.scrollTop = Math.min(lowered, top - room);
    }

    /**
     * Gives the lanes that now have elements, and the part of each that is near the view.
     * @param {import("./loader.js").Loader} loader
     */
    render(loader) {
        const { scrollTop, clientHeight } = this.element;
        const first = this.#indexAt(scrollTop - MARGIN);
        const near = this.items.slice(first, this.#indexAt(scrollTop + clientHeight + MARGIN) + 1);
        const old = this.#made;
        this.#made = new Map();
        /** @type {{item: LaneItem, canvas: HTMLCanvasElement, top: number, bottom: number}[]} */
        const lanes = [];
        const elements = near.map((item, i) => {
            const look = lookOf(item, loader);
            const kept = old.get(item.key);
            const made = kept?.look === look ? kept : { element: elementOf(item, loader), look };
            made.element.style.top = `${this.#tops[first + i]}px`;
            made.element.style.height = `${item.height}px`;
            this.#made.set(item.key, made);
            const canvas = made.element.querySelector("canvas");
            const above = Math.floor(scrollTop - this.#tops[first + i]);
            const top = Math.max(above - MARGIN, 0);
            const bottom = Math.min(above + clientHeight + MARGIN + 1, item.height);
            if (canvas && item.kind === "lane") lanes.push({ item, canvas, top, bottom });
            return made.element;
        });
        keepingFocus(() => this.#arrange(elements));
        return lanes;
    }

    /**
     * Leaves alone the elements that stay, so that a click or a touch on one goes on.
     * @param {Element[]} elements
     */
    #arrange(elements) {
        const content = this.#content;
        for (const child of [...content.children]) if (!elements.includes(child)) child.remove();
        elements.forEach((child, i) => {
            if (content.children[i] !== child) content.insertBefore(child, content.children[i]);
        });
    }
}
