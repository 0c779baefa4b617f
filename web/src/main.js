// Builds the page: the header, the timeline if the trace has times, and the panels below it.
import { onReturn } from "./address.js";
import { facts, onNews, openTrace, source } from "./data/trace.js";
import { header } from "./header.js";
import { Panels } from "./panels/panels.js";
import { Timeline } from "./timeline/timeline.js";
import { div, fill, focusKey } from "./ui/dom.js";
import { failure } from "./ui/notes.js";
import { splitter } from "./ui/splitter.js";
import "./style.css";
import "./timeline/style.css";
import "./panels/style.css";

const main = document.getElementsByTagName("main")[0];

function build() {
    /** @type {Timeline | null} */
    let timeline = null;
    const panels = new Panels((lane) => timeline?.piecesOf(lane) ?? []);
    const workspace = div("workspace", panels.element);
    // The server may find the first time only after the page has opened.
    function addTimeline() {
        if (timeline || facts.origin === null) return;
        timeline = new Timeline();
        workspace.prepend(timeline.element, splitter(workspace));
        timeline.start();
    }
    document.title = `${facts.title} · unspool ${source.hasTrace ? "view" : "report"}`;
    fill(main, header(), workspace);
    addTimeline();
    onNews("lanes", addTimeline);
    panels.refresh();
    onReturn((key) => requestAnimationFrame(() => focusKey(key)));
}

openTrace().then(build, (error) => fill(main, failure(error.message)));
