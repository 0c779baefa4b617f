// Light and dark, and the colours that canvases need.
import { button } from "./dom.js";

const root = document.documentElement;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
/** @type {(() => void)[]} */
const listeners = [];
/** @type {Map<string, string>} */
const known = new Map();

/** @param {boolean} dark */
function setTheme(dark) {
    root.dataset.theme = dark ? "dark" : "light";
    known.clear();
    for (const listener of listeners) listener();
}

setTheme(prefersDark.matches);
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));

/** @param {() => void} listener */
export const onTheme = (listener) => listeners.push(listener);

export function themeButton() {
    const label = "Switch between light and dark";
    const toggle = () => setTheme(root.dataset.theme !== "dark");
    return button("", toggle, { class: "theme", title: label, "aria-label": label });
}

/** @param {string} name */
const lookUp = (name) =>
    getComputedStyle(root).getPropertyValue(`--${name}`).trim() || colourFor(name);

/** @param {string} name of a custom property in style.css */
export function themed(name) {
    let value = known.get(name);
    if (value === undefined) known.set(name, (value = lookUp(name)));
    return value;
}

// Dark text is legible on all of them, and they stand out from both backgrounds. Their number is a
// prime, so that IDs which are aligned addresses still spread over them.
const PALETTE = `
    #6fa8f5 #f3a65e #5cc8a0 #ec8fb5 #e6c754 #b39df0 #a5cf63 #f08d80 #58c3dc
    #d8b08c #8e9ce8 #84c487 #d894dc #c5c46e #9bbfdd #e9b3a8 #74cfc4`
    .trim()
    .split(/\s+/);

/**
 * The same name or ID has the same colour everywhere, and neighbouring IDs have unlike ones.
 * @param {string | number} key
 */
export function colourFor(key) {
    let hash = typeof key === "number" ? Math.abs(key) : 0;
    if (typeof key === "string")
        for (let i = 0; i < key.length; i++) hash = (Math.imul(hash, 31) + key.charCodeAt(i)) >>> 0;
    return PALETTE[hash % PALETTE.length];
}

/**
 * The colour of text that is legible on another.
 * @param {string} colour as #rrggbb
 */
export function inkOn(colour) {
    const green = parseInt(colour.slice(3, 5), 16);
    return green < 112 ? "#e3e8ef" : "#10151c";
}
