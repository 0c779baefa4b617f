// Sums a track up in columns of pixels, for all that is too narrow to draw by itself.

/** @typedef {import("./track.js").Track} Track */
/** @typedef {import("./view.js").View} View */

/**
 * Shares an amount out evenly among the columns between two places.
 * @param {number} left
 * @param {number} right
 * @param {number} size the number of columns
 * @param {(column: number, share: number) => void} take
 */
function spread(left, right, size, take) {
    if (left === right) {
        if (left >= 0 && left <= size) take(Math.min(Math.floor(left), size - 1), 1);
        return;
    }
    for (let column = Math.max(Math.floor(left), 0); column < Math.min(right, size); column++) {
        take(column, (Math.min(right, column + 1) - Math.max(left, column)) / (right - left));
    }
}

/**
 * How many events fall into each of `size` equal steps of the view.
 * @param {Track} track
 * @param {View} view
 * @param {number} size
 */
export function countEvents(track, view, size) {
    const counts = new Float64Array(size);
    const scale = size / view.span;
    const [first, stop] = track.between(view.begin, view.end);
    let i = first;
    /** @type {(column: number, share: number) => void} */
    const take = (column, share) => {
        counts[column] += share * track.count[i];
    };
    for (; i < stop; i++) {
        const left = (track.begin[i] - view.begin) * scale;
        spread(left, (track.end[i] - view.begin) * scale, size, take);
    }
    return counts;
}

/**
 * For each pixel, the share of its time that the intervals fill, and the piece that fills the
 * most of it, or -1. Single intervals at least `wide` pixels long are listed instead.
 * @param {Track} track
 * @param {View} view
 * @param {number} wide
 */
export function measureCover(track, view, wide) {
    const cover = new Float32Array(view.width);
    const most = new Float32Array(view.width).fill(-1);
    const leader = new Int32Array(view.width).fill(-1);
    const scale = view.width / view.span;
    const widePieces = [];
    const [first, stop] = track.between(view.begin, view.end);
    let i = first;
    /** @type {(column: number, share: number) => void} */
    const take = (column, share) => {
        const part = share * track.busy[i] * scale;
        cover[column] += part;
        if (part > most[column]) {
            most[column] = part;
            leader[column] = i;
        }
    };
    for (; i < stop; i++) {
        const left = (track.begin[i] - view.begin) * scale;
        const right = (track.end[i] - view.begin) * scale;
        if (track.count[i] === 1 && right - left >= wide) widePieces.push(i);
        else spread(left, right, view.width, take);
    }
    return { cover, leader, widePieces };
}

/**
 * For each pixel, the most memory that was in use; NaN before the first allocation.
 * @param {Track} track
 * @param {View} view
 */
export function measureLevels(track, view) {
    const levels = new Float64Array(view.width);
    let [i] = track.between(view.begin, view.end);
    let level = i ? Number(track.value[i - 1]) : NaN;
    for (let column = 0; column < view.width; column++) {
        const end = view.time(column + 1);
        let peak = level;
        for (; i < track.size && track.begin[i] <= end; i++) {
            peak = Math.max(peak || 0, track.greatest[i]);
            if (track.end[i] > end) break;
            level = Number(track.value[i]);
        }
        levels[column] = peak;
    }
    return levels;
}
