// The timeline's section: its controls, its lanes, and the commands for the range it shows.
import { report } from "../data.js";
import { button, div, element, fill, onWidth, searchBox, section, span } from "../dom.js";
import * as format from "../format.js";
import { onTheme } from "../theme.js";
import { Axis, placeBand, ticksOf } from "./axis.js";
import { KEY_HELP, followKeys } from "./keyboard.js";
import { Lanes } from "./lanes.js";
import { Model } from "./model.js";
import { followPointer } from "./pointer.js";
import { View } from "./view.js";

/**
 * Where a link leads. With no `begin`, it is all that the lane has.
 * @typedef {object} Place
 * @property {string} group
 * @property {number | string | null} [id] of the lane's thread or process
 * @property {string | null} [host]
 * @property {number | string | null} [begin] from the clock's origin
 * @property {number | string | null} [duration]
 * @property {string} [highlight]
 */

const COPIED_MS = 1200;

/** @param {string} id */
function commandLine(id) {
    const code = element("code", { id });
    const copy = button("Copy", async () => {
        getSelection()?.selectAllChildren(code);
        try {
            await navigator.clipboard.writeText(code.textContent ?? "");
            fill(copy, "Copied");
        } catch {
            fill(copy, "Press Ctrl+C");
        }
        setTimeout(() => fill(copy, "Copy"), COPIED_MS);
    });
    return { code, copy };
}

function help() {
    const pairs = KEY_HELP.flatMap(([keys, effect]) => [
        element("dt", {}, keys),
        element("dd", {}, effect),
    ]);
    const list = element("dl", {}, ...pairs);
    return element("details", { class: "help" }, element("summary", {}, "Keys"), list);
}

/** @param {import("./model.js").Lane} lane */
function extentOf({ rows }) {
    const tracks = rows.flatMap((row) => row.tracks);
    return {
        begin: Math.min(...tracks.map((track) => track.begin[0])),
        end: Math.max(...tracks.map((track) => track.reach[track.size - 1])),
    };
}

export class Timeline {
    cursor = element("div", { class: "cursor", hidden: "" });
    #band = div("selection");
    #span = span("span");
    #rangeName = span("range-name");
    #detailName = span("range-name", "In full detail");
    #print = commandLine("print-command");
    #detail = commandLine("detail-command");
    #zoomTo = button("Zoom to selection", () => this.zoomToSelection());

    /** @param {import("../data.js").TimelineData} data */
    constructor(data) {
        this.model = new Model(data);
        this.view = new View(data, () => this.#draw());
        this.axis = new Axis(this.model, this.view);
        this.lanes = new Lanes(this.model, this.view);
        this.surface = element(
            "div",
            {
                class: "surface",
                tabindex: "0",
                role: "application",
                "aria-label": "Timeline lanes",
            },
            div("axis", this.#span, div("scales", this.axis.overview, this.axis.ruler)),
            ...this.lanes.groups.map((group) => group.element),
            div("overlay", this.#band, this.cursor),
        );
        const card = div("card timeline", this.#toolbar(), this.surface, this.#commands());
        this.element = section("timeline", "Timeline", card);
        followPointer(this);
        followKeys(this);
        onTheme(() => this.view.changed());
        onWidth(this.axis.ruler, (width) => {
            this.view.width = width;
            this.#draw();
        });
    }

    #toolbar() {
        const { view, lanes } = this;
        return div(
            "toolbar",
            button("+", () => view.zoom(2), { "aria-label": "Zoom in", class: "square" }),
            button("−", () => view.zoom(1 / 2), { "aria-label": "Zoom out", class: "square" }),
            button("Show all", () => view.showAll()),
            this.#zoomTo,
            span("hint", "Drag to select · Ctrl + wheel to zoom · Shift + drag to pan"),
            help(),
            searchBox("Filter lanes", "Filter lanes", (text) => {
                for (const group of lanes.groups) group.filter(text);
            }),
        );
    }

    #commands() {
        const summarised = this.model.groups.some((group) => group.notes.length);
        return div(
            "commands",
            div("command", this.#rangeName, this.#print.code, this.#print.copy),
            summarised && div("command", this.#detailName, this.#detail.code, this.#detail.copy),
        );
    }

    #draw() {
        const { view } = this;
        if (!view.width) return;
        this.axis.draw();
        this.lanes.draw(ticksOf(view).times);
        placeBand(this.#band, view, view.selection);
        this.#zoomTo.disabled = !view.selection;
        const whole = view.span === view.duration;
        const length = format.duration(view.span);
        fill(
            this.#span,
            whole ? `All ${length}` : `${length} of ${format.duration(view.duration)}`,
        );

        const range = view.selection ?? view;
        const name = view.selection ? "Selected" : "Visible";
        fill(this.#rangeName, `${name} ${format.duration(range.end - range.begin)}`);
        const rest = `${this.model.rangeOptions(range)} ${report.arguments}`;
        fill(this.#print.code, `unspool print ${rest}`);
        fill(this.#detail.code, `unspool report -o detail.html ${rest}`);
    }

    zoomToSelection() {
        if (this.view.selection) this.view.frame(this.view.selection, 1.1);
    }

    /**
     * The lane of a place. An ID may have been used twice, so the time decides too.
     * @param {Place} place
     * @param {number | null} time
     */
    #laneOf({ group, id, host }, time) {
        const { boxes = [] } = this.lanes.groups.find((each) => each.group.id === group) ?? {};
        const matches = boxes.filter(
            ({ lane: { owner } }) => id === undefined || (owner.id === id && owner.host === host),
        );
        return (
            matches.find(({ lane }) => time === null || extentOf(lane).end > time) ?? matches.at(0)
        );
    }

    /** @param {Place} place */
    goTo(place) {
        const { view } = this;
        const begin = (place.begin ?? null) === null ? null : this.model.offsetOf(place.begin ?? 0);
        const box = this.#laneOf(place, begin);
        if (begin === null) {
            view.select(null, place.highlight);
            view.frame(box ? extentOf(box.lane) : { begin: 0, end: view.duration }, 1.1);
        } else {
            const range = { begin, end: begin + Number(place.duration ?? 0) };
            view.select(range, place.highlight);
            view.frame(
                { begin, end: range.end > begin ? range.end : begin + view.duration / 1000 },
                3,
            );
        }
        for (const other of this.lanes.boxes)
            other.element.classList.toggle("found", other === box);
        if (box) this.lanes.reveal(box);
        this.surface.focus({ preventScroll: true });
        this.element.scrollIntoView();
        box?.element.scrollIntoView({ block: "nearest" });
    }
}
