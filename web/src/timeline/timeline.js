// The timeline: it keeps the lanes, their pieces and all that is drawn in step with the address.
import { onReturn, state, update, watch } from "../address.js";
import { GAP_TRACK } from "../data/protocol.js";
import { ServerGone } from "../data/source.js";
import { facts, findLane, lanes, onNews, source, status, titleOf } from "../data/trace.js";
import * as format from "../format.js";
import { div, element, fill, keepingFocus } from "../ui/dom.js";
import { failure, viewerAdvice, warning } from "../ui/notes.js";
import { Task } from "../ui/task.js";
import { onTheme } from "../ui/theme.js";
import { Axis, ticksOf } from "./axis.js";
import { Controls } from "./controls.js";
import { Keyboard } from "./keyboard.js";
import { LaneList } from "./list.js";
import { Loader } from "./loader.js";
import { hasId, matches, outline, searchText } from "./outline.js";
import { paintOverlay } from "./overlay.js";
import { paintLane, prepare } from "./paint.js";
import { PATH_LANE, findPath } from "./path.js";
import { SURFACE_KEY } from "./places.js";
import { Pointer } from "./pointer.js";
import { view } from "./view.js";

/** @typedef {import("../data/protocol.js").Lane} Lane */
/** @typedef {import("./outline.js").LaneItem} LaneItem */

const MOST_GAP_LANES = 128;

export class Timeline {
    #pinned = new LaneList("lane-list pinned");
    #others = new LaneList("lane-list");
    #overlay = element("canvas", { class: "overlay" });
    #notice = div("notice");
    #spoken = element("span", { class: "unseen", role: "status" });
    #loader = new Loader(() => this.changed());
    #controls = new Controls();
    #pathTask = new Task(this.#pinned.element);
    #pending = false;
    #noticed = "";
    #complaint = "";
    #duration = facts.duration;
    /** @type {Lane[]} */
    #gapLanes = [];
    /** @type {Set<string>} The titles of the threads that the search found. */
    #found = new Set();
    #hasMatch = false;

    axis = new Axis(() => this.changed());
    cursor = element("div", { class: "cursor", hidden: "" });
    arrowNote = element("p", { class: "badge arrow-note" });
    body = div(
        "lanes",
        this.#pinned.element,
        this.#others.element,
        this.#overlay,
        this.cursor,
        this.arrowNote,
    );
    surface = element(
        "div",
        {
            class: "surface",
            tabindex: "0",
            role: "application",
            "aria-label": "Timeline lanes",
            "data-key": SURFACE_KEY,
        },
        div("axis", this.#controls.extent, div("scales", this.axis.overview, this.axis.ruler)),
        this.body,
        this.#spoken,
    );
    element = element(
        "section",
        { id: "timeline", class: "card", "aria-label": "Timeline" },
        this.#controls.toolbar,
        this.#pathTask.element,
        this.#notice,
        this.surface,
        this.#controls.commands,
    );
    keyboard = new Keyboard(this);
    pointer = new Pointer(this);

    /** @type {LaneItem[]} */
    inView = [];
    /** @type {import("../address.js").Range | null} The range that the pointer is selecting. */
    dragged = null;
    /** @type {import("./path.js").Path | null} */
    path = null;

    constructor() {
        const others = this.#others;
        watch(["search", "pin", "fold", "all", "lane", "pick"], () => this.#arrange());
        watch(["search"], () => this.#showFirstMatch());
        watch(["path"], () => this.#followPath());
        watch(null, () => {
            this.#complaint = "";
            this.changed();
        });
        onReturn(() => queueMicrotask(() => others.scrollToTop(state.top)));
        onNews("lanes", () => this.#grow());
        onNews("status", () => status.done || this.changed());
        onNews("contact", () => this.#loader.reset());
        onTheme(() => this.changed());
        others.element.addEventListener("scroll", () => update({ top: others.topKey }));
        this.body.addEventListener("scroll", () => this.changed(), { capture: true });
        for (const type of ["focus", "blur"])
            this.surface.addEventListener(type, () => this.changed());
        this.surface.addEventListener("arrive", () => queueMicrotask(() => this.#arrive()));
        new ResizeObserver(() => this.changed()).observe(others.element);
    }

    /** Starts it, once its element is in the page. */
    start() {
        this.#arrange();
        this.#followPath();
        this.#others.scrollToTop(state.top);
        if (!state.top) this.#others.reveal(state.lane);
    }

    /** A view that reaches the end of a live trace moves along with it. */
    #grow() {
        const growth = facts.duration - this.#duration;
        if (facts.live && state.view && state.view.end >= this.#duration - 1)
            update({ view: view.fit(state.view.begin + growth, view.span) });
        this.#duration = facts.duration;
        this.#arrange();
        this.#followPath();
    }

    #arrange() {
        const onPath = this.path?.steps.flatMap(({ lane }) => lane ?? []) ?? [];
        const { pinned, others } = outline(
            this.path && state.path ? [state.path.lane, ...onPath] : [],
        );
        const top = this.#others.topKey;
        this.#pinned.setItems(this.path ? [this.path.item, ...pinned] : pinned);
        this.#pinned.element.hidden = !this.#pinned.items.length;
        this.#others.setItems(others);
        if (this.#others.find(top)) this.#others.scrollToTop(top);
        const text = searchText();
        const found = text ? lanes.filter((lane) => matches(lane, text)) : [];
        this.#hasMatch = !text || found.length > 0;
        this.#found = new Set(found.filter(({ kind }) => kind === "thread").map(format.label));
        this.#gapLanes = lanes
            .filter(({ rows }) => rows.some(({ track }) => track === GAP_TRACK))
            .slice(0, MOST_GAP_LANES);
        this.changed();
    }

    #showFirstMatch() {
        const text = searchText();
        const found = text ? this.listed().filter(({ lane }) => matches(lane, text)) : [];
        const first = found.find(({ lane }) => hasId(lane, text)) ?? found[0];
        this.#others.element.scrollTop = 0;
        if (first) this.#others.reveal(first.key);
    }

    #followPath() {
        const { path } = state;
        const lane = path && findLane(path.lane);
        this.#pathTask.want(lane && path, async (ticket) => {
            const hadPath = !!this.path;
            this.path = null;
            this.#arrange();
            if (hadPath && !path) this.#others.reveal(state.pick?.lane ?? state.lane);
            // In a report, the details say what it cannot do.
            if (lane && source.hasTrace) this.path = await findPath(lane, path, ticket);
            this.#arrange();
            if (this.path) this.#others.element.scrollTop = 0;
        });
    }

    /** Shows the row that a jump has led to. */
    #arrive() {
        const { item } = this.locate(state.lane) ?? {};
        const { track, depth } = state.pick ?? {};
        const row = item?.rows.find((each) => each.track.name === track && each.depth === depth);
        this.keyboard.row = state.pick ?? (item ? { lane: item.key } : null);
        if (item) this.showRow(item, row ?? item.rows[0]);
        this.element.scrollIntoView({ block: "nearest" });
    }

    /**
     * @param {LaneItem} item
     * @param {import("./rows.js").Row} [row] a lane that arrows only lead to has none
     */
    showRow(item, row) {
        this.locate(item.key)?.list.reveal(item.key, row);
        fill(this.#spoken, titleOf(item.lane), row && `: ${row.track.title}`);
        this.changed();
    }

    /** @param {Error} error of a request that has no place of its own to show it */
    complain(error) {
        if (!(error instanceof ServerGone)) this.#complaint = error.message;
        this.changed();
    }

    /** All the lanes that can be scrolled to. */
    listed() {
        return [...this.#pinned.items, ...this.#others.items].filter(
            (item) => item.kind === "lane",
        );
    }

    /** @param {string} lane */
    locate(lane) {
        for (const list of [this.#pinned, this.#others]) {
            const { item, y = 0 } = list.find(lane) ?? {};
            if (item?.kind === "lane") return { item, y, list };
        }
        return null;
    }

    /** @param {number} clientY */
    laneAt(clientY) {
        return this.#pinned.laneAt(clientY) ?? this.#others.laneAt(clientY);
    }

    /** @param {string} lane */
    piecesOf(lane) {
        return lane === PATH_LANE ? this.path?.pieces : this.#loader.piecesOf(lane);
    }

    /**
     * The gaps that may have taken some of a lane's events: on a CPU its own, and otherwise all.
     * @param {Lane} lane
     */
    gapsOf(lane) {
        const ownGaps = lane.kind === "cpu";
        const gaps = (ownGaps ? [lane] : this.#gapLanes)
            .flatMap(({ id }) => this.piecesOf(id) ?? [])
            .filter(({ track }) => track === GAP_TRACK);
        return { gaps, strongGaps: ownGaps || lane.kind === "trace" };
    }

    changed() {
        if (this.#pending) return;
        this.#pending = true;
        this.surface.setAttribute("aria-busy", "true");
        requestAnimationFrame(() => {
            this.#pending = false;
            this.#draw();
        });
    }

    #draw() {
        const loader = this.#loader;
        const left = this.#controls.extent.offsetWidth;
        view.width = Math.max(this.#others.element.clientWidth - left, 1);
        const { scale } = view;
        const shown = [this.#pinned, this.#others].flatMap((list) => list.render(loader));
        this.inView = shown.map(({ item }) => item);
        const wanted = [...this.inView.map(({ lane }) => lane), ...this.#gapLanes];
        loader.want(wanted.map(({ id }) => id).filter(findLane), scale);

        const ticks = ticksOf(scale).times;
        /** @type {import("./paint.js").Easel["fades"]} */
        let fades = null;
        if (state.highlight) fades = (name) => name !== state.highlight;
        else if (this.#found.size)
            fades = (name, { colour }) => colour === "thread" && !this.#found.has(name);
        for (const { item, canvas, top, bottom } of shown) {
            // A deep stack is higher than a canvas may be.
            const pen = prepare(canvas, scale.width, bottom - top);
            pen.translate(0, -top);
            canvas.style.marginTop = `${top}px`;
            const rows = item.rows.filter((row) => row.top < bottom && row.top + row.height > top);
            paintLane({ pen, scale, fades }, { ...item, rows }, this.piecesOf(item.key), {
                ticks,
                ...this.gapsOf(item.lane),
            });
        }
        this.axis.draw(scale);
        paintOverlay(this.#overlay, this, scale);
        const isCut = facts.groups.some(({ hidden }) => hidden) || loader.depthLimit > 0;
        this.#controls.update(isCut || Object.values(loader.resolutions).some(Boolean));
        this.#notify();
        if (!this.#pending) this.surface.setAttribute("aria-busy", String(loader.busy));
    }

    /** Says why something that the user looks for is not there. */
    #notify() {
        const hidden = facts.groups.reduce((sum, group) => sum + group.hidden, 0);
        const absent = this.inView.some(({ key }) => this.piecesOf(key) === null);
        const steps = format.counted(this.path?.left ?? 0, "shortest step");
        const missing = source.hasTrace ? warning : viewerAdvice;
        const unlisted = `${format.counted(hidden, "less busy lane")} cannot be searched here.`;
        const none = `No lane matches “${state.search.trim()}”${status.done ? "" : " so far"}.`;
        /** @type {[unknown, (sentence: string) => HTMLElement, string][]} */
        const notices = [
            [this.#loader.problem, failure, this.#loader.problem],
            [this.#complaint, failure, this.#complaint],
            [!this.#hasMatch, hidden ? missing : warning, hidden ? `${none} ${unlisted}` : none],
            [
                absent && searchText(),
                missing,
                "This report is too small to draw the less busy lanes.",
            ],
            [
                this.path?.left,
                warning,
                `The path is drawn without its ${steps}. Explain a shorter time to see them.`,
            ],
        ];
        const [, make, sentence = ""] = notices.find(([applies]) => applies) ?? [];
        if (sentence === this.#noticed) return;
        this.#noticed = sentence;
        keepingFocus(() => fill(this.#notice, make?.(sentence)));
    }
}
