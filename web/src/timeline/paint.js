// Draws a lane on its canvas.
import * as format from "../format.js";
import { themed } from "../theme.js";
import { countEvents, measureCover, measureLevels } from "./columns.js";
import { NOUNS, STATES } from "./model.js";

/** @typedef {import("./model.js").Model} Model */
/** @typedef {import("./model.js").Row} Row */
/** @typedef {import("./track.js").Track} Track */
/** @typedef {import("./view.js").View} View */
/** @typedef {{pen: CanvasRenderingContext2D, model: Model, view: View}} Easel */

const RATE_STEP = 3; // pixels
const WIDE = 2;
const LEAST_TEXT_WIDTH = 26;
const LEAST_PHRASE_WIDTH = 60;
const FADED = 0.22;
const STATE_STACK = ["running", "blocked", "runnable", "asleep"];

/** @param {View} view */
export const rateSteps = (view) => Math.max(1, Math.round(view.width / RATE_STEP));

/**
 * Sizes and clears a canvas, and gives a pen that draws in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function prepare(canvas, width, height) {
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${themed("sans")}`;
    pen.textBaseline = "middle";
    return pen;
}

/**
 * @param {Model} model
 * @param {Track} track
 * @param {number} index
 */
export function colourOf(model, track, index) {
    if (track.kind === "state") return themed(STATES[track.level]);
    if (track.kind === "irq") return themed(track.level ? "hard-irq" : "soft-irq");
    if (track.kind === "syscall" && track.count[index] === 1) {
        const result = Number(track.value[index]);
        if (result < 0 && result >= -4095) return themed("failed");
    }
    return model.colours[track.kind]?.[track.label[index]] ?? themed(track.kind);
}

/**
 * Writes as much of a text as fits between two places.
 * @param {Easel} easel
 * @param {Row} row
 * @param {string} text
 * @param {number} left
 * @param {number} right
 */
function caption({ pen }, row, text, left, right) {
    const room = right - left - 7;
    if (right - left < LEAST_TEXT_WIDTH || row.height < 12) return;
    const width = pen.measureText(text).width;
    const kept = Math.floor((text.length * room) / width) - 2;
    if (width > room && kept < 2) return;
    const shown = width > room ? `${text.slice(0, kept)}…` : text;
    pen.fillText(shown, left + 4, row.top + row.height / 2 + 0.5, room);
}

/**
 * @param {Easel} easel
 * @param {Track} track
 * @param {number} index
 */
function edges({ view }, track, index) {
    return [
        Math.max(view.x(track.begin[index]), 0),
        Math.min(view.x(track.end[index]), view.width),
    ];
}

/**
 * On a CPU, a column is as high as its time was busy. Elsewhere it is as dark.
 * @param {Easel} easel
 * @param {Row} row
 * @param {Track} track
 */
function paintIntervals(easel, row, track) {
    const { pen, model, view } = easel;
    const { cover, leader, widePieces } = measureCover(track, view, WIDE);
    const nameOf = (/** @type {number} */ i) => model.names[track.label[i]];
    const mayFade = view.highlight !== null && track.kind in model.colours;
    const strength = (/** @type {number} */ i) =>
        mayFade && nameOf(i) !== view.highlight ? FADED : 1;
    for (let x = 0; x < view.width; x++) {
        if (leader[x] < 0) continue;
        const share = Math.min(cover[x], 1);
        const height = track.kind === "run" ? Math.max(share * row.height, 2) : row.height;
        const darkness = track.kind === "run" ? 1 : 0.3 + 0.7 * share;
        pen.globalAlpha = strength(leader[x]) * darkness;
        pen.fillStyle = colourOf(model, track, leader[x]);
        pen.fillRect(x, row.top + row.height - height, 1, height);
    }
    for (const i of widePieces) {
        const [left, right] = edges(easel, track, i);
        pen.globalAlpha = strength(i);
        pen.fillStyle = colourOf(model, track, i);
        pen.fillRect(left, row.top, right - left - (right - left > 5 ? 0.75 : 0), row.height);
        const faded = strength(i) < 1;
        pen.globalAlpha = 1;
        pen.fillStyle = themed(faded ? "muted" : track.kind === "syscall" ? "text" : "on-colour");
        const text = track.kind === "block" ? format.bytes(track.value[i]) : nameOf(i);
        caption(easel, row, text, left, right);
    }
    pen.globalAlpha = 1;
    pen.fillStyle = themed("text");
    for (const i of new Set(leader)) {
        if (i < 0 || track.count[i] === 1) continue;
        const [left, right] = edges(easel, track, i);
        if (right - left < LEAST_PHRASE_WIDTH) continue;
        caption(easel, row, format.counted(track.count[i], NOUNS[track.kind]), left, right);
    }
}

/**
 * Each pixel shows the shares of its time in each state, one above the other.
 * @param {Easel} easel
 * @param {Row} row
 */
function paintStates(easel, row) {
    const { pen, view } = easel;
    const filled = new Float32Array(view.width);
    for (const state of STATE_STACK) {
        const track = row.tracks.find(({ level }) => STATES[level] === state);
        if (!track) continue;
        const { cover, leader } = measureCover(track, view, Infinity);
        pen.fillStyle = themed(state);
        for (let x = 0; x < view.width; x++) {
            if (leader[x] < 0) continue;
            const least = state === "asleep" ? 0 : 1.5;
            const height = Math.min(Math.max(cover[x] * row.height, least), row.height - filled[x]);
            filled[x] += height;
            pen.fillRect(x, row.top + row.height - filled[x], 1, height);
        }
        pen.fillStyle = themed(state === "asleep" ? "muted" : "on-colour");
        for (const i of new Set(leader)) {
            if (i < 0 || track.count[i] > 1) continue;
            const [left, right] = edges(easel, track, i);
            if (right - left >= LEAST_PHRASE_WIDTH)
                caption(easel, row, state === "runnable" ? "waiting" : state, left, right);
        }
    }
}

/**
 * An area chart of equal steps, scaled to the highest of them, which it gives.
 * @param {CanvasRenderingContext2D} pen
 * @param {{top: number, height: number, width: number}} box
 * @param {Float64Array} values
 * @param {string} colour
 */
export function paintArea(pen, { top, height, width }, values, colour) {
    const peak = values.reduce((most, value) => (value > most ? value : most), 0);
    const step = width / values.length;
    const outline = new Path2D();
    outline.moveTo(-1, top + height);
    values.forEach((value, i) => {
        const y = top + height - (value / peak || 0) * (height - 1);
        outline.lineTo(i ? i * step : -1, y);
        outline.lineTo((i + 1) * step, y);
    });
    pen.fillStyle = pen.strokeStyle = colour;
    pen.stroke(outline);
    outline.lineTo(width, top + height);
    pen.globalAlpha = 0.28;
    pen.fill(outline);
    pen.globalAlpha = 1;
    return peak;
}

/**
 * @param {Easel} easel
 * @param {Row} row
 */
function paintChart({ pen, view }, row) {
    const [track] = row.tracks;
    const isRate = row.kind === "rate";
    const values = isRate ? countEvents(track, view, rateSteps(view)) : measureLevels(track, view);
    const box = { top: row.top + 13, height: row.height - 13, width: view.width };
    const peak = paintArea(pen, box, values, themed(row.kind));
    const perSecond = (peak * values.length * 1e9) / view.span;
    pen.fillStyle = themed("muted");
    const top = isRate ? `${format.rough(perSecond)} events/s` : format.bytes(peak);
    if (peak) pen.fillText(`up to ${top}`, 4, row.top + 6);
}

/**
 * @param {Easel} easel
 * @param {Row} row
 */
function paintEvents({ pen, view }, row) {
    const counts = countEvents(row.tracks[0], view, view.width);
    const peak = counts.reduce((most, count) => Math.max(most, count), 0);
    pen.fillStyle = themed("event");
    counts.forEach((count, x) => {
        const height = row.height * (0.25 + 0.75 * Math.sqrt(count / peak));
        if (count) pen.fillRect(x, row.top + row.height - height, 1, height);
    });
}

/**
 * @param {Easel} easel
 * @param {Track[]} tracks
 * @param {{top: number, height: number}} box
 * @param {number} strength
 */
function paintGaps(easel, tracks, { top, height }, strength) {
    const { pen, view } = easel;
    if (!tracks.length) return;
    const area = new Path2D();
    for (const track of tracks) {
        const [first, stop] = track.between(view.begin, view.end);
        for (let i = first; i < stop; i++) {
            const [left, right] = edges(easel, track, i);
            if (right >= left) area.rect(left, top, Math.max(right - left, 1), height);
        }
    }
    pen.save();
    pen.clip(area);
    pen.fillStyle = pen.strokeStyle = themed("gap");
    pen.globalAlpha = 0.25 * strength;
    pen.fillRect(0, top, view.width, height);
    pen.globalAlpha = strength;
    pen.beginPath();
    for (let x = -height; x < view.width; x += 6) {
        pen.moveTo(x, top + height);
        pen.lineTo(x + height, top);
    }
    pen.stroke();
    pen.restore();
}

/**
 * @param {Easel} easel
 * @param {import("./model.js").Lane} lane
 * @param {number[]} ticks
 */
export function paintLane(easel, lane, ticks) {
    const { pen, view } = easel;
    pen.fillStyle = themed("grid");
    for (const tick of ticks) pen.fillRect(Math.round(view.x(tick)), 0, 1, lane.height);
    const strength = lane.owner.kind === "cpu" ? 0.6 : 0.14;
    paintGaps(easel, lane.gaps, { top: 0, height: lane.height }, strength);
    for (const row of lane.rows) {
        if (row.kind === "rate" || row.kind === "memory") paintChart(easel, row);
        else if (row.kind === "state") paintStates(easel, row);
        else if (row.kind === "event") paintEvents(easel, row);
        else if (row.kind === "gap") paintGaps(easel, row.tracks, row, 1);
        else for (const track of row.tracks) paintIntervals(easel, row, track);
    }
}
