// The way between a live trace, which can only be followed, and its excerpt, which has everything.
import { pageAddress, takeExcerpt } from "./data/server.js";
import { lostContact, onNews, status } from "./data/trace.js";
import * as format from "./format.js";
import { button, div, element, fill, keepingFocus } from "./ui/dom.js";

/** @typedef {import("./data/protocol.js").Copy} Copy */

const GAINS = "events, queries, tables for a range and full detail";

/** @param {Copy} copy */
const holdsAll = ({ hasEvents, hasEnded, isFlawed, isFull, error }) =>
    hasEvents && hasEnded && !isFlawed && !isFull && !error;

/** @param {Copy} copy */
function sentenceFor({ excerpt, isFinal, isFull, isFlawed, limit, error }) {
    const kept = `The viewer keeps only the first ${format.bytes(limit)} of a live trace`;
    if (error && !excerpt) return `This trace cannot be kept, so it has no ${GAINS}: ${error}.`;
    if (error) return `This is an excerpt of the live trace. No newer one can be taken: ${error}.`;
    if (!excerpt && isFull) return `${kept}, and this one is longer. An excerpt holds that part.`;
    if (!excerpt) return `An excerpt of what has come so far adds ${GAINS}.`;
    if (!isFinal) return "This is an excerpt. More of the live trace may have come since.";
    if (isFull) return `${kept}, so this excerpt ends before the trace does.`;
    return isFlawed ? "This excerpt holds what could be read of the live trace." : "";
}

export function liveNote() {
    const note = div("trouble live-note");
    let shown = "";
    let problem = "";
    let isLeaving = false;

    /** @param {boolean} replaces whether Back skips this page */
    async function explore(replaces) {
        isLeaving = true;
        try {
            await takeExcerpt();
            if (status.copy?.excerpt) location.reload();
            else location[replaces ? "replace" : "assign"](pageAddress(true));
        } catch (error) {
            problem = ` ${format.sentence(/** @type {Error} */ (error).message)}`;
            refresh();
        }
    }

    /** @param {Copy} copy */
    function buttonsFor({ excerpt, isFinal, hasEvents, error }) {
        const take = excerpt ? "Take a new one" : "Take an excerpt";
        const follow = () => location.assign(pageAddress(false));
        return [
            hasEvents &&
                !error &&
                !(excerpt && isFinal) &&
                button(take, () => explore(false), { "data-key": "excerpt" }),
            excerpt > 0 && button("Back to the live trace", follow, { "data-key": "follow" }),
        ];
    }

    function refresh() {
        const copy = lostContact ? null : status.copy;
        if (copy && !copy.excerpt && holdsAll(copy) && !isLeaving) explore(true);
        const key = JSON.stringify([copy, problem]);
        if (key === shown) return;
        shown = key;
        const sentence = copy && sentenceFor(copy);
        const words = element("p", {}, `${sentence}${problem}`);
        keepingFocus(() => fill(note, sentence && div("note-box", words, ...buttonsFor(copy))));
    }
    refresh();
    onNews("status", refresh);
    onNews("contact", refresh);
    return note;
}
