// The elements of the groups and their lanes. Only the lanes on the screen hold any pixels.
import { button, div, element, fill, span, swatch } from "../dom.js";
import * as format from "../format.js";
import { paintLane, prepare } from "./paint.js";

/** @typedef {import("./model.js").Group} Group */
/** @typedef {import("./model.js").Lane} Lane */

/** @type {Record<string, [string, string][]>} By kind of row: colours, and what they mean. */
const LEGENDS = {
    irq: [
        ["hard-irq", "hard interrupt"],
        ["soft-irq", "soft"],
    ],
    state: [
        ["running", "running"],
        ["runnable", "waiting for a CPU"],
        ["blocked", "blocked"],
        ["asleep", "asleep"],
    ],
    syscall: [
        ["syscall", "system call"],
        ["failed", "failed"],
    ],
};

export class LaneBox {
    canvas = element("canvas");

    /** @param {Lane} lane */
    constructor(lane) {
        this.lane = lane;
        const name = span("name", element("bdi", {}, lane.title));
        const label = div(
            "label",
            lane.colour && swatch(lane.colour),
            name,
            span("detail", lane.detail),
        );
        label.title = lane.title;
        this.element = div("lane", label, this.canvas);
        this.canvas.width = 0;
        this.canvas.style.height = `${lane.height}px`;
    }
}

class GroupBox {
    #filter = "";
    #more = button("", () => this.expand(!this.expanded), { class: "link" });
    expanded = false;

    /** @param {Group} group */
    constructor(group) {
        this.group = group;
        this.boxes = group.lanes.map((lane) => new LaneBox(lane));
        /** @type {Set<LaneBox>} Those that a link has led to. */
        this.revealed = new Set();
        const kinds = new Set(group.lanes.flatMap((lane) => lane.rows.map((row) => row.kind)));
        const legend = [...kinds]
            .flatMap((kind) => LEGENDS[kind] ?? [])
            .map(([colour, meaning]) => span("key", swatch(`var(--${colour})`), meaning));
        const head = div(
            "group-head",
            element("h3", {}, group.title),
            this.#more,
            ...group.notes.map((note) => span("badge", note)),
            span("legend", ...legend),
        );
        this.element = div("group", head, ...this.boxes.map((box) => box.element));
        this.element.dataset.group = group.id;
        this.update();
    }

    /** @param {boolean} expanded */
    expand(expanded) {
        this.expanded = expanded;
        this.revealed.clear();
        this.update();
    }

    /** @param {string} text in lower case */
    filter(text) {
        this.#filter = text;
        this.update();
    }

    update() {
        const { lanes, shown } = this.group;
        this.boxes.forEach((box, rank) => {
            const wanted = this.#filter
                ? box.lane.title.toLowerCase().includes(this.#filter)
                : this.expanded || rank < shown;
            box.element.hidden = !wanted && !this.revealed.has(box);
        });
        this.element.hidden = this.boxes.every((box) => box.element.hidden);
        this.#more.hidden = lanes.length <= shown || this.#filter !== "";
        fill(this.#more, this.expanded ? "show fewer" : `show all ${format.count(lanes.length)}`);
    }
}

export class Lanes {
    /** @type {Set<LaneBox>} */
    #onScreen = new Set();

    /**
     * @param {import("./model.js").Model} model
     * @param {import("./view.js").View} view
     */
    constructor(model, view) {
        this.model = model;
        this.view = view;
        this.groups = model.groups.map((group) => new GroupBox(group));
        this.boxes = this.groups.flatMap((group) => group.boxes);
        /** @type {Map<EventTarget | null, LaneBox>} */
        this.byCanvas = new Map(this.boxes.map((box) => [box.canvas, box]));
        const watcher = new IntersectionObserver((entries) => this.#track(entries), {
            rootMargin: "600px",
        });
        for (const box of this.boxes) watcher.observe(box.canvas);
    }

    /** @param {IntersectionObserverEntry[]} entries */
    #track(entries) {
        for (const { target, isIntersecting } of entries) {
            const box = /** @type {LaneBox} */ (this.byCanvas.get(target));
            if (isIntersecting) this.#onScreen.add(box);
            else if (this.#onScreen.delete(box)) box.canvas.width = 0;
        }
        this.view.changed();
    }

    /** @param {LaneBox} box */
    reveal(box) {
        const group = this.groups.find(({ boxes }) => boxes.includes(box));
        group?.revealed.add(box);
        group?.update();
    }

    /** @param {number[]} ticks */
    draw(ticks) {
        const { model, view } = this;
        for (const { canvas, lane } of this.#onScreen) {
            paintLane({ pen: prepare(canvas, view.width, lane.height), model, view }, lane, ticks);
        }
    }
}
