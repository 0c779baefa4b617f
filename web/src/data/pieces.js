// One sequence of intervals or events, in columns, ordered by their beginnings.

/** @typedef {import("./protocol.js").Label} Label */

const ESCAPE_WORD = -(2 ** 31);
const MERGED_WORD = ESCAPE_WORD + 1;
const COLUMNS = 6; // of numbers, which share one allocation

/**
 * A row's parts as words, and those of them that do not fit in one.
 * @param {import("./protocol.js").RowData} row
 * @param {Int32Array} [packed] the words of its drawing
 */
function partsOf({ pieces, firstWord = 0, wordCount = 0 }, packed) {
    if (packed) return { words: packed.subarray(firstWord, firstWord + wordCount), others: pieces };
    const words = new Int32Array(pieces.length);
    /** @type {import("./protocol.js").Cell[]} */
    const others = [];
    pieces.forEach((part, i) => {
        const fits = typeof part === "number" && Math.abs(part) < -MERGED_WORD;
        words[i] = fits ? part : part === "*" ? MERGED_WORD : ESCAPE_WORD;
        if (words[i] === ESCAPE_WORD) others.push(part);
    });
    return { words, others };
}

export class Pieces {
    /**
     * @param {import("./protocol.js").RowData} data
     * @param {Label[]} labels
     * @param {Int32Array} [packed]
     */
    constructor(data, labels, packed) {
        const { track, depth, category, has } = data;
        const { words, others } = partsOf(data, packed);
        const [lasting, labelled, valued, aimed] = [..."dlvt"].map((part) => has.includes(part));
        const plainLength = 1 + has.length;
        const mergedLength = plainLength + (lasting || valued ? 4 : 3);
        let room = 0;
        for (let at = 0; at < words.length; room++)
            at += words[at] === MERGED_WORD ? mergedLength : plainLength;
        const columns = new Float64Array(COLUMNS * room);
        let made = 0;
        const column = () => columns.subarray(room * made, room * ++made);
        this.track = track;
        this.depth = depth;
        this.category = category;
        this.labels = labels;
        this.begin = column();
        this.end = column();
        /** The latest end so far, which differs from `end` where pieces overlap. */
        this.reach = column();
        /** How many intervals or events each piece stands for. */
        this.count = column();
        this.busy = column();
        this.greatest = column();
        this.label = new Uint32Array(room);
        this.target = new Uint32Array(aimed ? room : 0);
        /** @type {import("./protocol.js").Cell[]} */
        this.value = [];

        let size = 0;
        let at = 0;
        let other = 0;
        const nextCell = () => (words[at++] === ESCAPE_WORD ? others[other++] : words[at - 1]);
        const next = () => (words[at] === ESCAPE_WORD ? Number(nextCell()) : words[at++]);
        for (let time = 0, reach = -Infinity; at < words.length; size++) {
            const merged = words[at] === MERGED_WORD;
            if (merged) at++;
            this.count[size] = merged ? next() : 1;
            time += next();
            const duration = merged || lasting ? next() : 0;
            this.busy[size] = merged && lasting ? next() : duration;
            this.greatest[size] = merged && (lasting || valued) ? next() : duration;
            if (labelled) this.label[size] = next();
            if (valued) this.value.push(nextCell());
            if (aimed) this.target[size] = next();
            if (valued && !lasting && !merged) this.greatest[size] = Number(this.value[size]);
            reach = Math.max(reach, time + duration);
            this.begin[size] = time;
            this.end[size] = time + duration;
            this.reach[size] = reach;
        }
        this.size = size;
    }

    /** @param {number} index */
    labelOf(index) {
        return this.labels[this.label[index]];
    }

    /**
     * The pieces that may touch a time range: the first one, and the one after the last.
     * @param {number} begin
     * @param {number} end
     */
    between(begin, end) {
        const first = this.search((i) => this.reach[i] >= begin);
        return [first, this.search((i) => this.begin[i] > end)];
    }

    /**
     * The piece with just these bounds, or -1.
     * @param {number} begin
     * @param {number} end
     */
    find(begin, end) {
        let index = this.search((i) => this.begin[i] >= begin);
        for (; index < this.size && this.begin[index] === begin; index++)
            if (this.end[index] === end) return index;
        return -1;
    }

    /**
     * The first piece that passes a test which all later ones pass too, or `size`.
     * @param {(index: number) => boolean} passes
     */
    search(passes) {
        let low = 0;
        for (let high = this.size; low < high;) {
            const middle = (low + high) >>> 1;
            if (passes(middle)) high = middle;
            else low = middle + 1;
        }
        return low;
    }
}

/**
 * @param {import("./protocol.js").RowData[]} rows
 * @param {Label[]} labels
 * @param {Int32Array} [packed]
 */
export const piecesOf = (rows, labels, packed) =>
    rows.map((row) => new Pieces(row, labels, packed));
