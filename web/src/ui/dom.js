// Building elements. Strings become text nodes, so a name from a trace is never markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
export function element(tag, attributes = {}, ...children) {
    const made = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    fill(made, ...children);
    return made;
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
    parent.replaceChildren(...children.flatMap((child) => child || []));
}

/**
 * @param {string} className
 * @param {Child[]} children
 */
export const div = (className, ...children) => element("div", { class: className }, ...children);

/**
 * @param {string} className
 * @param {Child[]} children
 */
export const span = (className, ...children) => element("span", { class: className }, ...children);

/**
 * @param {string} text
 * @param {() => void} action
 * @param {Record<string, string>} attributes
 */
export function button(text, action, attributes = {}) {
    const made = element("button", { type: "button", ...attributes }, text);
    made.addEventListener("click", action);
    return made;
}

/**
 * Pairs of a name and a value, as the children of a <dl>.
 * @param {[string, Child, ...unknown[]][]} pairs
 */
export const definitions = (pairs) =>
    pairs.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);

/** @param {string} colour */
export function swatch(colour) {
    const made = span("swatch");
    made.style.background = colour;
    return made;
}

/**
 * Calls `action` once the element is laid out, and whenever its width changes.
 * @param {Element} target
 * @param {(width: number) => void} action
 */
export function onWidth(target, action) {
    let known = 0;
    new ResizeObserver(() => {
        const width = target.clientWidth;
        if (width && width !== known) requestAnimationFrame(() => action(width));
        known = width;
    }).observe(target);
}

/**
 * Gives the keyboard to the control with this `data-key`, and tells whether there is one.
 * @param {string | null | undefined} key
 */
export function focusKey(key) {
    const control = key && document.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (control instanceof HTMLElement) control.focus({ preventScroll: true });
    return !!control && document.activeElement === control;
}

/**
 * Runs what replaces controls, and leaves the keyboard on the successor of the one that had it.
 * Failing that, it goes to the nearest thing around it that can take it.
 * @param {() => void} replace
 */
export function keepingFocus(replace) {
    const active = document.activeElement;
    const around = active?.parentElement?.closest("[tabindex]");
    replace();
    if (document.activeElement === active || focusKey(active?.getAttribute("data-key"))) return;
    if (around instanceof HTMLElement) around.focus({ preventScroll: true });
}
