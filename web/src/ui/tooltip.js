// The one box that tells what a thing is.
import { definitions, div, element, fill, swatch } from "./dom.js";

/** @typedef {[name: string, value: string, lane?: string]} Fact It may lead to a lane. */
/** @typedef {{title: string, colour?: string, facts: Fact[], note?: string}} Tip */

const MARGIN = 14;
const box = element("div", { id: "tooltip", role: "status", hidden: "" });
document.body.append(box);
addEventListener("scroll", hideTip, { passive: true });

/**
 * @param {Tip} tip
 * @param {number} x in the window
 * @param {number} y
 */
export function showTip({ title, colour, facts, note }, x, y) {
    fill(
        box,
        element("strong", {}, colour && swatch(colour), title),
        element("dl", {}, ...definitions(facts)),
        note && div("note", note),
    );
    box.hidden = false;
    const { offsetWidth: width, offsetHeight: height } = box;
    const left = Math.min(x + MARGIN, document.documentElement.clientWidth - width - 4);
    const top = y + MARGIN + height < innerHeight ? y + MARGIN : y - MARGIN - height;
    box.style.transform = `translate(${Math.max(left, 4)}px, ${Math.max(top, 4)}px)`;
}

export function hideTip() {
    box.hidden = true;
}
