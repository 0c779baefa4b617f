// What stands around the lanes: the buttons, the search, and the commands for the chosen range.
import { jump, jumps, state } from "../address.js";
import { facts, rangeOptions, source } from "../data/trace.js";
import * as format from "../format.js";
import { CommandLine } from "../ui/command.js";
import { button, definitions, div, element, fill, span } from "../ui/dom.js";
import { searchBox } from "../ui/fields.js";
import { KEY_HELP, zoomToSelection } from "./keyboard.js";
import { rangeOfInterest, view } from "./view.js";

export class Controls {
    #back = button("← Back", () => history.back(), { title: "Go back from the last jump" });
    #zoomTo = button("Zoom to selection", zoomToSelection);
    #rangeName = span("range-name");
    #print = new CommandLine();
    #detail = new CommandLine();
    #detailName = span("range-name");
    #detailLine = div("range-line", this.#detailName, this.#detail.element);
    /** How much of the trace is in view. */
    extent = span("span");

    toolbar = div(
        "toolbar",
        this.#back,
        button("+", () => view.zoom(2), { "aria-label": "Zoom in", class: "square" }),
        button("−", () => view.zoom(1 / 2), { "aria-label": "Zoom out", class: "square" }),
        button("Show all", () => jump({ view: null })),
        this.#zoomTo,
        span("hint", "Drag to select · Ctrl + wheel to zoom · Shift + drag to pan"),
        element(
            "details",
            { class: "help" },
            element("summary", {}, "Keys"),
            element("dl", {}, ...definitions(KEY_HELP)),
        ),
        searchBox("search", "Search lanes"),
    );

    commands = div(
        "commands",
        div("range-line", this.#rangeName, this.#print.element),
        this.#detailLine,
    );

    constructor() {
        this.#print.element.id = "print-command";
        this.#detail.element.id = "detail-command";
        this.commands.hidden = facts.live;
    }

    /** @param {boolean} summarised the source has less than every interval */
    update(summarised) {
        const selected = state.pick ?? state.range;
        this.#back.disabled = !jumps();
        this.#zoomTo.disabled = !selected;
        const [length, whole] = [view.span, view.duration].map(format.duration);
        fill(this.extent, view.span === view.duration ? `All ${whole}` : `${length} of ${whole}`);

        const range = rangeOfInterest();
        const name = state.pick ? "Picked" : selected ? "Selected" : "Visible";
        fill(this.#rangeName, `${name} ${format.duration(range.end - range.begin)}`);
        this.#print.show(`unspool print${rangeOptions(range)} ${facts.arguments}`);
        const isPart = range.end - range.begin < facts.duration;
        fill(this.#detailName, isPart ? "In more detail" : "In full detail");
        this.#detail.show(isPart ? facts.reportCommand + rangeOptions(range) : facts.viewCommand);
        this.#detailLine.hidden = source.hasTrace || !summarised;
    }
}
