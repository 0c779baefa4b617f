// The events of what is picked, selected or visible, and the way from one match to the next.
import { state, update } from "../address.js";
import { boundsOf, clockTime, clockTimeText, facts, offsetOf, source } from "../data/trace.js";
import * as format from "../format.js";
import { rangeOfInterest, view } from "../timeline/view.js";
import { CommandLine } from "../ui/command.js";
import { button, div, element, fill } from "../ui/dom.js";
import { mirror } from "../ui/fields.js";
import { Grid } from "../ui/grid.js";
import { Task } from "../ui/task.js";
import { after, pageAt, pageBefore } from "./event-pages.js";

/** @typedef {import("./event-pages.js").Page} Page */

const REST_MS = 120;
const HEADINGS = ["time", "CPU or stream", "event", "fields"];

const isTimed = () => facts.origin !== null;
const filter = () => ({ event: state.event.trim(), where: state.where.trim() });
const limits = () => ({ ...filter(), ...boundsOf(isTimed() ? rangeOfInterest() : null) });

export class EventsPanel {
    id = "events";
    title = "Events";
    #grid = new Grid("Events");
    #status = element("span", { role: "status" });
    #command = new CommandLine();
    #earlier = button("Earlier", () => this.#turn(-1), { class: "link" });
    #later = button("Later", () => this.#turn(1), { class: "link" });
    #results = div(
        "results",
        this.#grid.element,
        div("foot", this.#status, this.#earlier, this.#later, this.#command.element),
    );
    #task = new Task(this.#results);
    #event = mirror(
        "event",
        element("input", {
            type: "search",
            class: "code",
            "aria-label": "Event names",
            placeholder: "Names, such as: sched_*",
        }),
    );
    #where = mirror(
        "where",
        element("input", {
            type: "search",
            class: "code",
            "aria-label": "Filter events",
            placeholder: 'Fields, as in --where: thread.comm ~ "kworker*" && cpu_id == 0',
        }),
    );
    #form = element(
        "form",
        { class: "toolbar" },
        this.#event,
        this.#where,
        element("button", {}, "Filter"),
        button("↑ Previous", () => this.#step(-1), { title: "The previous match in the trace" }),
        button("↓ Next", () => this.#step(1), { title: "The next match in the trace" }),
    );
    element = div("panel column", this.#form, this.#task.element, this.#results);

    /** @type {Page} */
    #page = { events: [], more: false, command: "", position: { skip: 0 } };
    #current = -1;
    /** The limits that the page was read within, as JSON. */
    #shown = "";
    #queue = Promise.resolve();

    constructor() {
        this.#form.hidden = !source.hasTrace;
        this.#form.addEventListener("submit", (event) => {
            event.preventDefault();
            this.#applyFilter();
        });
        this.#event.addEventListener("input", () => this.#event.value || update({ event: "" }));
        this.#where.addEventListener("input", () => this.#where.value || update({ where: "" }));
    }

    #applyFilter() {
        update({ event: this.#event.value, where: this.#where.value });
    }

    applies = () => !facts.live;

    refresh() {
        const within = limits();
        const key = JSON.stringify(within);
        if (key === this.#shown) return;
        this.#shown = key;
        const { mark } = state;
        const { begin, end } = rangeOfInterest();
        const marked = mark !== null && mark >= begin && mark <= end;
        const position = { begin: marked ? String(clockTime(mark)) : within.begin, skip: 0 };
        /** @type {import("../ui/task.js").Work} */
        const work = async (ticket) => {
            const page = await pageAt(within, position, ticket);
            this.#show(page, marked && page.events[0]?.time === position.begin ? 0 : -1);
        };
        this.#queue = this.#task.run(work, REST_MS);
    }

    /**
     * Goes to another page within the same range.
     * @param {1 | -1} direction
     */
    #turn(direction) {
        this.#queue = this.#task.run(async (ticket) => {
            const page =
                direction > 0
                    ? await pageAt(limits(), after(this.#page), ticket)
                    : await pageBefore(limits(), this.#page.position, ticket);
            if (page?.events.length) this.#show({ ...page, command: this.#page.command }, -1);
            else (direction > 0 ? this.#later : this.#earlier).disabled = true;
        });
    }

    /**
     * Goes to the next or the previous match, wherever in the trace it is.
     * @param {1 | -1} direction
     */
    #step(direction) {
        this.#applyFilter();
        this.refresh();
        this.#queue = this.#queue.then(() => {
            const index = this.#current < 0 ? (direction > 0 ? 0 : -1) : this.#current + direction;
            if (this.#page.events[index] && !this.#results.matches(".void"))
                return this.#choose(index);
            return this.#task.run((ticket) => this.#stepBeyond(direction, ticket));
        });
    }

    /**
     * @param {1 | -1} direction
     * @param {import("../data/source.js").Ticket} ticket
     */
    async #stepBeyond(direction, ticket) {
        const anywhere = filter();
        const page =
            direction > 0
                ? await pageAt(anywhere, after(this.#page), ticket)
                : await pageBefore(anywhere, this.#page.position, ticket);
        if (!page?.events.length)
            return fill(this.#status, `There is no ${direction > 0 ? "later" : "earlier"} match.`);
        // The timeline moves to the match, and the list keeps to what it then shows.
        const match = page.events[direction > 0 ? 0 : page.events.length - 1];
        this.#follow(match);
        const { begin, end } = rangeOfInterest();
        const events = page.events.filter(
            ({ time }) => time === null || (offsetOf(time) >= begin && offsetOf(time) <= end),
        );
        const isCut = events.length < page.events.length;
        const start = { begin: events[0].time ?? undefined, skip: 0 };
        const position = start.begin === page.position.begin ? page.position : start;
        const more = direction < 0 || (page.more && !isCut);
        const { command } = await source.events({ ...limits(), limit: 1 }, ticket);
        this.#show({ events, position, more, command }, events.indexOf(match));
    }

    /** @param {import("../data/protocol.js").TraceEvent} event */
    #follow({ time }) {
        if (time === null) return;
        const mark = offsetOf(time);
        const { pick, range } = state;
        /** @type {<T extends import("../address.js").Range>(chosen: T | null) => T | null} */
        const ifHolding = (chosen) =>
            chosen && chosen.begin <= mark && mark <= chosen.end ? chosen : null;
        const shown = view.reaching({ begin: mark, end: mark });
        update({ mark, view: shown, pick: ifHolding(pick), range: ifHolding(range) });
        this.#shown = JSON.stringify(limits());
    }

    /** @param {number} index */
    #choose(index) {
        this.#current = index;
        this.#grid.mark(index);
        this.#follow(this.#page.events[index]);
    }

    /**
     * @param {Page} page
     * @param {number} current
     */
    #show(page, current) {
        const { events, more, position } = page;
        [this.#page, this.#current] = [page, current];
        const first = isTimed() ? 0 : 1;
        const classes = ["time", "text short", "text short", "text code"].slice(first);
        const rows = events.map(({ time, name, stream, cpu, text }, i) => ({
            cells: [
                time === null ? "–" : clockTimeText(time),
                cpu === null ? stream : `CPU ${cpu}`,
                name,
                text,
            ]
                .slice(first)
                .map((value, column) => element("td", { class: classes[column] }, value)),
            follow: () => this.#choose(i),
            current: i === current,
        }));
        const headings = HEADINGS.slice(first).map((name, i) =>
            element("th", { scope: "col", class: classes[i] }, name),
        );
        this.#grid.show(headings, rows);
        const isFirst = !position.skip && position.begin === limits().begin;
        this.#earlier.disabled = isFirst;
        this.#later.disabled = !more;
        const noun = state.where || state.event ? "matching event" : "event";
        const part = state.pick ? "picked" : state.range ? "selected" : "visible";
        const place = isTimed() ? ` in the ${part} range` : "";
        const amount = format.counted(events.length, noun);
        const some = `${format.count(events.length)} of the ${noun}s`;
        fill(this.#status, (more || !isFirst ? some : amount) + place);
        this.#command.show(page.command);
    }
}
