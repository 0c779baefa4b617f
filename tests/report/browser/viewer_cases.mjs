// What only the viewer can do, since it has the trace.
import assert from "node:assert/strict";
import {
    CROWD,
    HOSTILE,
    KERNEL,
    SHOP,
    events,
    madeUp,
    parse,
    sample,
    serve,
    shell,
    table,
    unspool,
} from "./commands.mjs";
import { eventually, lane } from "./user.mjs";

const PIPELINE = [sample("pipeline")];
const seconds = (ns) =>
    String(ns)
        .padStart(10, "0")
        .replace(/\d{9}$/, ".$&");
const within = ([begin, end]) => ["--begin", seconds(begin), "--end", seconds(end)];
const column = (rows, name) => rows.map((row) => String(row[name]));
const EVENT_NAMES = "#events td:nth-last-child(2)";
const CURRENT_EVENT = "#events tr[aria-current=true] td:last-child";

/** The cells of a column, as the command below the table prints them. */
async function printedColumn(user, name) {
    const [head, ...rows] = shell(await user.text("#tables .foot code"))
        .trimEnd()
        .split("\n");
    return rows.map((row) => row.split(",")[head.split(",").indexOf(name)]);
}

export const viewerCases = {
    async "smoke: a selected range recomputes a table, with its command and its download"(user) {
        await user.openViewer(KERNEL, { place: "#tab=tables" });
        assert.deepEqual(
            await user.column("cpu_ns"),
            column(table("cpu", "threads", KERNEL), "cpu_ns"),
        );
        await user.drag(lane("cpus"), 0.6, 0.8);
        const rows = table("cpu", "threads", [...within(await user.range()), ...KERNEL]);
        assert.deepEqual(await user.column("cpu_ns"), column(rows, "cpu_ns"));
        await user.click("[data-column=switches_in] button");
        await user.type("Filter rows", "er");
        const tids = await user.column("tid");
        assert.ok(tids.length > 2 && tids.length < rows.length);
        assert.deepEqual(tids, await printedColumn(user, "tid"));
        await user.downloads(shell(await user.text("#tables .foot code")));
    },

    async "tables sort and filter over all their rows"(user) {
        await user.openViewer(CROWD, { place: "#tab=tables" });
        await user.click("[data-column=switches_in] button");
        assert.deepEqual((await user.column("tid")).slice(0, 2).sort(), ["1", "3099"]);
        await user.sees("#tables [role=status]", "1 to 100 of 3,001 rows");
        await user.type("Filter rows", "t3098");
        assert.deepEqual(await user.column("tid"), ["3098"]);
        await user.click(["#tables td button", "Timeline"]);
        await user.sees(".lane.found .name", "t3098 (3098)");
    },

    async "a row leads to its intervals, and an interval to its place"(user) {
        await user.openViewer(KERNEL, { place: "#tab=tables&table=syscalls.threads" });
        await user.tabTo("Table row 0");
        await user.press("Enter");
        const [{ tid, syscall, calls }] = table("syscalls", "threads", KERNEL);
        const intervals = table("syscalls", "intervals", KERNEL)
            .filter((row) => row.tid === tid && row.syscall === syscall)
            .sort((a, b) => b.duration_ns - a.duration_ns);
        assert.deepEqual(await user.column("duration_ns"), column(intervals, "duration_ns"));
        await user.sees("#tables .histogram .hint", `${calls} in all, log scale`);
        await user.tabTo("Table row 0");
        await user.press("Enter");
        assert.equal((await user.range())[0], BigInt(intervals[0].begin));
        await user.sees("#details h3", syscall);
        await user.button("Its events");
        await user.type("Event names", "syscall_*");
        await user.press("Enter");
        await user.sees(EVENT_NAMES, [`syscall_entry_${syscall}`, `syscall_exit_${syscall}`]);
        await user.button("Back");
        await user.sees("#tables h3", /./);
        await user.button("Back");
        await user.sees("#details h3", []);
        await eventually(async () => assert.equal(await user.focused(), "Table row 0"));
        await user.button("Back");
        await user.sees("#tables h3", "System calls by thread");
    },

    async "zooming in brings the single events that a summary stood for"(user) {
        await user.openViewer([madeUp("steady")], { place: "#view=150000000..150010000" });
        await user.pointAt(lane("events"), 0.5, 8);
        await user.sees("#tooltip", "tickAt150.005000 ms");
        await user.tabTo("lanes");
        await user.press("0", "ArrowDown", "ArrowDown", "n", "n", "n");
        await user.sees("#details", /At0\.002000 ms/);
    },

    async "the event list keeps to the timeline, and steps from match to match"(user) {
        await user.openViewer(KERNEL, { place: "#tab=events&view=400000000..401000000" });
        const visible = events(await user.text("#print-command code"));
        await user.sees(EVENT_NAMES, column(visible, "name"));
        const where = 'next_comm == "ticker"';
        const matches = unspool("print", "--format=jsonl", "--where", where, ...KERNEL)
            .trimEnd()
            .split("\n")
            .map(parse);
        const [begin] = await user.range();
        const next = matches.findIndex(({ ts }) => BigInt(ts) >= begin);
        const origin = begin - 400_000_000n;
        await user.type("Filter events", where);
        for (const [button, index] of [
            ["Next", next],
            ["Next", next + 1],
            ["Previous", next],
            ["Previous", next - 1],
            ["Previous", next - 2],
        ]) {
            await user.click(["#events button", button]);
            await user.address(`mark=${BigInt(matches[index].ts) - origin}`);
            const [from, to] = await user.range();
            assert.ok(from <= BigInt(matches[index].ts) && BigInt(matches[index].ts) <= to);
        }
        await user.sees(EVENT_NAMES, column(events(await user.text("#events .foot code")), "name"));
        await user.type("Filter events", "next_comm ==");
        await user.press("Enter");
        await user.sees("#events [role=alert]", /where|expected/);
    },

    async "paging loses no event of those that share a time"(user) {
        await user.openViewer([madeUp("tied")], { place: "#tab=events" });
        const numbers = async () =>
            (await user.texts("#events td:last-child")).map((text) =>
                Number(text.match(/number = (\d+)/)[1]),
            );
        const all = Array.from({ length: 330 }, (_, i) => i);
        const seen = await numbers();
        while ((await user.texts(["#events button:enabled", "Later"])).length) {
            await user.button("Later");
            seen.push(...(await numbers()));
        }
        assert.deepEqual(seen, all);
        const back = await numbers();
        while ((await user.texts(["#events button:enabled", "Earlier"])).length) {
            await user.button("Earlier");
            back.unshift(...(await numbers()));
        }
        assert.deepEqual(back, all);
    },

    async "a trace with no clock still lists its events"(user) {
        const arm = [sample("arm")];
        await user.openViewer(arm, { place: "#tab=events" });
        await user.sees(EVENT_NAMES, column(events(await user.text("#events .foot code")), "name"));
        await user.sees("#events .foot [role=status]", /^\d+ (of the )?events$/);
        await user.click(["#events button", "Next"]);
        await user.sees(CURRENT_EVENT, (await user.texts("#events td:last-child"))[0]);
    },

    async "an interval tells its waker, and draws its critical path"(user) {
        const sleeps = table("sched", "intervals", PIPELINE).filter(
            (row) => row.comm === "client" && row.waker_tid,
        );
        const [{ tid, waker_tid: waker, begin, duration_ns: ns }] = sleeps.sort(
            (a, b) => b.duration_ns - a.duration_ns,
        );
        const place = `#tab=tables&table=sched.intervals&is=tid%3D${tid}&is=duration_ns%3D${ns}`;
        await user.openViewer(PIPELINE, { place });
        await user.click("#tables tbody tr");
        assert.match((await user.facts("#details"))["Woken by"], new RegExp(`\\(${waker}\\)$`));
        await user.button("Critical path");
        const question = [
            `--tid=${tid}`,
            ...within([begin, BigInt(begin) + BigInt(ns)]),
            ...PIPELINE,
        ];
        const causes = table("why", "causes", question).slice(0, 8);
        await user.sees(
            "#details li .name",
            causes.map((row) => `${row.comm} (${row.tid})${row.state}`),
        );
        const [step] = table("why", "intervals", question).sort(
            (a, b) => b.duration_ns - a.duration_ns,
        );
        const middle = Number(BigInt(step.begin) - BigInt(begin)) + step.duration_ns / 2;
        await user.button("Zoom to selection");
        await user.pointAt(".pinned .lane", (0.05 + middle / ns) / 1.1, 8);
        await user.sees("#tooltip strong", `${step.comm} (${step.tid})`);
        await user.click('[aria-label="Hide the path"]');
        await user.sees(".pinned .lane", []);
    },

    async "an interrupt's details name its kind once"(user) {
        await user.openViewer(KERNEL, { place: "#tab=tables&table=irq.intervals" });
        await user.click("#tables tbody tr");
        await user.sees(["#details dt", "Kind"], ["Kind"]);
        assert.match((await user.facts("#details")).Kind, / interrupt$/);
    },

    async "steps of a path that are no thread's are not called events"(user) {
        await user.openViewer(["--from=sched_waking", "--to=sched_switch", ...KERNEL], {
            place: "#search=whole&fold=cpus",
        });
        await user.sees(".lane .name", ["All events", "Whole trace"]);
    },

    async "a row that names two lanes leads to the one that holds it"(user) {
        await user.openViewer([sample("ros2")], { place: "#tab=tables&table=ros2.topics" });
        await user.click("#tables tbody tr");
        const [[topic], [publisher]] = [await user.column("topic"), await user.column("publisher")];
        await user.click("#tables tbody tr");
        await user.sees("#details h3", topic);
        await user.sees(".lane.found .name", publisher);
    },

    async "a call's details have its own time, whole, also from a range that cuts it"(user) {
        const place =
            "#tab=tables&table=calls.intervals&is=function%3Dtake_order&sort=-duration_ns";
        await user.openViewer(SHOP, { place });
        const [own] = await user.texts("#tables td[data-column=self_ns]");
        await user.click("#tables tbody tr");
        assert.notEqual(own, "0 ns");
        await eventually(async () => assert.equal((await user.facts("#details")).Self, own));

        const whole = await user.range();
        const [, from, to] = (await user.address("pick=")).match(/pick=(\d+)\.\.(\d+)/).map(Number);
        await user.page.goto(
            `${user.page.url().split("#")[0]}${place}&range=${from + 9}..${to - 9}`,
        );
        await user.sees("#details h3", []);
        await user.click("#tables tbody tr");
        await user.sees("#details h3", "take_order");
        const [begin, end] = await user.range();
        assert.ok(begin <= whole[0] + 9n && end >= whole[1] - 9n && end - begin > to - from - 18);
    },

    async "a call in a CoreSight trace leads to its source's lane"(user) {
        const options =
            "--protocol etm4 --framing aligned --reg TRCCONFIGR=0x841 --timestamp-hz 1000000";
        const capture = [
            ...options.split(" "),
            "--image",
            `${madeUp("calls.bin")}@0x1000`,
            madeUp("etb.bin"),
        ];
        await user.openViewer(capture, {
            place: "#tab=tables&table=calls.intervals&sort=-duration_ns",
        });
        const [name] = await user.column("function");
        await user.click("#tables tbody tr");
        await user.sees("#details h3", name);
        assert.equal((await user.facts("#details")).Stream, "Source 18");
    },

    async "the flame graph is of the selected range"(user) {
        await user.openViewer(SHOP, { place: "#tab=flame" });
        await user.drag(lane("trace"), 0.7, 0.9);
        const tree = table("calls", "tree", [...within(await user.range()), ...SHOP]);
        const total = tree.reduce((sum, row) => sum + (row.depth ? 0 : row.total_ns), 0);
        const [{ function: name, total_ns: ns }] = tree;
        await user.type("Search functions", name);
        await user.sees("#flame .hint", new RegExp(`, ${((100 * ns) / total).toFixed(1)}%$`));
        await user.downloads(shell(await user.text("#flame .foot code")));
    },

    async "an analysis that needs options gets them from a form"(user) {
        await user.openViewer(KERNEL, { place: "#tab=tables&table=spans." });
        await user.sees("#tables .empty", /Give it options/);
        const options = { from: "syscall_entry_openat", to: "syscall_exit_openat" };
        for (const [name, value] of Object.entries(options)) {
            await user.tabTo(`option ${name}`);
            await user.page.keyboard.type(value);
        }
        await user.press("Enter");
        const rows = parse(
            unspool(
                "spans",
                "--format=json",
                "--table=summary",
                `--from=${options.from}`,
                `--to=${options.to}`,
                ...KERNEL,
            ),
        );
        assert.deepEqual(await user.column("total_ns"), column(rows, "total_ns"));
    },

    async "a query shows its rows as text, and downloads what its command prints"(user) {
        await user.openViewer(HOSTILE, { place: "#tab=sql" });
        await user.type("Query", `SELECT comm "<i>", cpu_ns FROM cpu_threads WHERE comm != '$x'`);
        await user.holding("Control", () => user.press("Enter"));
        await user.sees("#sql th", ["<i>", "cpu_ns"]);
        await user.sees(
            "#sql td",
            table("cpu", "threads", HOSTILE).flatMap((row) => [row.comm, String(row.cpu_ns)]),
        );
        await user.downloads(shell(await user.text("#sql .foot code")));
        await user.type("Query", "SELECT nothing_such");
        await user.button("Run");
        await user.sees("#sql [role=alert]", /nothing_such/);
        await user.tab("Events");
        await user.sees([EVENT_NAMES, "<img"], "<img src=x>");
        await user.sees("b, i, img", []);
    },

    async "a live trace grows on the page, and its excerpts have its events"(user) {
        const server = await serve(["-"]);
        const switchAt = (time, from, to) =>
            server.child.stdin.write(
                `t${from}-${from} [000] ..... ${time}.000000: sched_switch: prev_comm=t${from} ` +
                    `prev_pid=${from} prev_prio=120 prev_state=S ==> next_comm=t${to} ` +
                    `next_pid=${to} next_prio=120\n`,
            );
        for (let time = 100; time < 104; time++) switchAt(time, 7 + (time % 2), 8 - (time % 2));
        await user.visit(await server.url);
        await user.sees(".live", "Live");
        await user.sees(".span", "All 3.00 s");
        await user.tabTo("excerpt");
        await user.page.keyboard.press("Enter");
        await user.sees(".live-note p", /^This is an excerpt/);
        await user.tab("Events");
        await eventually(async () =>
            assert.equal((await user.texts("#events tbody tr")).length, 4),
        );
        switchAt(104, 7, 9);
        switchAt(109, 9, 7);
        await user.look(["button", "Back to the live trace"], ([button]) => button.click());
        await user.sees([".lane .name", "t9"], "t9 (9)");
        await user.sees(".span", "All 9.00 s");
        server.child.stdin.end();
        await user.sees(["#events tbody tr", "prev_pid = 9"], /^9\.000000000 s/);
        await user.sees(".live-note p", []);
        await user.tab("Overview");
        await user.sees('[data-key="Busiest thread"]', /5\.00 st9 \(9\)/);
        await user.sees(".live", []);
    },

    async "slow work shows its progress, and can be cancelled"(user) {
        await user.openViewer(KERNEL, { place: "#tab=sql" });
        await user.type(
            "Query",
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) FROM n",
        );
        await user.holding("Control", () => user.page.keyboard.press("Enter"));
        await eventually(async () => {
            await user.look(["#sql button", "Cancel"], ([cancel]) => cancel?.click());
            assert.deepEqual(await user.texts("#sql .note-box p"), ["Cancelled."]);
        });
        // No trace is read slowly enough on every machine, so the server's status is altered.
        await user.page.evaluate(() => {
            const real = window.fetch;
            const early = { done: false, stage: "timeline", read: 1, total: 4, reached: 1000 };
            window.fetch = async (address, options) => {
                const answer = await real(address, options);
                return address.startsWith("status")
                    ? Response.json({ ...(await answer.json()), ...early })
                    : answer;
            };
        });
        await user.sees(".reading", "Reading the trace: 25%");
        assert.ok((await user.pixels(".overlay", 0.5, 40))[3] > 0, "the unread part is shaded");
        await user.tab("Tables");
        await user.sees("#tables .empty", /when the whole trace has been read/);
    },

    async "a timeline that is too large for memory is painted as a small one is"(user) {
        const runs = table("cpu", "intervals", KERNEL);
        const look = async (settings) => {
            await user.openViewer(KERNEL, { settings });
            const [origin] = await user.range();
            const time = BigInt(runs[runs.length >> 1].begin) - origin;
            const place = `#view=${time - 50_000n}..${time + 50_000n}`;
            await user.openViewer(KERNEL, { settings, place });
            return user.look(".lane[data-group=cpus] canvas, [data-group=threads] canvas", (all) =>
                all.map((canvas) => canvas.toDataURL()),
            );
        };
        const small = await look({});
        const large = await look({ UNSPOOL_TEST_OVERVIEW_PIECES: "300" });
        assert.ok(small.length >= 8 && new Set(small).size > 2, "they come in parts, and differ");
        assert.deepEqual(
            large.map((picture, i) => picture === small[i]),
            small.map(() => true),
        );
    },

    async "the page stays, and says so, when the server goes away"(user) {
        const server = await user.openViewer(KERNEL);
        const before = await user.pixels(lane("cpus"), 0.9, 0, 25);
        await server.stop();
        await user.tab("Events");
        await user.sees("#events [role=alert]", "The server does not answer.");
        await user.sees("header [role=alert]", /does not answer.*unspool view .*kernel/);
        await user.click('[aria-label="Zoom in"]');
        await user.button("Show all");
        assert.deepEqual(await user.pixels(lane("cpus"), 0.9, 0, 25), before);
    },
};
