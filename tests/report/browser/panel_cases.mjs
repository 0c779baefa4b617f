// The findings, the tables and the flame graph, in a report.
import assert from "node:assert/strict";
import fs from "node:fs";
import { CROWD, KERNEL, SHOP, madeUp, sample, shell, table, unspool } from "./commands.mjs";
import { eventually, lane } from "./user.mjs";

const grouped = (number) => number.toLocaleString("en-US");
const column = (rows, name) => rows.map((row) => String(row[name]));
const frame = (name) => `.flame g[name=${name}]`;

/** How much of the flame graph's width a frame takes. */
async function shareOf(user, name) {
    const width = (target) => user.look(target, ([found]) => Number(found.getAttribute("width")));
    await user.settle();
    return (await width(frame(name))) / (await width(".flame svg"));
}

export const panelCases = {
    async "a sorted table's command runs though the report has a limit"(user) {
        const part = ["--limit", "3000", ...KERNEL];
        await user.openReport(part, { place: "#tab=tables&sort=-switches_in" });
        const printed = shell(await user.text("#tables .foot code")).trimEnd();
        assert.equal(printed.split("\n").length - 1, (await user.column("tid")).length);
        await user.sees("#tables .foot .hint", "Not sorted or filtered:");
    },

    async "a table has its command's warnings, in a report and in the viewer"(user) {
        for (const open of ["openReport", "openViewer"]) {
            await user[open]([madeUp("snapshot")], { place: "#tab=tables&table=sched.waits" });
            await user.sees("#tables .notes", /as in a snapshot.*waits may be too long/i);
        }
    },

    async "smoke: a report's findings and tables have the figures of the commands"(user) {
        await user.openReport(KERNEL);
        await user.sees(".figure dd", grouped(Number(unspool("check", ...KERNEL).split(" ")[0])));
        const sources = [
            ["cpu", "threads"],
            ["sched", "waits"],
            ["syscalls", "slowest"],
        ];
        const [amounts, words] = [await user.texts(".amount"), await user.texts(".words")];
        assert.equal(amounts.length, sources.length);
        sources.forEach(([analysis, name], i) => {
            const [row] = table(analysis, name, KERNEL);
            assert.ok(words[i].includes(`${row.comm} (${row.tid})`), words[i]);
            const line = unspool(analysis, "--table", name, "--top=1", ...KERNEL);
            assert.ok(
                line.includes(` ${amounts[i].replace("µ", "u")} `),
                `${amounts[i]} in ${line}`,
            );
        });
        await user.tab("Tables");
        assert.deepEqual(
            await user.column("cpu_ns"),
            column(table("cpu", "threads", KERNEL), "cpu_ns"),
        );
        const lines = unspool("cpu", "--table=threads", "--top=100", ...KERNEL)
            .replaceAll(" us", " µs")
            .split("\n");
        for (const row of await user.look("#tables tbody tr", (all) =>
            all.map((line) =>
                [...line.cells]
                    .slice(0, -1)
                    .map((cell) => cell.textContent)
                    .join(" "),
            ),
        ))
            assert.ok(
                lines.some((line) => line.replace(/ +/g, " ").includes(row)),
                row,
            );
    },

    async "tables sort, filter without moving, and lead to the timeline"(user) {
        await user.openReport(KERNEL, { place: "#tab=tables" });
        await user.tabTo("Analyses cpu");
        await user.press("ArrowDown");
        const rows = table("sched", "threads", KERNEL);
        const tids = column(rows, "tid").sort((a, b) => a - b);
        await user.tabTo("sort tid");
        await user.press("Enter");
        assert.deepEqual(await user.column("tid"), tids.slice(0, 100));
        await user.press("Enter");
        await user.click(["#tables button", "Next"]);
        assert.deepEqual(await user.column("tid"), tids.reverse().slice(100));
        const places = () =>
            user.look("#tables th, #tables input", (all) =>
                all.map((each) => Math.round(each.getBoundingClientRect().x)),
            );
        const before = await places();
        await user.type("Filter rows", "PINGer");
        assert.deepEqual(
            await user.column("tid"),
            column(
                rows.filter((row) => row.comm === "pinger"),
                "tid",
            ),
        );
        const after = await places();
        assert.ok(
            before.every((x, i) => Math.abs(after[i] - x) <= 2),
            `${before} became ${after}`,
        );

        await user.tab("waits");
        await user.tabTo("Table row 0");
        await user.press("ArrowDown", "Enter");
        const { begin, wait_ns: ns } = table("sched", "waits", KERNEL)[1];
        assert.deepEqual(await user.range(), [BigInt(begin), BigInt(begin) + BigInt(ns)]);
        const [, written] = await user.texts("#tables td[data-column=begin]");
        assert.equal((await user.facts("#details")).Begin, written);
    },

    async "a report says what only the viewer can do"(user) {
        await user.openReport(CROWD, { place: "#tab=tables" });
        await user.sees("#tables .badge", /^summary: 1,000 of 3,001 rows$/);
        await user.sees(".advice", []);
        await user.click("[data-column=switches_in] button");
        await user.sees(".advice", /first 1,000 of 3,001 rows by cpu, so others may belong on top/);
        await user.sees("#tables .foot a", "Download CSV of only these 1,000 rows");
        await user.sees("#tables .foot .hint", "From all rows:");
        await user.sees(".advice code", `unspool view ${CROWD}`);
        await user.click("#tables tbody tr");
        await user.sees(".advice", /does not list a row's intervals/);
        await user.button("Back");
        await user.sees(".advice", /may belong on top/);
        await user.tab("cpus");
        await user.drag(lane("cpus"), 0.2, 0.4);
        await user.sees(".advice", /cannot recompute/);
        for (const tab of ["Events", "SQL"]) {
            await user.tab(tab);
            await user.sees(".advice", /^A report .* open the viewer:unspool view /);
        }
    },

    async "a report's commands run as printed, and its downloads are what they print"(user) {
        await user.openReport([madeUp("idle_wait")]);
        const made = await user.text("footer code");
        const file = made.match(/-o (\S+)/)[1];
        shell(made);
        assert.match(
            fs.readFileSync(file.startsWith("/") ? file : madeUp(file), "utf8"),
            /id="data"/,
        );
        await user.tab("Tables");
        const csv = shell(await user.text("#tables .foot code"));
        assert.match(csv, /"'=1,""\\x1b"/);
        await user.downloads(csv);

        await user.openReport(KERNEL, { place: "#tab=tables&sort=-tid&filter=PINGer" });
        for (const name of ["cpu", "sched", "waits"]) {
            if (name !== "cpu") {
                await user.tab(name);
                await user.click("#tables [data-column=tid] button");
            }
            const chosen = shell(await user.text("#tables .foot code"));
            const [head, ...lines] = chosen.split("\n", 101).filter(Boolean);
            const tids = lines.map((line) => line.split(",")[head.split(",").indexOf("tid")]);
            assert.deepEqual(await user.column("tid"), tids);
            await user.downloads(chosen);
        }
    },

    async "a download has its command's floats, and addresses of either half"(user) {
        for (const [trace, place] of [
            [sample("ros2"), "table=ros2.topics"],
            [madeUp("both_halves"), "table=calls.functions&sort=-address&filter=0X"],
        ]) {
            await user.openReport([trace], { place: `#tab=tables&${place}` });
            await user.downloads(shell(await user.text("#tables .foot code")));
        }
    },

    async "CoreSight's times are said to be inexact"(user) {
        const options = "--protocol itm --framing none --cpu-hz 8000000".split(" ");
        await user.openReport([...options, sample("firmware/swo.bin")]);
        await user.sees("h1 .badge", "times are not exact");
        await user.tabTo("lanes");
        await user.press("ArrowDown", "ArrowDown", "n");
        await user.sees("#details .thing .hint", /^Times are not exact: .* next local timestamp/);
    },

    async "a histogram tells its counts"(user) {
        await user.openReport(KERNEL);
        const rows = table("sched", "histogram", KERNEL);
        const { x, y, width } = await user.boxOf(".histogram .u-over");
        await user.page.mouse.move(Math.round(x + (2.5 * width) / rows.length), Math.round(y + 50));
        await user.sees("#tooltip dd", grouped(rows[2].count));
    },

    async "a finding has the warnings of its command"(user) {
        await user.openReport([madeUp("snapshot")]);
        await user.sees(
            '[data-key="Longest wait"] .doubt',
            /^As in a snapshot.*waits may be too long/,
        );
        await user.click("[data-key=warnings]");
        await user.sees('[data-table="trace notices"]', /as in a snapshot/);
    },

    async "the largest leak has a source line only if all its blocks do"(user) {
        await user.openReport(SHOP);
        const card = '[data-key="Largest leak"]';
        await user.sees(card, /58\.6 KiBleak_receipt at shop\.c:16 allocated 60 /);
        await user.click(card);
        await user.sees(".lane.found[data-group=memory] .name", "shop (20545)");
        await user.openReport([madeUp("two_leaks"), ...SHOP.slice(1)]);
        await user.sees(
            `${card} .words`,
            /^\w+ allocated 2 blocks .* call stack, at shop\.c:\d+, has 300 B\.$/,
        );
    },

    async "the flame graph zooms, searches and turns over"(user) {
        await user.openReport(SHOP, { place: "#tab=flame" });
        const tree = table("calls", "tree", SHOP);
        const total = tree.reduce((sum, row) => sum + (row.depth ? 0 : row.total_ns), 0);
        const ns = tree.find((row) => row.function === "take_order").total_ns;
        const percent = `${((100 * ns) / total).toFixed(1)}%`;
        assert.ok(Math.abs((await shareOf(user, "take_order")) - ns / total) < 1e-9);
        await user.click(frame("take_order"));
        assert.equal(await shareOf(user, "take_order"), 1);
        await user.sees("#flame .hint", `take_order: 16.4 ms, ${percent}`);
        await user.page.setViewport({ width: 900, height: 900 });
        await user.visit(await user.address("frame=take_order"));
        assert.equal(await shareOf(user, "take_order"), 1);
        await user.tabTo("Flame graph");
        await user.press("Escape");
        await user.sees("#flame .hint", /^Click a function/);
        await user.press("ArrowDown", "ArrowDown");
        assert.equal(await shareOf(user, "take_order"), 1);
        await user.type("Search functions", "FIB");
        await user.sees("#flame .hint", /^take_order: .* · 1 matching function: 1\.63 ms, 3\.2%$/);
        await user.type("Search functions", "(");
        await user.sees("#flame .hint", /No function matches$/);

        await user.tab("Bottom up");
        for (const { function: name, self_ns: self } of table("calls", "functions", SHOP).slice(
            0,
            3,
        ))
            assert.ok(Math.abs((await shareOf(user, name)) - self / total) < 1e-9, name);
    },

    async "a match too small to draw is marked, and Enter goes to it"(user) {
        await user.openReport(SHOP, { place: "#tab=flame" });
        await user.page.setViewport({ width: 400, height: 900 });
        const [{ function: name }] = table("calls", "functions", SHOP).sort(
            (a, b) => a.total_ns - b.total_ns,
        );
        await user.type("Search functions", name);
        await eventually(async () =>
            assert.ok((await user.boxOf(`.marks [title=${name}]`)).width >= 4),
        );
        await user.press("Enter");
        assert.equal(await shareOf(user, name), 1);
    },

    async "a firmware crash leads to the stack at its fault"(user) {
        const capture = [
            ..."--protocol etm4 --profile m --reg TRCCONFIGR=0x11 --write-pointer 352".split(" "),
            "--elf",
            sample("firmware/meter.elf"),
            sample("firmware/etb.bin"),
        ];
        const stack = table("calls", "faults", capture).filter(({ fault }) => fault === 1);
        await user.openReport(capture);
        await user.sees(
            "[data-key=Fault]",
            `Fault${stack[0].name}The first one struck in ${stack.at(-1).function}.`,
        );
        await user.sees([".finding b", "?"], []);
        await user.click("[data-key=Fault]");
        assert.deepEqual(await user.column("function"), column(stack, "function"));
        await user.tab("Flame graph");
        await user.type("Search functions", stack.at(-1).function);
        await user.sees("#flame .hint", /: [\d,]+ instructions, /);
    },

    async "a trace with no clock has rankings and tables"(user) {
        const arm = [sample("arm")];
        await user.openReport(arm);
        await user.sees("#timeline", []);
        await user.sees(".timeless", /^There is no timeline.* --timestamp-hz or --cpu-hz/);
        const ran = table("coverage", "functions", arm).filter((row) => row.instructions);
        const ranked = await user.look([".ranking", "Instructions run by function"], ([card]) =>
            [...card.querySelectorAll("li")].map((item) => item.textContent),
        );
        assert.deepEqual(
            ranked,
            ran.map((row) => row.function + grouped(row.instructions)),
        );
        const [{ covered_functions: covered, functions }] = table("coverage", "binaries", arm);
        await user.sees(".findings", new RegExp(`${covered} of ${functions} functions`));
        await user.button("Most instructions");
        assert.equal((await user.column("function"))[0], ran[0].function);
    },
};
