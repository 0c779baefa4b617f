// Asks the source for what a piece does not carry: all its values, its waker, who held its CPU.
import { WAITING_STATE, WAKER_VALUE, recordsOf } from "../data/protocol.js";
import {
    boundsOf,
    cellText,
    facts,
    findLane,
    findTrack,
    lanes,
    offsetOf,
    source,
} from "../data/trace.js";
import * as format from "../format.js";
import { describe, hasWholeValue, laneOfLabel, ownerFacts, timeFacts } from "./describe.js";
import { endingAt, isMerged, probe, rangeOf, withBounds } from "./find.js";
import { inRow } from "./rows.js";

/** @typedef {import("../address.js").Pick} Pick */
/** @typedef {import("../data/protocol.js").Interval} Interval */
/** @typedef {import("../data/protocol.js").Lane} Lane */
/** @typedef {import("../data/source.js").Ticket} Ticket */
/** @typedef {import("../ui/tooltip.js").Fact} Fact */
/** @typedef {import("../ui/tooltip.js").Tip} Tip */

const MOST_HOLDERS = 4;
const WAKER_NAME = "waker";

/** @param {import("../data/protocol.js").Track} track */
const hasIntervals = ({ shape }) => shape !== "counter" && shape !== "marks" && !facts.live;

/**
 * @param {Pick} pick
 * @param {Ticket} [ticket]
 */
const intervalOf = ({ lane, track, depth, ...range }, ticket) =>
    source.interval({ lane, track, depth, ...boundsOf(range) }, ticket);

/**
 * The longest of the intervals that a merged piece stands for, if the source can tell.
 * @param {Pick} pick
 * @returns {Promise<Pick>}
 */
export async function longestIn(pick) {
    const track = findTrack(pick.track);
    const found = track && hasIntervals(track) && (await intervalOf(pick));
    return found ? { ...pick, begin: offsetOf(found.begin), end: offsetOf(found.end) } : pick;
}

/**
 * @param {Lane} sleeper
 * @param {Interval["values"]} values of the sleep
 * @returns {Fact}
 */
function wakerFact({ group, host }, values) {
    const [tid, name] = [WAKER_VALUE, WAKER_NAME].map(
        (wanted) => values.find((each) => each.name === wanted)?.value ?? null,
    );
    if (tid === null) return ["Woken by", name === null ? "no thread, or unknown" : String(name)];
    const same = lanes.filter((l) => l.group === group && l.number === tid && l.host === host);
    const lane = same.find((each) => each.name === name) ?? same[0];
    // An ID that was used twice does not tell the name.
    const known = name ?? (same.length === 1 ? lane.name : null);
    return ["Woken by", format.named(known === null ? null : String(known), tid), lane?.id];
}

/**
 * Where a CPU's runs are summarised, a table may still know who held it the longest.
 * @param {Lane} waiter
 * @param {Pick} wait
 */
function listedHolder(waiter, wait) {
    const row = facts.tables
        .filter(({ analysis }) => analysis === findTrack(wait.track)?.analysis)
        .flatMap(recordsOf)
        .filter(({ tid, holder_tid: holder }) => tid === waiter.number && (holder ?? null) !== null)
        .filter(({ host }) => !host || !waiter.host || host === waiter.host)
        .find(({ begin }) => offsetOf(begin) === wait.begin);
    if (!row) return null;
    return `${row.holder_tid ? format.named(row.holder, row.holder_tid) : "idle"} the longest`;
}

/**
 * @param {Interval["holders"]} holders
 * @param {Lane} waiter
 * @param {Pick} wait
 * @returns {Fact[]}
 */
function holderFacts(holders, waiter, wait) {
    if (!holders) return [["CPU held by", listedHolder(waiter, wait) ?? "not in this summary"]];
    if (!holders.length) return [["CPU held by", "the trace does not tell"]];
    /** @type {Fact[]} */
    const known = holders.slice(0, MOST_HOLDERS).map((holder, i) => {
        const name = holder.number === 0 ? "idle" : format.label(holder);
        const text = `${name}, ${format.duration(holder.ns)}`;
        return [i ? "" : "CPU held by", text, laneOfLabel(holder)];
    });
    const rest = holders.length - MOST_HOLDERS;
    return rest > 0 ? [...known, ["", `and ${format.counted(rest, "other")}`]] : known;
}

/**
 * @param {Pick} pick
 * @param {import("../data/pieces.js").Pieces[]} drawn the lane's pieces that are at hand
 * @param {Ticket} ticket
 * @param {(tip: Tip) => void} [early] gets what is known before the trace is read
 * @returns {Promise<Tip | null>} null if there is no such lane
 */
export async function explain(pick, drawn, ticket, early) {
    const [lane, track] = [findLane(pick.lane), findTrack(pick.track)];
    if (!lane || !track) return null;
    const place = { ...pick, track };
    const nearBegin = () =>
        probe(place, { begin: Math.max(pick.begin - 1, 0), end: pick.begin }, ticket);
    const atHand = inRow(drawn, place);
    const piece = withBounds(atHand, pick) ?? withBounds(await nearBegin(), pick);
    if (!piece)
        return { title: "A time in this lane", facts: [...ownerFacts(lane), ...timeFacts(pick)] };

    const tip = describe(lane, track, piece);
    if (isMerged(piece)) return tip;
    early?.(tip);
    /** @param {import("./find.js").Piece} each */
    const valueNameOf = ({ pieces }) => track.categories[pieces.category]?.valueName;
    /** @param {import("./find.js").Piece} each */
    async function detailsOf(each) {
        const found =
            track &&
            hasIntervals(track) &&
            (await intervalOf({ ...pick, ...rangeOf(each) }, ticket));
        const value = each.pieces.value[each.index] ?? null;
        const own = { name: valueNameOf(each) ?? "", unit: "none", value };
        const waker = {
            name: WAKER_NAME,
            unit: "text",
            value: each.pieces.labelOf(each.index).name,
        };
        const values = [
            ...(found ? found.values : []),
            own,
            ...(own.name === WAKER_VALUE ? [waker] : []),
        ];
        return { holders: [], ...found, values };
    }

    const { values, holders } = await detailsOf(piece);
    const cpu = piece.pieces.value[piece.index] ?? null;
    const label = piece.pieces.labelOf(piece.index);
    const category = track.categories[piece.pieces.category];
    if (label.owner && label.owner !== lane.owner)
        tip.facts.unshift(["Thread", format.label(label), laneOfLabel(label)]);
    if (track.scheduler !== "states") {
        const told = [hasWholeValue(track) && track.value?.name, valueNameOf(piece), ""];
        for (const { name, unit, value } of values) {
            const title = format.capital(format.heading(name));
            const isTold = told.includes(name) || (title === "Kind" && !!category);
            if (value !== null && !isTold) tip.facts.push([title, cellText(value, unit)]);
        }
    } else if (valueNameOf(piece) === WAKER_VALUE) {
        if (!tip.note) tip.facts.push(wakerFact(lane, values));
    } else if (category.name !== WAITING_STATE) {
        if (cpu !== null) tip.facts.push(["On", `CPU ${cpu}`]);
    } else {
        const before = endingAt(atHand, pick.begin) ?? endingAt(await nearBegin(), pick.begin);
        if (before && valueNameOf(before) === WAKER_VALUE)
            tip.facts.push(wakerFact(lane, (await detailsOf(before)).values));
        else if (before) tip.facts.push(["After", "it was preempted"]);

        if (cpu !== null)
            tip.facts.push(["Waited for", `CPU ${cpu}`], ...holderFacts(holders, lane, pick));
    }
    return tip;
}
