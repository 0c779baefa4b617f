// Arranges the tracks in groups, lanes and rows.
import * as format from "../format.js";
import { Palette, functionColours } from "../theme.js";
import { Track } from "./track.js";

/** @typedef {import("../data.js").LaneData} LaneData */
/** @typedef {Omit<LaneData, "tracks"> & {tracks: Track[]}} Owner */

/**
 * A strip of a lane, with tracks of one kind.
 * @typedef {{kind: string, tracks: Track[], top: number, height: number}} Row
 */

/**
 * @typedef {object} Lane
 * @property {Owner} owner
 * @property {string} title
 * @property {string} detail
 * @property {string} [colour]
 * @property {Row[]} rows
 * @property {number} height
 * @property {Track[]} gaps those that may have taken some of its events
 */

/**
 * @typedef {object} Group
 * @property {string} id
 * @property {string} title
 * @property {Lane[]} lanes
 * @property {number} shown how many lanes it starts with
 * @property {string[]} notes what it summarises or leaves out
 */

/** By usp_thread_state, which is the level of a state track. */
export const STATES = ["unknown", "running", "runnable", "asleep", "blocked"];

/** @type {Record<string, string>} What a track of each kind holds. */
export const NOUNS = {
    run: "run",
    irq: "interrupt",
    state: "interval",
    syscall: "system call",
    call: "call",
    block: "request",
    gap: "gap",
    event: "event",
    rate: "event",
    memory: "change",
};

const PADDING = 3;
const LEAST_LANE_HEIGHT = 20;
/** @type {Record<string, number>} */
const ROW_HEIGHTS = {
    rate: 50,
    memory: 50,
    gap: 16,
    irq: 5,
    run: 24,
    state: 13,
    syscall: 13,
    call: 16,
    block: 16,
    event: 14,
};

/**
 * @param {Owner} owner
 * @param {string} kind
 */
const tracksOf = (owner, kind) => owner.tracks.filter((track) => track.kind === kind);

/**
 * Each depth of a call stack has a row. All tracks of another kind share one.
 * @param {Owner} owner
 * @param {string[]} kinds
 */
function layOutRows(owner, kinds) {
    /** @type {Row[]} */
    const rows = [];
    let top = PADDING;
    for (const kind of kinds) {
        const tracks = tracksOf(owner, kind).sort((a, b) => a.level - b.level);
        for (const sharing of kind === "call" ? tracks.map((track) => [track]) : [tracks]) {
            if (!sharing.length) continue;
            rows.push({ kind, tracks: sharing, top, height: ROW_HEIGHTS[kind] });
            top += ROW_HEIGHTS[kind] + 1;
        }
    }
    return { rows, height: Math.max(top + PADDING - 1, LEAST_LANE_HEIGHT) };
}

export class Model {
    /** @param {import("../data.js").TimelineData} data */
    constructor(data) {
        this.data = data;
        this.origin = BigInt(data.origin);
        /** @type {Owner[]} */
        this.owners = data.lanes.map((lane) => ({
            ...lane,
            tracks: lane.tracks.map((track) => new Track(track)),
        }));
        this.tracks = this.owners.flatMap((owner) => owner.tracks);
        this.gaps = this.tracks.filter((track) => track.kind === "gap");
        this.severalHosts = new Set(this.owners.flatMap((owner) => owner.host ?? [])).size > 1;
        /** What each label is called. */
        this.names = data.labels.map(({ name, id }) =>
            id === undefined ? (name ?? "?") : format.named(name, id),
        );
        this.threadColours = new Palette();
        /** @type {Record<string, string[]>} By kind of track, and then by label. */
        this.colours = {
            run: this.#colourLabels("run", this.threadColours),
            call: this.#colourLabels("call", functionColours),
        };
        this.groups = this.#arrange().filter((group) => group.lanes.length);
    }

    /**
     * @param {string} kind
     * @param {Palette} palette
     */
    #colourLabels(kind, palette) {
        const { labels } = this.data;
        const totals = new Float64Array(labels.length);
        for (const { size, label, busy } of this.tracks.filter((track) => track.kind === kind)) {
            for (let i = 0; i < size; i++) totals[label[i]] += busy[i] + 1;
        }
        const used = [...totals.keys()].filter((index) => totals[index]);
        const colours = labels.map(() => "");
        for (const index of used.sort((a, b) => totals[b] - totals[a])) {
            colours[index] = palette.of(labels[index].thread ?? labels[index].name);
        }
        return colours;
    }

    /** @param {Owner} owner */
    #titleOf({ kind, name, id, host }) {
        if (kind === "trace") return "All events";
        const title =
            kind === "cpu" ? `CPU ${id}` : id === undefined ? `${name}` : format.named(name, id);
        return this.severalHosts && host ? `${title} on ${host}` : title;
    }

    /**
     * The lanes of the owners that have a track of one of the kinds.
     * @param {string[]} kinds
     * @param {(owner: Owner) => string} detailOf
     * @returns {Lane[]}
     */
    #lanes(kinds, detailOf = () => "") {
        const owners = this.owners.filter(({ tracks }) =>
            tracks.some((track) => kinds.includes(track.kind)),
        );
        return owners.map((owner) => ({
            owner,
            title: this.#titleOf(owner),
            detail: detailOf(owner),
            colour: tracksOf(owner, "state").length ? this.threadColours.of(owner.thread) : "",
            gaps: owner.kind === "cpu" ? tracksOf(owner, "gap") : this.gaps,
            ...layOutRows(owner, kinds),
        }));
    }

    /** @returns {Lane[]} */
    #gapLane() {
        const owner = { kind: "trace", name: null, host: null, tracks: this.gaps };
        const lane = { owner, title: "Lost events", detail: "", gaps: [] };
        return this.gaps.length ? [{ ...lane, ...layOutRows(owner, ["gap"]) }] : [];
    }

    /**
     * @param {string} id
     * @param {string} title
     * @param {Lane[]} lanes
     * @param {number} shown
     * @returns {Group}
     */
    #group(id, title, lanes, shown) {
        const { resolutions, hiddenLanes, depthLimit } = this.data;
        const kinds = lanes.flatMap((lane) => lane.rows.map((row) => row.kind));
        const resolution = kinds.reduce((most, kind) => Math.max(most, resolutions[kind]), 0);
        const hidden = hiddenLanes[lanes[0]?.owner.kind];
        const notes = [];
        if (resolution) notes.push(`summary: merged within ${format.duration(resolution)}`);
        if (hidden) notes.push(`${format.count(hidden)} less busy ones are left out`);
        if (id === "calls" && depthLimit) notes.push(`only the outer ${depthLimit} frames`);
        return { id, title, lanes, shown: lanes.length > shown + 1 ? shown : lanes.length, notes };
    }

    #arrange() {
        const total = (/** @type {Owner} */ owner, /** @type {string} */ kind) =>
            tracksOf(owner, kind)[0].total;
        const rate = this.#lanes(["rate"], (owner) => format.rough(total(owner, "rate").count));
        const cpus = this.#lanes(["irq", "run"]).sort(
            ({ owner: a }, { owner: b }) =>
                String(a.host).localeCompare(String(b.host)) || Number(a.id) - Number(b.id),
        );
        const threads = this.#lanes(["state", "syscall"]);
        const calls = this.#lanes(["call"]);
        const memory = this.#lanes(["memory"]);
        const disks = this.#lanes(["block"], (owner) => format.rough(total(owner, "block").count));
        const events = this.#lanes(["event"], (owner) => format.rough(total(owner, "event").count));
        const hasIntervals = cpus.length || threads.length || calls.length;
        return [
            this.#group("rate", "Event rate", [...rate, ...this.#gapLane()], 2),
            this.#group("cpus", "CPUs", cpus, 16),
            this.#group("threads", "Threads", threads, 8),
            this.#group("calls", "Call stacks", calls, 4),
            this.#group("memory", "Memory in use", memory, 3),
            this.#group("disks", "Disk requests", disks, 4),
            this.#group(
                "events",
                hasIntervals ? "Other events" : "Events",
                events,
                hasIntervals ? 4 : 24,
            ),
        ];
    }

    /**
     * @param {number | string} time from the clock's origin
     */
    offsetOf(time) {
        return Number(BigInt(time) - this.origin);
    }

    /**
     * The options that select a time range, both ends included.
     * @param {import("./view.js").Range} range
     */
    rangeOptions({ begin, end }) {
        const first = this.origin + BigInt(Math.floor(begin));
        const last = this.origin + BigInt(Math.ceil(end)) + BigInt(this.data.grain - 1);
        return `--begin ${format.seconds(first)} --end ${format.seconds(last)}`;
    }
}
