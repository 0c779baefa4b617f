// Sentences about what is missing, doubtful or wrong.
import { facts } from "../data/trace.js";
import { CommandLine } from "./command.js";
import { div, element } from "./dom.js";

/** @param {string} sentence */
export const warning = (sentence) => div("note-box", element("p", {}, sentence));

/** @param {string} sentence */
export const failure = (sentence) =>
    element("div", { class: "note-box failure", role: "alert" }, element("p", {}, sentence));

/**
 * Says what a report cannot do, and how to open the viewer, which can.
 * @param {string} sentence
 */
export function viewerAdvice(sentence) {
    const words = element("p", {}, `${sentence} For that, open the viewer:`);
    return div("note-box advice", words, new CommandLine(facts.viewCommand).element);
}
