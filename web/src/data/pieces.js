// One sequence of intervals or events, in columns, ordered by their beginnings.

/** @typedef {import("./protocol.js").Label} Label */

export class Pieces {
    /**
     * @param {import("./protocol.js").RowData} data
     * @param {Label[]} labels
     */
    constructor({ track, depth, category, has, pieces }, labels) {
        const [lasting, labelled, valued, aimed] = [..."dlvt"].map((part) => has.includes(part));
        const plainLength = 1 + has.length;
        const mergedLength = plainLength + (lasting || valued ? 4 : 3);
        let room = 0;
        for (let at = 0; at < pieces.length; room++)
            at += pieces[at] === "*" ? mergedLength : plainLength;
        const column = () => new Float64Array(room);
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
        const next = () => Number(pieces[at++]);
        for (let time = 0, reach = -Infinity; at < pieces.length; size++) {
            const merged = pieces[at] === "*";
            if (merged) at++;
            this.count[size] = merged ? next() : 1;
            time += next();
            const duration = merged || lasting ? next() : 0;
            this.busy[size] = merged && lasting ? next() : duration;
            this.greatest[size] = merged && (lasting || valued) ? next() : duration;
            if (labelled) this.label[size] = next();
            if (valued) this.value.push(pieces[at++]);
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
 */
export const piecesOf = (rows, labels) => rows.map((row) => new Pieces(row, labels));
