// The card that tells all about the thing that was picked, and about its critical path.
import { jump, state, update } from "../address.js";
import { recordsOf } from "../data/protocol.js";
import {
    clockTime,
    facts,
    findLane,
    source,
    timeDoubt,
    titleOf,
    warningsAbout,
} from "../data/trace.js";
import * as format from "../format.js";
import { explain } from "../timeline/explain.js";
import { canExplain, pathQuestion } from "../timeline/path.js";
import { goToLane } from "../timeline/places.js";
import { CommandLine } from "../ui/command.js";
import { button, definitions, div, element, fill, keepingFocus, span, swatch } from "../ui/dom.js";
import { warning } from "../ui/notes.js";
import { Task } from "../ui/task.js";

/** @typedef {import("../address.js").Pick} Pick */

const MOST_CAUSES = 8;

/** @param {Pick} pick */
function actionsFor(pick) {
    const { range } = state;
    const lasts = pick.end > pick.begin;
    const lane = findLane(pick.lane);
    const explains = canExplain(lane);
    const reads = source.hasTrace && !facts.live;
    const where = lane?.kind === "thread" ? `thread.tid == ${lane.number}` : "";
    const own = { begin: pick.begin, end: pick.end };
    /** @type {[unknown, string, () => void][]} */
    const actions = [
        [lasts && explains, "Critical path", () => jump({ path: pick })],
        [
            range && explains && (range.begin !== own.begin || range.end !== own.end),
            "Path of the selected range",
            () => jump({ path: { ...pick, ...range } }),
        ],
        [reads, "Its events", () => jump({ tab: "events", event: "", where })],
        [lasts && reads, "Select its range", () => jump({ range: own, offset: null })],
    ];
    return actions
        .filter(([applies]) => applies)
        .map(([, text, action]) => button(text, action, { "data-key": text }));
}

/** @param {import("../data/protocol.js").TableAnswer} table the explaining analysis's main one */
function causesOf(table) {
    const items = recordsOf(table).map(({ tid, comm, state: cause, total_ns: ns, percent }) => {
        const filled = div("");
        filled.style.width = `max(2px, ${percent}%)`;
        const name = span("name", format.label({ name: comm, number: tid }), span("hint", cause));
        return element("li", {}, name, span("", format.duration(ns)), div("meter", filled));
    });
    const rest = table.rowCount - items.length;
    return [
        ...warningsAbout(table).map(warning),
        element("ol", {}, ...items),
        rest > 0 && element("p", { class: "hint" }, `and ${format.counted(rest, "smaller cause")}`),
        new CommandLine(table.command).element,
    ];
}

export class Details {
    #thing = div("thing");
    #actions = div("actions");
    #causes = div("ranking");
    #thingTask = new Task(this.#thing);
    #pathTask = new Task(this.#causes);
    #pathTitle = element("h3");
    #picked = div(
        "picked",
        button("×", () => update({ pick: null, highlight: "" }), {
            class: "close",
            "aria-label": "Close the details",
        }),
        this.#thingTask.element,
        this.#thing,
        this.#actions,
    );
    #path = div(
        "path",
        button("×", () => update({ path: null }), {
            class: "close",
            "aria-label": "Hide the path",
        }),
        this.#pathTitle,
        this.#pathTask.element,
        this.#causes,
    );
    element = element(
        "aside",
        { id: "details", class: "card", "aria-label": "Details", "aria-live": "polite" },
        this.#picked,
        this.#path,
    );
    #actionsFor = "";

    /** @param {(lane: string) => import("../data/pieces.js").Pieces[]} drawn */
    constructor(drawn) {
        this.drawn = drawn;
    }

    refresh() {
        const { pick, path, range } = state;
        const [picked, explained] = [pick, path].map((each) => findLane(each?.lane ?? ""));
        this.#picked.hidden = !picked;
        this.#path.hidden = !explained;
        this.element.hidden = !picked && !explained;
        this.#thingTask.want(picked && pick, async (ticket) => {
            if (!pick) return;
            keepingFocus(() => fill(this.#thing));
            /** @param {import("../ui/tooltip.js").Tip | null} tip */
            const show = (tip) => tip && !ticket.signal?.aborted && this.#show(pick, tip);
            show(await explain(pick, this.drawn(pick.lane), ticket, show));
        });
        const look = JSON.stringify([picked && pick, range]);
        if (pick && look !== this.#actionsFor)
            keepingFocus(() => fill(this.#actions, ...actionsFor(pick)));
        this.#actionsFor = look;
        this.#pathTask.want(explained && path, async (ticket) => {
            if (!explained || !path) return;
            const length = format.duration(path.end - path.begin);
            fill(this.#pathTitle, `Where ${length} of ${titleOf(explained)} went`);
            this.#scrollToPath();
            const question = { ...pathQuestion(explained, path), limit: MOST_CAUSES };
            fill(this.#causes, ...causesOf(await source.table(question, ticket)));
            this.#scrollToPath();
        });
    }

    #scrollToPath() {
        this.element.scrollTop = this.#picked.offsetHeight;
    }

    /**
     * @param {Pick} pick
     * @param {import("../ui/tooltip.js").Tip} tip
     */
    #show(pick, { title, colour, facts: known, note }) {
        this.element.scrollTop = 0;
        /** @type {[string, import("../ui/dom.js").Child][]} */
        const pairs = known.map(([name, value, lane]) => [
            name,
            lane
                ? button(value, () => goToLane(lane), { class: "link", "data-key": value })
                : value,
        ]);
        pairs.push(["On the trace's clock", format.seconds(clockTime(pick.begin))]);
        keepingFocus(() =>
            fill(
                this.#thing,
                element("h3", {}, colour && swatch(colour), title),
                element("dl", {}, ...definitions(pairs)),
                ...[note, timeDoubt()].map((text) => text && element("p", { class: "hint" }, text)),
            ),
        );
    }
}
