// Decides which lanes are listed, under which headings and in what order.
import { state } from "../address.js";
import { facts, findLane, lanes, titleOf } from "../data/trace.js";
import * as format from "../format.js";
import { canFold, layOut } from "./rows.js";

/** @typedef {import("../data/protocol.js").Lane} Lane */
/** @typedef {import("../data/protocol.js").Group} Group */

/** @typedef {{key: string, height: number, folded: boolean}} Entry */
/** @typedef {Entry & {kind: "group", group: Group, count: number, hasMore: boolean}} GroupItem */
/** @typedef {Entry & {kind: "process", title: string, shown: number, count: number}} ProcessItem */
/**
 * @typedef {object} LaneParts
 * @property {"lane"} kind
 * @property {Lane} lane
 * @property {import("./rows.js").Row[]} rows
 * @property {boolean} indented
 */
/** @typedef {Entry & LaneParts} LaneItem */
/** @typedef {GroupItem | ProcessItem | LaneItem} Item */

const PATH_GROUP = "threads on the path";
const [GROUP_HEIGHT, PROCESS_HEIGHT] = [25, 21];
// A group starts with its first few lanes, so that the groups below it can be found.
const [FIRST_CPUS, FIRST_LANES, FIRST_HEIGHT] = [16, 12, 420];

/**
 * @param {Lane} lane
 * @param {boolean} indented
 * @returns {LaneItem}
 */
function laneItem(lane, indented = false) {
    const folded = canFold(lane) && state.fold.includes(lane.id);
    return { kind: "lane", key: lane.id, lane, indented, folded, ...layOut(lane, folded) };
}

/** @param {Lane} lane */
export const processKey = ({ id, group, kind, host, pid }) =>
    kind === "thread" && pid !== null ? `${group}/process/${host}/${pid}` : id;

/**
 * Brings the threads of each process together, where its busiest one stands.
 * @param {Lane[]} shown
 * @param {Lane[]} all of the group
 * @returns {Item[]}
 */
function byProcess(shown, all) {
    /** @type {Map<string, number>} */
    const counts = new Map();
    for (const key of all.map(processKey)) counts.set(key, (counts.get(key) ?? 0) + 1);
    /** @type {Map<string, Lane[]>} */
    const processes = new Map();
    for (const lane of shown) {
        const key = processKey(lane);
        if (!processes.get(key)?.push(lane)) processes.set(key, [lane]);
    }
    return [...processes].flatMap(([key, members]) => {
        const [{ process, pid, number }] = members;
        const count = counts.get(key) ?? 0;
        if (key === members[0].id || (count === 1 && pid === number)) return laneItem(members[0]);
        const folded = state.fold.includes(key) && !searchText();
        const title = format.named(process ?? "process", pid);
        /** @type {Item} */
        const head = {
            kind: "process",
            key,
            title,
            shown: members.length,
            count,
            folded,
            height: PROCESS_HEIGHT,
        };
        return [head, ...(folded ? [] : members.map((lane) => laneItem(lane, true)))];
    });
}

/** @param {Lane[]} members */
function firstFew(members) {
    let count = FIRST_CPUS;
    if (members[0]?.kind !== "cpu") {
        const most = Math.min(members.length, FIRST_LANES);
        count = 0;
        for (let height = 0; count < most && height < FIRST_HEIGHT; count++)
            height += layOut(members[count], false).height;
    }
    return members.length > count + 1 ? count : members.length;
}

export const searchText = () => state.search.trim().toLowerCase();

/**
 * @param {Lane} lane
 * @param {string} text
 */
export const matches = (lane, text) =>
    String(lane.pid) === text ||
    [titleOf(lane), lane.process].some((name) => name?.toLowerCase().includes(text));

/**
 * Such a lane comes before those that have the ID only as a part of theirs.
 * @param {Lane} lane
 * @param {string} text
 */
export const hasId = ({ number }, text) => number !== null && String(number) === text;

/**
 * The lanes that give the others their meaning stay through a search.
 * @param {Lane} lane
 */
const isContext = ({ kind }) => kind === "cpu" || kind === "trace";

/**
 * @param {Group} group
 * @param {Lane[]} members those that are not pinned
 * @param {Set<string>} wanted lanes that are shown however little they do
 * @returns {Item[]}
 */
function groupItems(group, members, wanted) {
    const text = searchText();
    const searched = text !== "" && !members.every(isContext);
    const few = firstFew(members);
    const limit = state.all.includes(group.name) ? Infinity : few;
    const shown = members.filter(
        (lane, rank) =>
            wanted.has(lane.id) || (text && matches(lane, text)) || (!searched && rank < limit),
    );
    if (!shown.length) return [];
    if (searched) shown.sort((a, b) => +hasId(b, text) - +hasId(a, text));
    const folded = state.fold.includes(group.name) && !searched;
    const count = searched ? shown.length : members.length;
    const hasMore = !searched && !folded && few < members.length;
    return [
        { kind: "group", key: group.name, group, count, hasMore, folded, height: GROUP_HEIGHT },
        ...(folded ? [] : byProcess(shown, members)),
    ];
}

/**
 * The threads of a critical path stand together at the top, so that its way can be followed.
 * @param {Lane[]} threads
 * @returns {Item[]}
 */
function pathItems(threads) {
    const group = {
        name: PATH_GROUP,
        heading: "Threads on the path",
        lanes: threads.length,
        hidden: 0,
    };
    const folded = state.fold.includes(PATH_GROUP);
    const count = threads.length;
    /** @type {Item} */
    const head = {
        kind: "group",
        key: PATH_GROUP,
        group,
        count,
        hasMore: false,
        folded,
        height: GROUP_HEIGHT,
    };
    return count ? [head, ...(folded ? [] : threads.map((lane) => laneItem(lane)))] : [];
}

/** @param {string[]} onPath the lanes that a critical path leads through */
export function outline(onPath) {
    const pinned = new Set(state.pin);
    const moved = new Set(searchText() ? [] : onPath.filter((id) => !pinned.has(id)));
    const wanted = new Set([state.lane, state.pick?.lane ?? ""]);
    /** @type {Map<string, Lane[]>} */
    const members = new Map(facts.groups.map(({ name }) => [name, []]));
    for (const lane of lanes)
        if (!pinned.has(lane.id) && !moved.has(lane.id)) members.get(lane.group)?.push(lane);
    return {
        pinned: [...pinned].flatMap((id) => findLane(id) ?? []).map((lane) => laneItem(lane)),
        others: [
            ...pathItems([...moved].flatMap((id) => findLane(id) ?? [])),
            ...facts.groups.flatMap((group) =>
                groupItems(group, members.get(group.name) ?? [], wanted),
            ),
        ],
    };
}
