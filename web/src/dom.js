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
 * @param {string} placeholder
 * @param {string} label
 * @param {(text: string) => void} action
 */
export function searchBox(placeholder, label, action) {
    const input = element("input", { type: "search", placeholder, "aria-label": label });
    input.addEventListener("input", () => action(input.value.trim().toLowerCase()));
    return input;
}

/**
 * @param {string} id
 * @param {string} title
 * @param {Child[]} children
 */
export function section(id, title, ...children) {
    return element("section", { id, "aria-label": title }, element("h2", {}, title), ...children);
}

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
