// Numbers as people read them, rounded as the commands round them.

const NS_PER_SECOND = 1_000_000_000n;
const grouped = new Intl.NumberFormat("en-US");
const short = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number | string} value */
export const count = (value) => grouped.format(typeof value === "string" ? BigInt(value) : value);

/** @param {number} value */
export const rough = (value) => short.format(value);

/**
 * @param {number | string} value
 * @param {string} noun
 */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/**
 * Three digits, in the greatest unit that keeps one of them before the point.
 * @param {number} value
 * @param {number} step
 * @param {string[]} units
 */
function scaled(value, step, units) {
    let unit = 0;
    for (; value >= step - 0.5 && unit + 1 < units.length; unit++) value /= step;
    const decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    const rounded = Math.round(value * 10 ** decimals) / 10 ** decimals;
    return `${decimals ? rounded.toFixed(decimals) : count(rounded)} ${units[unit]}`;
}

/** @param {number | string} ns */
export const duration = (ns) => scaled(Number(ns), 1000, ["ns", "µs", "ms", "s"]);

/** @param {number | string} size */
export const bytes = (size) => scaled(Number(size), 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);

/** @param {number} value */
export const percent = (value) => `${value.toFixed(1)}%`;

/**
 * A time as --begin takes it.
 * @param {bigint} time
 */
export function seconds(time) {
    const size = time < 0n ? -time : time;
    const fraction = String(size % NS_PER_SECOND).padStart(9, "0");
    return `${time < 0n ? "-" : ""}${size / NS_PER_SECOND}.${fraction}`;
}

/** @param {bigint} time */
export function date(time) {
    const text = new Date(Number(time / 1_000_000n)).toISOString();
    return `${text.slice(0, 10)} ${text.slice(11, 19)} UTC`;
}

/**
 * A place on the time axis, with as many decimals as tell steps of `step` apart.
 * @param {number} ns
 * @param {number} step
 * @param {number} greatest the one that picks the unit
 */
export function offset(ns, step = 1, greatest = ns) {
    const unit = Math.min(3, Math.floor(Math.log10(Math.max(greatest, 1)) / 3));
    const decimals = Math.max(0, 3 * unit - Math.floor(Math.log10(step)));
    return `${(ns / 1000 ** unit).toFixed(decimals)} ${["ns", "µs", "ms", "s"][unit]}`;
}

/**
 * @param {string | null | undefined} name
 * @param {number | string | null | undefined} id
 */
export const named = (name, id) => `${name ?? "thread"} (${id})`;

/**
 * @param {import("./data.js").Cell} value
 * @param {string} unit
 */
export function cell(value, unit) {
    if (value === null) return "–";
    switch (unit) {
        case "count":
            return count(value);
        case "duration":
            return duration(value);
        case "bytes":
            return bytes(value);
        case "percent":
            return percent(Number(value));
        case "time":
            return seconds(BigInt(value));
        case "address":
            return `0x${BigInt(value).toString(16)}`;
        default:
            return String(value);
    }
}
