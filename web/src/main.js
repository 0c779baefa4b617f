// Builds the page from its data. A section with nothing to show is left out.
import { coreSight } from "./coresight.js";
import { report } from "./data.js";
import { fill } from "./dom.js";
import { findings } from "./findings.js";
import { flameGraph } from "./flame.js";
import { header } from "./header.js";
import { histograms } from "./histograms.js";
import { Tables } from "./tables.js";
import { Timeline } from "./timeline/timeline.js";
import "./style.css";
import "./timeline/style.css";

const timeline = report.timeline && new Timeline(report.timeline);
const tables = new Tables(timeline?.goTo.bind(timeline));
const parts = [timeline?.element, coreSight(), flameGraph(), histograms(), tables.element];
const sections = parts.flatMap((section) => section ?? []);
document.title = `${report.title} · unspool report`;
fill(
    document.getElementsByTagName("main")[0],
    header(sections, () => tables.show("trace", "notices")),
    findings(timeline, (analysis) => tables.show(analysis)),
    ...sections,
);
