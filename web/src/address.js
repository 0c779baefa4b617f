// All that the user has chosen. It is kept in the address, so reload, Back and links restore it.

/** @typedef {{begin: number, end: number}} Range In nanoseconds after the origin. */
/** @typedef {Range & {lane: string, track: string, depth: number}} Pick One thing in a lane. */

/**
 * @typedef {object} State
 * @property {Range | null} view the visible time; null is all of it
 * @property {Range | null} range the selected time, which the panels keep to
 * @property {Pick | null} pick
 * @property {Pick | null} path what the critical path explains
 * @property {number | null} mark the time of the current event
 * @property {string} lane the one that a link led to
 * @property {string} top the lane or heading that is scrolled to the top
 * @property {string} highlight the thread or function that stands out
 * @property {string} search for lanes
 * @property {string[]} pin lanes
 * @property {string[]} fold groups, processes and lanes
 * @property {string[]} all the groups that show every lane
 * @property {string} tab
 * @property {string} table ANALYSIS.TABLE
 * @property {string} sort
 * @property {string} filter
 * @property {number | null} offset of the table's page
 * @property {string[]} is COLUMN=VALUE for the row whose intervals are listed
 * @property {string[]} arg NAME=VALUE for the analysis
 * @property {string} event a glob for the names in the event list
 * @property {string} where
 * @property {string} sql
 * @property {string} flame "bottom-up", or empty
 * @property {string[]} frame the way to the frame that the flame graph is zoomed to
 * @property {string} find in the flame graph
 */

/** @typedef {{read: (texts: string[]) => any, write: (value: any) => string[]}} Codec */

const SAVE_MS = 120; // browsers refuse more frequent changes of the address

/** @param {string} text */
function readRange(text = "") {
    const [, begin, end] = (text.match(/^(-?\d{1,19})\.\.(-?\d{1,19})/) ?? []).map(Number);
    return begin <= end ? { begin, end } : null;
}

/** @param {Range} range */
const writeRange = ({ begin, end }) => `${Math.floor(begin)}..${Math.ceil(end)}`;

/** @type {Record<string, Codec>} What cannot be read is taken as absent. */
const as = {
    text: { read: ([text = ""]) => text, write: (text) => (text ? [text] : []) },
    list: { read: (texts) => texts, write: (texts) => texts },
    number: {
        read: ([text = ""]) => (/^\d{1,19}$/.test(text) ? Number(text) : null),
        write: (number) => (number === null ? [] : [String(number)]),
    },
    range: {
        read: ([text]) => readRange(text),
        write: (range) => (range ? [writeRange(range)] : []),
    },
    pick: {
        read([text = ""]) {
            const [, track, depth, lane] = text.match(/^[^:]*:([^:]*):(\d+):(.*)$/s) ?? [];
            const range = readRange(text);
            return range && lane ? { ...range, track, depth: Number(depth), lane } : null;
        },
        write: (pick) =>
            pick ? [`${writeRange(pick)}:${pick.track}:${pick.depth}:${pick.lane}`] : [],
    },
};

/** @type {Record<keyof State, Codec>} */
const CODECS = {
    view: as.range,
    range: as.range,
    pick: as.pick,
    path: as.pick,
    mark: as.number,
    lane: as.text,
    top: as.text,
    highlight: as.text,
    search: as.text,
    pin: as.list,
    fold: as.list,
    all: as.list,
    tab: as.text,
    table: as.text,
    sort: as.text,
    filter: as.text,
    offset: as.number,
    is: as.list,
    arg: as.list,
    event: as.text,
    where: as.text,
    sql: as.text,
    flame: as.text,
    frame: as.list,
    find: as.text,
};

/** @returns {State} */
function readAddress() {
    const query = new URLSearchParams(location.hash.slice(1));
    const pairs = Object.entries(CODECS).map(([key, { read }]) => [key, read(query.getAll(key))]);
    return Object.fromEntries(pairs);
}

function writeAddress() {
    const query = new URLSearchParams();
    for (const [key, value] of Object.entries(state))
        for (const text of CODECS[/** @type {keyof State} */ (key)].write(value))
            query.append(key, text);
    return `#${String(query).replace(/%2F|%3A/g, decodeURIComponent)}`;
}

/** @type {Readonly<State>} */
export const state = readAddress();

/** @type {{keys: string[] | null, listener: () => void}[]} */
const watchers = [];
/** @type {Set<string>} */
const changed = new Set();
/** @type {Map<number, string>} By place in the history: the key of the control that was left. */
const departures = new Map();
let unsaved = false;
let resting = false;

/** How many jumps lead back from here. */
export const jumps = () => Number(history.state?.jumps ?? 0);

/**
 * @param {(keyof State)[] | null} keys null is all
 * @param {() => void} listener is called once for changes that are made together
 */
export const watch = (keys, listener) => watchers.push({ keys, listener });

function notify() {
    const due = watchers.filter(({ keys }) => !keys || keys.some((key) => changed.has(key)));
    changed.clear();
    for (const { listener } of due) listener();
}

/** @param {Partial<State>} changes */
function apply(changes) {
    for (const [key, value] of Object.entries(changes)) {
        const old = state[/** @type {keyof State} */ (key)];
        if (JSON.stringify(old) === JSON.stringify(value)) continue;
        Object.assign(state, { [key]: value });
        if (!changed.size) queueMicrotask(notify);
        changed.add(key);
    }
}

function save() {
    if (!unsaved || resting) return;
    history.replaceState(history.state, "", writeAddress());
    unsaved = false;
    resting = true;
    setTimeout(() => {
        resting = false;
        save();
    }, SAVE_MS);
}

/** @param {Partial<State>} changes */
export function update(changes) {
    apply(changes);
    unsaved ||= changed.size > 0;
    save();
}

/**
 * A change that Back undoes.
 * @param {Partial<State>} changes
 */
export function jump(changes) {
    const before = writeAddress();
    apply(changes);
    if (writeAddress() === before) return;
    departures.set(jumps(), document.activeElement?.getAttribute("data-key") ?? "");
    history.replaceState(history.state, "", before);
    history.pushState({ jumps: jumps() + 1 }, "", writeAddress());
    unsaved = false;
}

/**
 * Adds a value to a list, or takes it out.
 * @param {"pin" | "fold" | "all"} key
 * @param {string} value
 */
export function toggle(key, value) {
    const others = state[key].filter((each) => each !== value);
    update({ [key]: others.length < state[key].length ? others : [...others, value] });
}

/** @param {(key: string) => void} listener gets the key of the control that a jump had left */
export function onReturn(listener) {
    addEventListener("popstate", () => listener(departures.get(jumps()) ?? ""));
}

addEventListener("popstate", () => {
    unsaved = false;
    apply(readAddress());
});
