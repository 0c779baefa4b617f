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

/** @param {string} name of a custom property in style.css */
export function themed(name) {
    const value = known.get(name) ?? getComputedStyle(root).getPropertyValue(`--${name}`).trim();
    known.set(name, value);
    return value;
}

// Dark text is legible on all of them, and they stand out from both backgrounds.
const PALETTE = [
    "#6fa8f5",
    "#f3a65e",
    "#5cc8a0",
    "#ec8fb5",
    "#b39df0",
    "#e6c754",
    "#58c3dc",
    "#f08d80",
    "#a5cf63",
    "#c9a58a",
    "#8e9ce8",
    "#d894dc",
];
const GOLDEN_ANGLE = 137.5;

/** Hands out colours, the most distinct ones to those who ask first. */
export class Palette {
    /** @type {Map<unknown, string>} */
    #given = new Map();

    /** @param {unknown} key */
    of(key) {
        const rank = this.#given.size;
        const colour =
            this.#given.get(key) ?? PALETTE[rank] ?? `hsl(${(rank * GOLDEN_ANGLE) % 360} 38% 70%)`;
        this.#given.set(key, colour);
        return colour;
    }
}

/** The timeline and the flame graph give a function the same colour. */
export const functionColours = new Palette();
