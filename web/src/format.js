// Numbers as people read them, rounded as the commands round them.

const NS_PER_SECOND = 1_000_000_000n;
const TIME_UNITS = ["ns", "µs", "ms", "s"];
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
 * @param {number} value at least 0
 * @param {number} decimals
 */
function fixed(value, decimals) {
    const scale = 10 ** decimals;
    const whole = Math.floor(value * scale + 0.5);
    const fraction = decimals ? `.${String(whole % scale).padStart(decimals, "0")}` : "";
    return count(Math.floor(whole / scale)) + fraction;
}

/**
 * Three digits, in the greatest unit that keeps one of them before the point.
 * @param {number} amount
 * @param {number} step
 * @param {string[]} units
 */
function scaled(amount, step, units) {
    let value = Math.abs(amount);
    let unit = 0;
    for (; value >= step - 0.5 && unit + 1 < units.length; unit++) value /= step;
    const decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    return `${amount < 0 ? "-" : ""}${fixed(value, decimals)} ${units[unit]}`;
}

/** @param {number | string} ns */
export const duration = (ns) => scaled(Number(ns), 1000, TIME_UNITS);

/** @param {number | string} size */
export const bytes = (size) => scaled(Number(size), 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);

/** @param {number} value */
export const percent = (value) => `${value < 0 ? "-" : ""}${fixed(Math.abs(value), 1)}%`;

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
 * A place on the time axis. It is exact if `ns` is a multiple of `step`.
 * @param {number | bigint} ns
 * @param {number} greatest the one that picks the unit
 * @param {number} step tells how many decimals are needed
 */
export function offset(ns, greatest, step = 1) {
    const unit = Math.min(3, Math.floor(Math.log10(Math.max(greatest, 1)) / 3));
    const decimals = Math.max(0, 3 * unit - Math.floor(Math.log10(step)));
    const exact = typeof ns === "bigint" ? ns : BigInt(Math.round(ns));
    const digits = String(exact < 0n ? -exact : exact).padStart(3 * unit + 1, "0");
    const point = digits.length - 3 * unit;
    const fraction = decimals ? `.${digits.slice(point, point + decimals)}` : "";
    return `${exact < 0n ? "-" : ""}${digits.slice(0, point)}${fraction} ${TIME_UNITS[unit]}`;
}

/**
 * @param {string | null | undefined} name
 * @param {number | string | null | undefined} id
 */
export const named = (name, id) => `${name ?? "thread"} (${id})`;

/** @param {{name: string | null, number?: number | string | null}} thing */
export const label = ({ name, number = null }) =>
    number === null ? (name ?? "?") : named(name, number);

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} message of the library, which has no capital and no full stop */
export const sentence = (message) => `${capital(message)}.`;

/** @param {string} column */
export const heading = (column) => column.replace(/_ns$/, "").replaceAll("_", " ");

/**
 * Whether a column of this unit tells which thing a row is about, and not how much.
 * @param {string} unit
 */
export const isIdentity = (unit) => ["none", "text", "address"].includes(unit);

/**
 * @param {import("./data/protocol.js").Cell} value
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
