// A box for one query over the events and the analyses' tables.
import { jump, state } from "../address.js";
import { boundsOf, facts, source } from "../data/trace.js";
import * as format from "../format.js";
import { CommandLine } from "../ui/command.js";
import { div, element, fill, span } from "../ui/dom.js";
import { mirror } from "../ui/fields.js";
import { Grid } from "../ui/grid.js";
import { Task } from "../ui/task.js";

/** @param {string} table */
const quoted = (table) => (/^\w+$/.test(table) ? table : `"${table.replaceAll('"', '""')}"`);

/** @param {import("../data/protocol.js").Cell} value */
const classOf = (value) => (typeof value === "string" && !/^-?\d+$/.test(value) ? "text" : "none");

export class SqlPanel {
    id = "sql";
    title = "SQL";
    keepsToRange = true;
    #query = mirror(
        "sql",
        element("textarea", {
            class: "code",
            rows: "2",
            "aria-label": "Query",
            placeholder: "SELECT … FROM …   (Ctrl+Enter runs it)",
        }),
    );
    #tables = element("select", { "aria-label": "Start from a table" });
    #form = element(
        "form",
        { class: "toolbar" },
        this.#query,
        element("button", {}, "Run"),
        this.#tables,
    );
    #grid = new Grid("Answer");
    #count = element("span", { role: "status" });
    #download = element("a", { download: "query.csv" }, "Download CSV");
    #command = new CommandLine();
    #results = div(
        "results",
        this.#grid.element,
        div("foot", this.#count, this.#download, this.#command.element),
    );
    #task = new Task(this.#results);
    element = div("panel column", this.#form, this.#task.element, this.#results);
    #listed = false;
    #runs = 0;

    constructor() {
        this.#form.hidden = !source.hasTrace;
        this.#form.addEventListener("submit", (event) => {
            event.preventDefault();
            this.#runs++;
            jump({ sql: this.#query.value });
            this.refresh();
        });
        this.#query.addEventListener("keydown", (event) => {
            if (event.key === "Enter" && (event.ctrlKey || event.metaKey))
                this.#form.requestSubmit();
        });
        this.#tables.addEventListener("change", () => {
            if (this.#tables.value)
                this.#query.value = `SELECT * FROM ${quoted(this.#tables.value)} LIMIT 100`;
        });
    }

    applies = () => !facts.live;

    refresh() {
        if (!this.#listed) this.#listTables();
        const request = { query: state.sql, ...boundsOf(state.range) };
        this.#results.hidden = !state.sql.trim();
        this.#task.want([request, this.#runs], async (ticket) => {
            if (this.#results.hidden && source.hasTrace) return;
            this.#show(await source.sql(request, ticket));
            this.#download.href = source.sqlCsv(request);
        });
    }

    async #listTables() {
        this.#listed = true;
        // The list is only a help, and a query tells what is wrong with the server.
        const names = await source.sqlTables().catch(() => []);
        const options = names.map((name) => element("option", { value: name }, name));
        fill(this.#tables, element("option", { value: "" }, "Start from a table…"), ...options);
    }

    /** @param {import("../data/source.js").SqlAnswer} answer */
    #show({ columns, rows, more, command }) {
        const classes = columns.map((_, i) =>
            classOf(rows.find((row) => row[i] !== null)?.[i] ?? null),
        );
        const headings = columns.map((name, i) =>
            element("th", { scope: "col", class: classes[i] }, name),
        );
        const lines = rows.map((row) => ({
            cells: row.map((value, i) =>
                element("td", { class: classes[i] }, span("", format.cell(value, "none"))),
            ),
        }));
        this.#grid.show(headings, lines);
        const amount = format.counted(rows.length, "row");
        fill(this.#count, more ? `The first ${amount}; the download has them all` : amount);
        this.#command.show(command);
    }
}
