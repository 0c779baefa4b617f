// The keys of the timeline. They walk through the rows, and through the things in a row.
import { div } from "../dom.js";
import { hideTip, showTip } from "../tooltip.js";
import { describe, nextPiece } from "./describe.js";

const ZOOM_STEP = 1.6;
const PAN_STEP = 0.15; // of the width

export const KEY_HELP = [
    ["Drag, click", "select a range, or one thing"],
    ["Double click", "zoom to a thing"],
    ["Ctrl + wheel, + −, W S", "zoom"],
    ["Shift + drag or wheel, ← →, A D", "pan"],
    ["↑ ↓", "go to another row"],
    ["N P", "select the row's next or previous thing"],
    ["Enter", "zoom to the selection"],
    ["Esc", "clear the selection"],
    ["0, Home", "show everything"],
];

/** @param {import("./timeline.js").Timeline} timeline */
export function followKeys(timeline) {
    const { model, view, lanes, surface } = timeline;
    const marker = div("row-marker");
    /** @type {import("./model.js").Row | undefined} */
    let current;

    /** @param {number} step */
    function goToRow(step) {
        const places = lanes.boxes
            .filter((box) => !box.element.hidden)
            .flatMap((box) => box.lane.rows.map((row) => ({ box, row })));
        const at = places.findIndex(({ row }) => row === current);
        const place = places.at(at < 0 ? 0 : Math.min(Math.max(at + step, 0), places.length - 1));
        if (!place) return undefined;
        current = place.row;
        marker.style.top = `${current.top - 1}px`;
        marker.style.height = `${current.height + 2}px`;
        place.box.element.append(marker);
        marker.scrollIntoView({ block: "nearest" });
        return place;
    }

    /** @param {1 | -1} direction */
    function goToThing(direction) {
        const place = goToRow(0);
        const from = view.selection?.begin ?? (direction > 0 ? view.begin - 1 : view.end + 1);
        const piece = place && nextPiece(place.row, from, direction);
        if (!piece) return;
        const { tip, range, highlight } = describe(model, place.box.lane, piece);
        view.select(range, highlight);
        if (range.end < view.begin || range.begin > view.end) {
            view.show(range.begin - view.span / 2, view.span);
        }
        // Scrolling to the row would hide a tip that is shown any sooner.
        requestAnimationFrame(() => {
            const { left } = place.box.canvas.getBoundingClientRect();
            const x = left + Math.max(view.x(range.begin), 0);
            showTip(tip, x, marker.getBoundingClientRect().bottom);
        });
    }

    /** @type {[string[], () => void][]} */
    const actions = [
        [["+", "=", "w"], () => view.zoom(ZOOM_STEP)],
        [["-", "s"], () => view.zoom(1 / ZOOM_STEP)],
        [["arrowleft", "a"], () => view.pan(-PAN_STEP * view.width)],
        [["arrowright", "d"], () => view.pan(PAN_STEP * view.width)],
        [["arrowup"], () => goToRow(-1)],
        [["arrowdown"], () => goToRow(1)],
        [["n"], () => goToThing(1)],
        [["p"], () => goToThing(-1)],
        [["enter"], () => timeline.zoomToSelection()],
        [["escape"], () => view.select(null)],
        [["0", "home"], () => view.showAll()],
    ];

    surface.addEventListener("keydown", (event) => {
        const action = actions.find(([keys]) => keys.includes(event.key.toLowerCase()))?.[1];
        const modified = event.ctrlKey || event.metaKey || event.altKey;
        if (!action || modified || event.target !== surface) return;
        event.preventDefault();
        hideTip();
        action();
    });
    surface.addEventListener("blur", hideTip);
}
