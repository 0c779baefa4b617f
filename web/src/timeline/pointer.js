// The mouse, the touchpad and the finger on the lanes.
import { hideTip, showTip } from "../tooltip.js";
import { thingAt } from "./describe.js";

const DRAG_THRESHOLD = 4; // pixels
const LINE_HEIGHT = 16;
const ZOOM_PER_PIXEL = 0.01;
const MOST_PIXELS_A_STEP = 40;

/** @param {import("./timeline.js").Timeline} timeline */
export function followPointer(timeline) {
    const { model, view, lanes, surface, cursor, axis } = timeline;
    /** @type {{from: number, last: number, time: number, pans: boolean, moved: boolean} | null} */
    let drag = null;

    const xOf = (/** @type {MouseEvent} */ event) =>
        event.clientX - axis.ruler.getBoundingClientRect().left;

    /** @param {MouseEvent} event */
    function thingUnder(event) {
        const target = document.elementFromPoint(event.clientX, event.clientY);
        const box = lanes.byCanvas.get(target);
        if (!box) return null;
        const y = event.clientY - box.canvas.getBoundingClientRect().top;
        return thingAt(model, view, box.lane, xOf(event), y);
    }

    /** @param {MouseEvent} event */
    function hover(event) {
        const thing = thingUnder(event);
        cursor.hidden = xOf(event) < 0;
        cursor.style.left = `${xOf(event)}px`;
        if (thing) showTip(thing.tip, event.clientX, event.clientY);
        else hideTip();
    }

    surface.addEventListener("pointerdown", (event) => {
        if (!(event.target instanceof HTMLCanvasElement) || event.button > 1) return;
        const x = xOf(event);
        const pans = event.shiftKey || event.button === 1 || event.pointerType === "touch";
        drag = { from: x, last: x, time: view.time(x), pans, moved: false };
        event.target.setPointerCapture(event.pointerId);
    });

    surface.addEventListener("pointermove", (event) => {
        if (!drag) return hover(event);
        const x = xOf(event);
        drag.moved ||= Math.abs(x - drag.from) >= DRAG_THRESHOLD;
        if (!drag.moved) return;
        hideTip();
        cursor.hidden = true;
        const time = view.time(Math.min(Math.max(x, 0), view.width));
        if (drag.pans) view.pan(drag.last - x);
        else view.select({ begin: drag.time, end: time });
        drag.last = x;
    });

    surface.addEventListener("pointerup", (event) => {
        if (drag && !drag.moved) {
            const thing = thingUnder(event);
            view.select(thing?.range ?? null, thing?.highlight);
            hover(event);
        }
        drag = null;
    });

    surface.addEventListener("pointercancel", () => (drag = null));

    surface.addEventListener("pointerleave", (event) => {
        cursor.hidden = true;
        if (event.pointerType !== "touch") hideTip();
    });

    surface.addEventListener("dblclick", (event) => {
        if (!(event.target instanceof HTMLCanvasElement)) return;
        const range = thingUnder(event)?.range;
        if (range && range.end > range.begin) view.frame(range, 1.5);
        else view.zoom(4, view.time(xOf(event)));
        hideTip();
    });

    // A plain wheel is left to scroll the page. A pinch arrives as a wheel with Ctrl.
    /** @param {WheelEvent} event */
    function turn(event) {
        const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_HEIGHT;
        if (event.ctrlKey || event.metaKey) {
            const pixels = Math.min(Math.abs(event.deltaY) * unit, MOST_PIXELS_A_STEP);
            const factor = Math.exp(-Math.sign(event.deltaY) * pixels * ZOOM_PER_PIXEL);
            view.zoom(factor, view.time(Math.max(xOf(event), 0)));
        } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
            view.pan((event.deltaX || event.deltaY) * unit);
        } else {
            return;
        }
        event.preventDefault();
        hideTip();
    }
    surface.addEventListener("wheel", turn, { passive: false });
}
