// Draws a lane on its canvas, by the shapes of its tracks.
import { GAP_TRACK, RATE_TRACK } from "../data/protocol.js";
import * as format from "../format.js";
import { inkOn, themed } from "../ui/theme.js";
import { Bars, rgbOf } from "./bars.js";
import { countEvents, measureCover, measureLevels, pack } from "./columns.js";
import { canHighlight, colourOf, nameOf } from "./looks.js";
import { inRow } from "./rows.js";

/** @typedef {import("./rows.js").Row} Row */
/** @typedef {import("../data/pieces.js").Pieces} Pieces */
/** @typedef {import("./view.js").Scale} Scale */
/** @typedef {{top: number, height: number}} Strip */

/**
 * @typedef {object} Easel
 * @property {CanvasRenderingContext2D} pen
 * @property {Scale} scale
 * @property {((name: string, track: import("../data/protocol.js").Track) => boolean) | null} fades
 * null if nothing does
 */

/** @typedef {(easel: Easel, row: Row, sequences: Pieces[]) => void} Painter */

export const WIDE = 2; // pixels that an interval needs to be drawn by itself
const RATE_STEP = 3;
const LEAST_TEXT_WIDTH = 26;
const LEAST_PHRASE_WIDTH = 60;
const LEAST_TEXT_HEIGHT = 12;
const FADED = 0.22;
const QUIET_COLOUR = "asleep"; // that of a state in which nothing happens

/** @param {Scale} scale */
export const rateSteps = (scale) => Math.max(1, Math.round(scale.width / RATE_STEP));

/**
 * Sizes and clears a canvas, and gives a pen that draws in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function prepare(canvas, width, height) {
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    canvas.style.width = `${width}px`;
    canvas.style.height = `${height}px`;
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${themed("sans")}`;
    pen.textBaseline = "middle";
    return pen;
}

/**
 * Writes as much of a text as fits between two places.
 * @param {Easel} easel
 * @param {Strip} strip
 * @param {string} text
 * @param {number} left
 * @param {number} right
 */
function caption({ pen }, { top, height }, text, left, right) {
    const room = right - left - 7;
    if (right - left < LEAST_TEXT_WIDTH || height < LEAST_TEXT_HEIGHT) return;
    const width = pen.measureText(text).width;
    const kept = Math.floor((text.length * room) / width) - 2;
    if (width > room && kept < 2) return;
    const shown = width > room ? `${text.slice(0, kept)}…` : text;
    pen.fillText(shown, left + 4, top + height / 2 + 0.5, room);
}

/**
 * @param {Easel} easel
 * @param {Pieces} pieces
 * @param {number} index
 */
function edges({ scale }, pieces, index) {
    return [
        Math.max(scale.x(pieces.begin[index]), 0),
        Math.min(scale.x(pieces.end[index]), scale.width),
    ];
}

/**
 * @param {Easel} easel
 * @param {Row} row
 * @param {Pieces} pieces
 * @param {number} index
 */
const strengthOf = ({ fades }, { track }, pieces, index) =>
    fades && canHighlight(track) && fades(nameOf(track, pieces, index), track) ? FADED : 1;

/**
 * @param {Easel} easel
 * @param {Row} row
 * @param {Pieces} pieces
 * @param {number} index
 */
function paintBox(easel, row, pieces, index) {
    const { pen } = easel;
    const [left, right] = edges(easel, pieces, index);
    if (right <= left) return;
    const colour = colourOf(row.track, pieces, index);
    const strength = strengthOf(easel, row, pieces, index);
    pen.globalAlpha = strength;
    pen.fillStyle = colour;
    pen.fillRect(left, row.top, right - left - (right - left > 5 ? 0.75 : 0), row.height);
    pen.globalAlpha = 1;
    pen.fillStyle = strength < 1 ? themed("muted") : inkOn(colour);
    caption(easel, row, nameOf(row.track, pieces, index), left, right);
}

/**
 * Gives each piece's colour for a bar.
 * @param {Row} row
 * @param {Pieces} pieces
 * @returns {(index: number) => number}
 */
function barColours({ track }, pieces) {
    if (!track.categories[pieces.category]) return (index) => rgbOf(colourOf(track, pieces, index));
    const rgb = rgbOf(colourOf(track, pieces, 0));
    return () => rgb;
}

/**
 * The pieces that lead in some column, and are wide enough for a phrase.
 * @param {Easel} easel
 * @param {Pieces} pieces
 * @param {Int32Array} leader
 */
function roomyLeaders({ scale }, pieces, leader) {
    const least = (LEAST_PHRASE_WIDTH * scale.span) / scale.width;
    /** @type {Set<number>} */
    const found = new Set();
    for (let x = 0, last = -1; x < leader.length; last = leader[x++]) {
        const i = leader[x];
        if (i < 0 || i === last) continue;
        const seen = Math.min(pieces.end[i], scale.end) - Math.max(pieces.begin[i], scale.begin);
        if (seen >= least) found.add(i);
    }
    return found;
}

/**
 * Draws what is too narrow for a box, and gives the rest of each sequence. On a CPU, a column is as
 * high as its time was busy. Elsewhere it is as dark.
 * @param {Easel} easel
 * @param {Row} row
 * @param {Pieces[]} sequences
 */
function paintNarrow(easel, row, sequences) {
    const { pen, scale } = easel;
    const byHeight = row.track.scheduler === "runs";
    const bars = new Bars(scale.width, row);
    const measured = sequences.map((pieces) => {
        const { cover, leader, widePieces } = measureCover(pieces, scale, WIDE);
        const rgbAt = barColours(row, pieces);
        for (let x = 0; x < scale.width; x++) {
            if (leader[x] < 0) continue;
            const share = Math.min(cover[x], 1);
            const height = byHeight ? Math.max(share * row.height, 2) : row.height;
            const darkness = byHeight ? 1 : 0.3 + 0.7 * share;
            const strength = strengthOf(easel, row, pieces, leader[x]) * darkness;
            bars.add(x, 0, height, rgbAt(leader[x]), strength);
        }
        return { pieces, widePieces, roomy: roomyLeaders(easel, pieces, leader) };
    });
    bars.draw(pen);
    pen.fillStyle = themed("text");
    for (const { pieces, roomy } of measured) {
        for (const i of roomy) {
            if (pieces.count[i] === 1) continue;
            const [left, right] = edges(easel, pieces, i);
            caption(easel, row, format.counted(pieces.count[i], row.track.noun), left, right);
        }
    }
    return measured;
}

/** @type {Painter} */
function paintNested(easel, row, sequences) {
    for (const { pieces, widePieces } of paintNarrow(easel, row, sequences))
        for (const index of widePieces) paintBox(easel, row, pieces, index);
}

/** @type {Painter} */
function paintOverlapping(easel, row, sequences) {
    paintNarrow(easel, row, sequences);
    const { packed, levels } = pack(sequences, easel.scale, WIDE);
    const step = (row.height + 1) / levels;
    for (const { pieces, index, level } of packed)
        paintBox(easel, { ...row, top: row.top + level * step, height: step - 1 }, pieces, index);
}

/** @type {Painter} Each pixel shows the shares of its time in each state, one above the other. */
function paintStates(easel, row, sequences) {
    const { pen, scale } = easel;
    const filled = new Float32Array(scale.width);
    const isQuiet = (/** @type {Pieces} */ pieces) =>
        row.track.categories[pieces.category]?.colour === QUIET_COLOUR;
    const stacked = [...sequences].sort((a, b) => +isQuiet(a) - +isQuiet(b));
    const bars = new Bars(scale.width, row);
    const measured = stacked.map((pieces) => {
        const { cover, leader } = measureCover(pieces, scale, Infinity);
        const least = isQuiet(pieces) ? 0 : 1.5;
        const rgbAt = barColours(row, pieces);
        for (let x = 0; x < scale.width; x++) {
            if (leader[x] < 0) continue;
            const height = Math.min(Math.max(cover[x] * row.height, least), row.height - filled[x]);
            if (height > 0) bars.add(x, filled[x], height, rgbAt(leader[x]), 1);
            filled[x] += height;
        }
        return { pieces, roomy: roomyLeaders(easel, pieces, leader) };
    });
    bars.draw(pen);
    for (const { pieces, roomy } of measured) {
        for (const i of roomy) {
            if (pieces.count[i] > 1) continue;
            const [left, right] = edges(easel, pieces, i);
            const colour = colourOf(row.track, pieces, i);
            pen.fillStyle = isQuiet(pieces) ? themed("muted") : inkOn(colour);
            caption(easel, row, nameOf(row.track, pieces, i), left, right);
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

/** @type {Painter} */
function paintChart({ pen, scale }, { track, top, height }, [pieces]) {
    const isRate = track.name === RATE_TRACK;
    const values = isRate
        ? countEvents(pieces, scale, rateSteps(scale))
        : measureLevels(pieces, scale);
    const box = { top: top + 13, height: height - 13, width: scale.width };
    const peak = paintArea(pen, box, values, colourOf(track, pieces, 0));
    const text = isRate
        ? `${format.rough((peak * values.length * 1e9) / scale.span)} events/s`
        : format.cell(peak, track.value?.unit ?? "count");
    pen.fillStyle = themed("muted");
    if (peak) pen.fillText(`up to ${text}`, 4, top + 6);
}

/** @type {Painter} */
function paintMarks({ pen, scale }, row, [pieces]) {
    const counts = countEvents(pieces, scale, scale.width);
    const peak = counts.reduce((most, count) => Math.max(most, count), 0);
    const rgb = rgbOf(colourOf(row.track, pieces, 0));
    const bars = new Bars(scale.width, row);
    counts.forEach((count, x) => {
        if (count) bars.add(x, 0, row.height * (0.25 + 0.75 * Math.sqrt(count / peak)), rgb, 1);
    });
    bars.draw(pen);
}

/** @type {Painter} An arrow's lane has its tail. The rest is drawn over all the lanes. */
function paintTails({ pen, scale }, row, sequences) {
    for (const pieces of sequences) {
        const [first, stop] = pieces.between(scale.begin, scale.end);
        pen.fillStyle = colourOf(row.track, pieces, 0);
        for (let i = first; i < stop; i++)
            pen.fillRect(scale.x(pieces.begin[i]) - 1, row.top, 2, row.height);
    }
}

/**
 * @param {Easel} easel
 * @param {Pieces[]} sequences
 * @param {{top: number, height: number}} box
 * @param {number} strength
 */
function paintGaps(easel, sequences, { top, height }, strength) {
    const { pen, scale } = easel;
    if (!sequences.length) return;
    const area = new Path2D();
    for (const pieces of sequences) {
        const [first, stop] = pieces.between(scale.begin, scale.end);
        for (let i = first; i < stop; i++) {
            const [left, right] = edges(easel, pieces, i);
            if (right >= left) area.rect(left, top, Math.max(right - left, 1), height);
        }
    }
    pen.save();
    pen.clip(area);
    pen.fillStyle = pen.strokeStyle = themed("gap");
    pen.globalAlpha = 0.25 * strength;
    pen.fillRect(0, top, scale.width, height);
    pen.globalAlpha = strength;
    pen.beginPath();
    for (let x = -height; x < scale.width; x += 6) {
        pen.moveTo(x, top + height);
        pen.lineTo(x + height, top);
    }
    pen.stroke();
    pen.restore();
}

/** @type {Record<import("../data/protocol.js").Track["shape"], Painter>} */
const PAINTERS = {
    nested: paintNested,
    overlapping: paintOverlapping,
    states: paintStates,
    counter: paintChart,
    marks: paintMarks,
    arrows: paintTails,
};

/**
 * @param {Easel} easel
 * @param {import("./rows.js").Layout} layout
 * @param {Pieces[] | null | undefined} all null if a report has left them out
 * @param {{ticks: number[], gaps: Pieces[], strongGaps: boolean}} ground
 */
export function paintLane(easel, { rows, height }, all, { ticks, gaps, strongGaps }) {
    const { pen, scale } = easel;
    pen.fillStyle = themed("grid");
    for (const tick of ticks) pen.fillRect(Math.round(scale.x(tick)), 0, 1, height);
    paintGaps(easel, gaps, { top: 0, height }, strongGaps ? 0.6 : 0.14);
    pen.fillStyle = themed("muted");
    if (all === null) pen.fillText("Left out to keep this report small", 4, 11);
    for (const row of rows) {
        const sequences = inRow(all ?? [], row);
        if (!sequences.length) continue;
        if (row.track.name === GAP_TRACK) paintGaps(easel, sequences, row, 1);
        else if (row.track.name === RATE_TRACK) paintChart(easel, row, sequences);
        else PAINTERS[row.track.shape](easel, row, sequences);
    }
}
