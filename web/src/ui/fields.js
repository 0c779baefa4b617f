// Text boxes whose contents are part of the address.
import { state, update, watch } from "../address.js";
import { element } from "./dom.js";

/** @typedef {"search" | "filter" | "find" | "event" | "where" | "sql"} Key */

/**
 * Shows the state's text in a box, now and after Back.
 * @template {HTMLInputElement | HTMLTextAreaElement} Box
 * @param {Key} key
 * @param {Box} box
 */
export function mirror(key, box) {
    const show = () => {
        if (box.value !== state[key]) box.value = state[key];
    };
    box.dataset.key = key;
    box.spellcheck = false;
    show();
    watch([key], show);
    return box;
}

/**
 * A box that takes effect as one types.
 * @param {Key} key
 * @param {string} label
 * @param {Partial<import("../address.js").State>} also what typing resets
 */
export function searchBox(key, label, also = {}) {
    const input = element("input", { type: "search", placeholder: label, "aria-label": label });
    input.addEventListener("input", () => update({ [key]: input.value, ...also }));
    return mirror(key, input);
}
