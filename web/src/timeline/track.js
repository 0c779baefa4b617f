// One sequence of intervals or events, in columns, ordered by their beginnings.

export class Track {
    /** @param {import("../data.js").TrackData} data */
    constructor({ kind, level, has, pieces }) {
        const [lasting, labelled, valued] = [..."dlv"].map((letter) => has.includes(letter));
        const room = Math.ceil(pieces.length / (1 + has.length));
        const column = () => new Float64Array(room);
        this.kind = kind;
        this.level = level;
        this.begin = column();
        this.end = column();
        /** The latest end so far, which differs from `end` where pieces overlap. */
        this.reach = column();
        /** How many intervals or events each piece stands for. */
        this.count = column();
        this.busy = column();
        this.greatest = column();
        this.label = new Uint32Array(room);
        /** @type {(number | string)[]} */
        this.value = [];
        this.total = { count: 0, busy: 0, greatest: 0 };

        let size = 0;
        for (let at = 0, time = 0, reach = 0; at < pieces.length; size++) {
            const merged = pieces[at] < 0;
            const count = merged ? -pieces[at++] : 1;
            time += pieces[at++];
            const duration = merged || lasting ? pieces[at++] : 0;
            const busy = merged && lasting ? pieces[at++] : duration;
            let greatest = merged && (lasting || valued) ? pieces[at++] : duration;
            if (labelled) this.label[size] = pieces[at++];
            if (valued) this.value.push(pieces[at++]);
            if (valued && !lasting && !merged) greatest = Number(this.value[size]);
            reach = Math.max(reach, time + duration);
            this.begin[size] = time;
            this.end[size] = time + duration;
            this.reach[size] = reach;
            this.count[size] = count;
            this.busy[size] = busy;
            this.greatest[size] = greatest;
            this.total.count += count;
            this.total.busy += busy;
            this.total.greatest = Math.max(this.total.greatest, greatest);
        }
        this.size = size;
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
