// Sums pieces up in columns of pixels, for all that is too narrow to draw by itself.

/** @typedef {import("../data/pieces.js").Pieces} Pieces */
/** @typedef {import("./view.js").Scale} Scale */

const MOST_LEVELS = 10;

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
 * @param {Pieces} pieces
 * @param {Scale} scale
 * @param {number} size
 */
export function countEvents(pieces, scale, size) {
    const counts = new Float64Array(size);
    const perNs = size / scale.span;
    const [first, stop] = pieces.between(scale.begin, scale.end);
    let i = first;
    /** @type {(column: number, share: number) => void} */
    const take = (column, share) => {
        counts[column] += share * pieces.count[i];
    };
    for (; i < stop; i++) {
        const left = (pieces.begin[i] - scale.begin) * perNs;
        spread(left, (pieces.end[i] - scale.begin) * perNs, size, take);
    }
    return counts;
}

/**
 * For each pixel, the share of its time that the intervals fill, and the piece that fills the
 * most of it, or -1. Single intervals at least `wide` pixels long are listed instead.
 * @param {Pieces} pieces
 * @param {Scale} scale
 * @param {number} wide
 */
export function measureCover(pieces, scale, wide) {
    const cover = new Float32Array(scale.width);
    const most = new Float32Array(scale.width).fill(-1);
    const leader = new Int32Array(scale.width).fill(-1);
    const perNs = scale.width / scale.span;
    const widePieces = [];
    const [first, stop] = pieces.between(scale.begin, scale.end);
    const { begin, end, count, busy } = pieces;
    for (let i = first; i < stop; i++) {
        const left = (begin[i] - scale.begin) * perNs;
        const right = (end[i] - scale.begin) * perNs;
        if (count[i] === 1 && right - left >= wide) {
            widePieces.push(i);
            continue;
        }
        if (right < 0 || left > scale.width || (right === 0 && left < 0)) continue;
        // A piece without length falls into one column.
        const density = left < right ? (busy[i] * perNs) / (right - left) : 0;
        let column = Math.max(left < right ? left : Math.min(left, scale.width - 1), 0) | 0;
        if (column === scale.width) continue;
        do {
            const part = density * (Math.min(right, column + 1) - Math.max(left, column));
            cover[column] += part;
            if (part > most[column]) {
                most[column] = part;
                leader[column] = i;
            }
        } while (++column < right && column < scale.width);
    }
    return { cover, leader, widePieces };
}

/**
 * For each pixel, the greatest value of a counter; NaN before its first.
 * @param {Pieces} pieces
 * @param {Scale} scale
 */
export function measureLevels(pieces, scale) {
    const levels = new Float64Array(scale.width);
    let [i] = pieces.between(scale.begin, scale.end);
    let level = i ? Number(pieces.value[i - 1]) : NaN;
    for (let column = 0; column < scale.width; column++) {
        const end = scale.time(column + 1);
        let peak = level;
        for (; i < pieces.size && pieces.begin[i] <= end; i++) {
            peak = Number.isNaN(peak) ? pieces.greatest[i] : Math.max(peak, pieces.greatest[i]);
            if (pieces.end[i] > end) break;
            level = Number(pieces.value[i]);
        }
        levels[column] = peak;
    }
    return levels;
}

/**
 * Stacks overlapping intervals in levels. Those that find no room share the last one.
 * @param {Pieces[]} sequences
 * @param {Scale} scale
 * @param {number} wide shorter ones, in pixels, are left out
 */
export function pack(sequences, scale, wide) {
    const least = (wide * scale.span) / scale.width;
    const packed = [];
    for (const pieces of sequences) {
        const [first, stop] = pieces.between(scale.begin, scale.end);
        for (let index = first; index < stop; index++) {
            const [begin, end] = [pieces.begin[index], pieces.end[index]];
            if (pieces.count[index] === 1 && end - begin >= least && end >= scale.begin)
                packed.push({ pieces, index, begin, end, level: 0 });
        }
    }
    packed.sort((a, b) => a.begin - b.begin);
    const ends = [-Infinity];
    for (const piece of packed) {
        const free = ends.findIndex((end) => end <= piece.begin);
        piece.level = free >= 0 ? free : Math.min(ends.length, MOST_LEVELS - 1);
        ends[piece.level] = Math.max(ends[piece.level] ?? -Infinity, piece.end);
    }
    return { packed, levels: ends.length };
}
