// The bar that shares the window's height between the timeline and the panels.
import { element } from "./dom.js";

const [LEAST, FIRST, MOST] = [10, 58, 90]; // percent for the timeline
const KEY_STEP = 8;

/** @param {HTMLElement} parent holds both, and gets the style property --upper */
export function splitter(parent) {
    const bar = element("div", {
        class: "splitter",
        role: "separator",
        tabindex: "0",
        "aria-label": "Height of the timeline",
        "aria-valuemin": String(LEAST),
        "aria-valuemax": String(MOST),
    });
    let share = FIRST;
    /** @param {number} wanted */
    function resize(wanted) {
        share = Math.min(Math.max(wanted, LEAST), MOST);
        parent.style.setProperty("--upper", `${share}%`);
        bar.setAttribute("aria-valuenow", share.toFixed(0));
    }
    resize(FIRST);
    bar.addEventListener("pointerdown", (event) => bar.setPointerCapture(event.pointerId));
    bar.addEventListener("pointermove", (event) => {
        const { top, height } = parent.getBoundingClientRect();
        if (bar.hasPointerCapture(event.pointerId)) resize((100 * (event.clientY - top)) / height);
    });
    bar.addEventListener("dblclick", () => resize(share === FIRST ? LEAST : FIRST));
    bar.addEventListener("keydown", (event) => {
        const step = { ArrowUp: -KEY_STEP, ArrowDown: KEY_STEP }[event.key];
        if (!step) return;
        event.preventDefault();
        resize(share + step);
    });
    return bar;
}
