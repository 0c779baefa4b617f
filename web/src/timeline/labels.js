// The elements of the lane list: the headings, and each lane's name beside its canvas.
import { state, toggle, update } from "../address.js";
import { facts, findLane, source, titleOf } from "../data/trace.js";
import * as format from "../format.js";
import { button, div, element, span, swatch } from "../ui/dom.js";
import { colourFor } from "../ui/theme.js";
import { canHighlight } from "./looks.js";
import { canFold } from "./rows.js";

/** @typedef {import("./outline.js").Item} Item */

/**
 * @param {Item} item
 * @param {string} text
 * @param {Record<string, string>} attributes
 */
const foldButton = ({ key, folded }, text, attributes = {}) =>
    button(text, () => toggle("fold", key), {
        class: "fold",
        "aria-expanded": String(!folded),
        "data-key": `fold ${key}`,
        ...attributes,
    });

/** @param {import("../data/protocol.js").Track} track */
function legendOf({ categories, colour, noun }) {
    const results = [
        { colour: "syscall", title: noun },
        { colour: "failed", title: "failed" },
    ];
    const keys = categories.length || colour !== "result" ? categories : results;
    return keys.map((key) => span("key", swatch(`var(--${key.colour})`), key.title));
}

/**
 * What a report has summarised or left out of a group.
 * @param {import("../data/protocol.js").Group} group
 * @param {import("./loader.js").Loader} loader
 */
function cutsOf(group, { resolutions, depthLimit }) {
    const tracks = facts.tracks.filter((track) => track.group === group.name);
    const resolution = Math.max(0, ...tracks.map(({ name }) => resolutions[name] ?? 0));
    const isDeep = tracks.some((track) => canHighlight(track) && track.colour === "label");
    return [
        !source.hasTrace && resolution && `summary: merged within ${format.duration(resolution)}`,
        group.hidden && `${format.count(group.hidden)} less busy ones are left out`,
        isDeep && depthLimit && `only the outer ${depthLimit} levels`,
    ].flatMap((note) => note || []);
}

/**
 * @param {import("./outline.js").GroupItem} item
 * @param {import("./loader.js").Loader} loader
 */
function groupHead(item, loader) {
    const { group, count, hasMore } = item;
    const more = state.all.includes(group.name) ? "show fewer" : `show all ${format.count(count)}`;
    const attributes = { class: "link", "data-key": `all ${group.name}` };
    const tracks = facts.tracks.filter((track) => track.group === group.name);
    const head = div(
        "group-head",
        element("h3", {}, foldButton(item, format.capital(group.heading))),
        hasMore
            ? button(more, () => toggle("all", group.name), attributes)
            : count > 1 && span("hint", format.count(count)),
        ...cutsOf(group, loader).map((note) => span("badge", note)),
        !item.folded && span("legend", ...tracks.flatMap(legendOf)),
    );
    head.dataset.group = group.name;
    return head;
}

/** @param {import("./outline.js").LaneItem} item */
function laneBox(item) {
    const { lane, indented } = item;
    const title = titleOf(lane);
    const pinned = state.pin.includes(lane.id);
    // The lanes have keys of their own for these, which spares the Tab key two stops for each.
    const tool = (/** @type {string} */ verb) => ({
        tabindex: "-1",
        title: verb,
        "aria-label": `${verb} ${title}`,
    });
    const pin = findLane(lane.id)
        ? button("", () => toggle("pin", lane.id), {
              ...tool(pinned ? "Unpin" : "Pin"),
              class: "pin",
              "aria-pressed": String(pinned),
          })
        : button("×", () => update({ path: null }), { ...tool("Hide"), class: "close" });
    const label = div(
        indented ? "label indented" : "label",
        lane.kind === "thread" && swatch(colourFor(lane.number ?? title)),
        span("name", element("bdi", {}, title)),
        canFold(lane) && foldButton(item, "", tool(item.folded ? "Expand" : "Collapse")),
        pin,
    );
    label.title = title;
    const box = div(lane.id === state.lane ? "lane found" : "lane", label, element("canvas"));
    Object.assign(box.dataset, { group: lane.group, lane: lane.id, kind: lane.kind });
    return box;
}

/**
 * All that an item's element shows, so that it is made again only when that changes.
 * @param {Item} item
 * @param {import("./loader.js").Loader} loader
 */
export function lookOf(item, loader) {
    if (item.kind === "lane") {
        const { lane, indented, height, folded } = item;
        return [titleOf(lane), indented, height, folded, lane.id === state.lane].join();
    }
    const cuts = item.kind === "group" && cutsOf(item.group, loader);
    return JSON.stringify([item, cuts, state.all.includes(item.key)]);
}

/**
 * @param {Item} item
 * @param {import("./loader.js").Loader} loader
 */
export function elementOf(item, loader) {
    if (item.kind === "lane") return laneBox(item);
    if (item.kind === "group") return groupHead(item, loader);
    const part = item.shown < item.count ? `${format.count(item.shown)} of ` : "";
    const count = span("hint", part + format.counted(item.count, "thread"));
    return div("process-head", foldButton(item, item.title), count);
}
