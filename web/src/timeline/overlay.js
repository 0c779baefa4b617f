// What is drawn over all the lanes: the selection, arrows, the critical path and the unread part.
import { state } from "../address.js";
import { facts, lanes, status } from "../data/trace.js";
import * as format from "../format.js";
import { themed } from "../ui/theme.js";
import { prepare } from "./paint.js";
import { inRow } from "./rows.js";

/** @typedef {import("./timeline.js").Timeline} Timeline */
/** @typedef {import("./view.js").Scale} Scale */
/** @typedef {import("./paint.js").Strip} Strip */

/**
 * @typedef {object} Sheet
 * @property {CanvasRenderingContext2D} pen
 * @property {Scale} scale
 * @property {number} height
 * @property {(lane: string, track?: string, depth?: number) => Strip | null} stripOf where a row
 *     is, or failing that its lane's first; one out of view is flat, on the edge that hides it
 */

const MOST_ARROWS = 400;
const HEAD = 6; // pixels

/** @param {Strip} strip */
const middle = ({ top, height }) => top + height / 2;

/**
 * A range's edges, kept near the view: a canvas is not exact far from it.
 * @param {Scale} scale
 * @param {import("../address.js").Range} range
 */
const edgesOf = (scale, { begin, end }) =>
    [begin, end].map((time) => Math.min(Math.max(scale.x(time), -4), scale.width + 4));

/**
 * @param {Sheet} sheet
 * @param {import("../address.js").Range} range
 * @param {string} fill
 * @param {string} line
 */
function paintBand({ pen, scale, height }, range, fill, line) {
    const [left, right] = edgesOf(scale, range);
    pen.fillStyle = fill;
    pen.fillRect(left, 0, right - left, height);
    pen.fillStyle = line;
    for (const x of [left, right]) pen.fillRect(Math.min(Math.round(x), right - 1), 0, 1, height);
}

/**
 * @param {Sheet} sheet
 * @param {import("../address.js").Range} range
 * @param {Strip | null} strip
 */
function outline({ pen, scale }, range, strip) {
    const [left, right] = edgesOf(scale, range);
    if (strip?.height) pen.strokeRect(left, strip.top - 1, right - left, strip.height + 2);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {number[]} from
 * @param {number[]} to
 */
function arrow(pen, [x0, y0], [x1, y1]) {
    const angle = Math.atan2(y1 - y0, x1 - x0);
    pen.beginPath();
    pen.moveTo(x0, y0);
    pen.lineTo(x1, y1);
    for (const turn of [-0.45, 0.45]) {
        pen.moveTo(x1, y1);
        pen.lineTo(x1 - HEAD * Math.cos(angle + turn), y1 - HEAD * Math.sin(angle + turn));
    }
    pen.stroke();
}

/**
 * The arrows that leave the lanes in view, unless they are too many to tell apart. Gives a sentence
 * on those that are not drawn, or an empty one.
 * @param {Sheet} sheet
 * @param {Timeline} timeline
 */
function paintArrows({ pen, scale, stripOf }, timeline) {
    const arrows = [];
    let missed = 0;
    for (const { lane, rows } of timeline.inView) {
        for (const row of rows.filter(({ track }) => track.shape === "arrows")) {
            const from = stripOf(lane.id, row.track.name);
            for (const pieces of inRow(timeline.piecesOf(lane.id) ?? [], row)) {
                const [first, stop] = pieces.between(scale.begin, scale.end);
                if (arrows.length + stop - first > MOST_ARROWS)
                    return `Over ${MOST_ARROWS} arrows are too many to draw. Zoom in to see them.`;
                for (let i = first; i < stop; i++) {
                    if (from && pieces.count[i] === 1) arrows.push({ lane, from, pieces, i });
                    else missed += pieces.count[i];
                }
            }
        }
    }
    /** @type {Map<string | undefined, Strip | null>} */
    const elsewhere = new Map();
    pen.strokeStyle = themed("arrow");
    pen.lineWidth = 1;
    for (const { lane, from, pieces, i } of arrows) {
        const { owner } = pieces.labels[pieces.target[i]];
        let to = stripOf(`${lane.group}/${owner}`) ?? elsewhere.get(owner);
        if (to === undefined) {
            const listed = lanes.find((each) => each.owner === owner && stripOf(each.id));
            elsewhere.set(owner, (to = listed ? stripOf(listed.id) : null));
        }
        const [left, right] = [pieces.begin[i], pieces.end[i]].map((time) => scale.x(time));
        if (to) arrow(pen, [left, middle(from)], [right, middle(to)]);
        else missed++;
    }
    if (missed)
        return `Not drawn: ${format.counted(missed, "arrow")}, summarised or to a hidden lane.`;
    const inView = new Set(timeline.inView.map(({ key }) => key));
    const tracks = facts.tracks.filter(({ shape }) => shape === "arrows").map(({ name }) => name);
    const hasMore =
        tracks.length > 0 &&
        lanes.some(({ id, rows }) => !inView.has(id) && rows.some((r) => tracks.includes(r.track)));
    return hasMore ? "Arrows from lanes out of view are not drawn." : "";
}

/**
 * Outlines each step in its thread's lane, and joins it to the next.
 * @param {Sheet} sheet
 * @param {import("./path.js").Step[]} steps
 */
function paintPath(sheet, steps) {
    const { pen, scale, stripOf } = sheet;
    pen.strokeStyle = themed("path");
    pen.lineWidth = 1.5;
    steps.forEach((step, i) => {
        if (step.end < scale.begin || step.begin > scale.end) return;
        const next = steps[i + 1];
        const strip = stripOf(step.lane ?? "");
        outline(sheet, step, strip);
        const to = next?.begin === step.end && next.lane !== step.lane && stripOf(next.lane ?? "");
        const x = scale.x(step.end);
        if (strip && to && strip.top !== to.top) arrow(pen, [x, middle(strip)], [x, middle(to)]);
    });
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Timeline} timeline
 * @param {Scale} scale
 */
export function paintOverlay(canvas, timeline, scale) {
    const { top, height } = timeline.body.getBoundingClientRect();
    const pen = prepare(canvas, scale.width, Math.floor(height));
    /** @type {Sheet["stripOf"]} */
    function stripOf(lane, track, depth = 0) {
        const { item, list, y = 0 } = timeline.locate(lane) ?? {};
        if (!item || !list) return null;
        const row = item.rows.find((r) => r.track.name === track && r.depth === depth) ??
            item.rows[0] ?? { top: 0, height: item.height };
        const box = list.element.getBoundingClientRect();
        const [upper, lower] = [y + row.top, y + row.top + row.height].map((edge) =>
            Math.min(Math.max(edge, box.top), box.bottom),
        );
        return { top: upper - top, height: lower - upper };
    }
    const sheet = { pen, scale, height, stripOf };

    if (!status.done && status.reached < facts.duration)
        paintBand(
            sheet,
            { begin: status.reached, end: Infinity },
            themed("unread"),
            themed("line"),
        );
    const range = timeline.dragged ?? state.range;
    if (range) paintBand(sheet, range, themed("tint"), themed("accent"));
    if (state.mark !== null)
        paintBand(
            sheet,
            { begin: state.mark, end: state.mark + scale.span / scale.width },
            themed("alarm"),
            themed("alarm"),
        );
    const undrawn = paintArrows(sheet, timeline);
    if (timeline.arrowNote.textContent !== undrawn) timeline.arrowNote.textContent = undrawn;
    paintPath(sheet, timeline.path?.steps ?? []);

    const { pick } = state;
    pen.lineWidth = 2;
    pen.strokeStyle = themed("text");
    if (pick) {
        paintBand(sheet, pick, "transparent", themed("guide"));
        outline(sheet, pick, stripOf(pick.lane, pick.track, pick.depth));
    }
    const { row } = timeline.keyboard;
    pen.lineWidth = 1;
    pen.strokeStyle = themed("accent");
    if (row && timeline.surface.matches(":focus-visible"))
        outline(
            sheet,
            { begin: -Infinity, end: Infinity },
            stripOf(row.lane, row.track, row.depth),
        );
}
