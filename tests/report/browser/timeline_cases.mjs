// The timeline, in a report.
import assert from "node:assert/strict";
import { CROWD, HOSTILE, KERNEL, SHOP, events, madeUp, sample, table } from "./commands.mjs";
import { eventually, lane } from "./user.mjs";

const START = 1798219455295643291n; // of the hostile trace
const shown = async (user) => (await user.range()).map((time) => Number(time - START));
const printed = async (user) =>
    events(await user.text("#print-command code")).map((event) => event.name);
const names = (group) => `.lane[data-group=${group}] .name`;

export const timelineCases = {
    async "names stay text"(user) {
        await user.openReport([...HOSTILE, "--title", "<i>title"]);
        await user.sees("h1", "<i>title");
        await user.sees(".titles p", /host <!--<script>/);
        await user.sees(
            ['[data-key="Longest wait"] .words'],
            "t8 (8) waited for CPU 0, held by </script><b> (7), after </script><b> (7) woke it.",
        );
        await user.sees(names("events"), "<img src=x>");
        await user.pointAt(lane("cpus"), 0.3);
        await user.sees("#tooltip strong", "</script><b> (7)");
        await user.clickAt(lane("cpus"), 0.3);
        await user.sees("#details h3", "</script><b> (7)");
        await user.tab("Tables");
        assert.equal((await user.column("comm"))[0], "</script><b>");
        await user.type("Search lanes", "<img");
        await user.sees("b:not(.words > b), i, img", []);
        const loaded = await user.page.evaluate(
            () => performance.getEntriesByType("resource").length,
        );
        assert.equal(loaded, 0);
    },

    async "a thread's states have their colours"(user) {
        await user.openReport(HOSTILE);
        const running = await user.page.evaluate(() =>
            getComputedStyle(document.documentElement).getPropertyValue("--running"),
        );
        const channels = running.match(/\w\w/g).map((digits) => parseInt(digits, 16));
        const column = await user.pixels(lane("threads", "t8"), 0.995, 2, 15);
        const bar = Array.from({ length: 13 }, () => [...channels, 255]).flat();
        assert.deepEqual(column, [0, 0, 0, 0, ...bar, 0, 0, 0, 0]);
    },

    async "lanes are painted, and hovering tells what a thing is"(user) {
        await user.openReport(HOSTILE);
        const [first, second] = [
            await user.pixels(lane("cpus"), 0.3, 10),
            await user.pixels(lane("cpus"), 0.99, 10),
        ];
        const gap = await user.pixels(lane("cpus"), 0.77, 10);
        assert.deepEqual([first[3], second[3]], [255, 255]);
        assert.notDeepEqual(first, second);
        assert.ok(gap[0] > gap[2] + 100 && gap[3] < 255, `a gap is red: ${gap}`);
        await user.pointAt(lane("cpus"), 0.77);
        await user.sees("#tooltip", /^Lost events.*Begin10\.001 µsDuration5\.00 µs$/);
        await user.pointAt(lane("threads", "t8"), 0.58, 23);
        await user.sees("#tooltip", /^read.*Ret-2.*Duration400 ns$/);
    },

    async "a wait tells its waker and who held the CPU, idle too"(user) {
        await user.openReport([madeUp("idle_wait")]);
        await user.pointAt(lane("threads", "t8"), 0.5, 8);
        await user.sees(
            "#tooltip",
            /Woken by=1.* \(7\)Waited forCPU 0CPU held byidle, 5\.00 µs=1.* \(7\), 1\.00 µs$/,
        );
        await user.clickAt(lane("threads", "t8"), 0.5, 8);
        assert.equal((await user.facts("#details")).Begin, "2.000 µs");
        await user.button("Critical path");
        await user.sees("#details .advice", /cannot follow a critical path.*unspool view /);
        await user.click(["#details dd button", "(7)"]);
        await user.sees(".lane.found .name", /\(7\)$/);
    },

    async "a long wait has its holder though the CPU's runs are summarised"(user) {
        const trace = [madeUp("starved")];
        const [{ holder, holder_tid: tid }] = table("sched", "waits", trace);
        await user.openReport(trace);
        await user.button("Longest wait");
        await user.sees("#details", new RegExp(`CPU held by${holder} \\(${tid}\\) the longest`));
    },

    async "the command line selects what the page shows"(user) {
        await user.openReport([...HOSTILE, "--clock-offset-ns", "3"]);
        assert.equal((await printed(user)).length, 9);
        await user.button("Slowest system call");
        assert.deepEqual(await user.range(), [1798219455295652395n, 1798219455295652795n]);
        assert.deepEqual(await printed(user), ["syscall_entry_read", "syscall_exit_read"]);
        await user.sees(".lane.found .name", "t8 (8)");
        await user.press("0");
        await user.drag(lane("cpus"), 0.2, 0.03);
        assert.deepEqual(await printed(user), ["sched_wakeup", "<img src=x>"]);
        await user.button("Lost events");
        await user.sees(".range-name", "Selected 5.00 µs");
    },

    async "times that a double cannot hold are still selected"(user) {
        await user.openReport([madeUp("decades")]);
        assert.equal((await printed(user)).length, 2);
        await user.sees("h1 .badge", "times are not exact");
        assert.match(await user.look("h1 .badge", ([badge]) => badge.title), /multiple of 256 ns/);
    },

    async "the wheel zooms about the pointer, and Shift pans"(user) {
        await user.openReport(HOSTILE);
        await user.pointAt(lane("cpus"), 0.25);
        await user.holding("Control", () => user.page.mouse.wheel({ deltaY: -100 }));
        await user.sees(".span", / of /);
        const [begin, end] = await shown(user);
        assert.ok(Math.abs(begin + (end - begin) / 4 - 4000) < 30, `${begin} to ${end}`);
        await user.holding("Shift", () => user.drag(lane("cpus"), 0.25, 0.15));
        assert.ok(Math.abs((await shown(user))[0] - begin - (end - begin) / 10) < 30);
    },

    async "two fingers zoom"(user) {
        await user.openReport(HOSTILE);
        const spots = [];
        for (const share of [0.25, 0.5, 0.75]) spots.push(await user.spot(lane("cpus"), share));
        const still = await user.page.touchscreen.touchStart(...spots[0]);
        const moving = await user.page.touchscreen.touchStart(...spots[1]);
        await moving.move(...spots[2]);
        await eventually(async () => {
            const [begin, end] = await shown(user);
            assert.ok(
                Math.abs(begin - 2000) < 60 && Math.abs(end - 10_000) < 60,
                `${begin} to ${end}`,
            );
        });
        await moving.end();
        await still.end();
    },

    async "the keyboard alone works the timeline"(user) {
        await user.openReport(HOSTILE);
        await user.tabTo("lanes");
        await user.press("+");
        assert.deepEqual(await shown(user), [3000, 13001]);
        await user.press("ArrowRight");
        assert.deepEqual(await shown(user), [4500, 14501]);
        await user.press("0", "ArrowDown", "ArrowDown", "n", "n");
        await user.sees("#details h3", "t8 (8)");
        assert.deepEqual(await shown(user), [9001, 10001]);
        await user.press("Enter", "Escape", "k");
        await user.sees(".range-name", "Visible 1.10 µs");
        await user.sees(".pinned .name", ["CPU 0"]);
        await user.tabTo("fold threads");
        await user.press("Enter");
        await user.sees(names("threads"), []);
        assert.equal(await user.focused(), "fold threads");
    },

    async "the keyboard keeps its place after a jump, and goes back from it"(user) {
        await user.openReport(KERNEL);
        const whole = await user.range();
        const [wait] = table("sched", "waits", KERNEL);
        await user.tabTo("Longest wait");
        await user.press("Enter");
        const end = BigInt(wait.begin) + BigInt(wait.wait_ns);
        assert.deepEqual(await user.range(), [BigInt(wait.begin), end]);
        await user.press("n");
        await user.sees("#details h3", "Running");
        assert.equal((await user.facts("#details")).Thread, `${wait.comm} (${wait.tid})`);
        assert.equal((await user.range())[0], end);
        await user.press("Backspace");
        await user.sees(".span", /^All /);
        assert.deepEqual(await user.range(), whole);
        await eventually(async () => assert.equal(await user.focused(), "Longest wait"));
    },

    async "the address holds the view"(user) {
        await user.openReport(KERNEL);
        await user.button("Slowest system call");
        await user.press("k");
        await user.tab("Tables");
        await user.tab("syscalls");
        await user.click("[data-column=calls] button");
        await user.type("Filter rows", "read");
        const seen = async () => [
            await user.range(),
            ...(await Promise.all(
                [".span", ".pinned .name", "#details dd", "#tables td"].map((part) =>
                    user.texts(part),
                ),
            )),
        ];
        const before = await seen();
        await user.visit(await user.address("filter=read"));
        assert.deepEqual(await seen(), before);
        await user.openReport(KERNEL, {
            place: "#view=9..1&pick=1..2:x:0:y&tab=no&table=a.b&offset=-1&pin=z",
        });
        await user.sees(".span", /^All /);
    },

    async "thousands of threads scroll by process, and a search keeps the CPUs"(user) {
        await user.openReport(CROWD);
        await user.sees(".process-head", "t100 (100)3 threads");
        await user.button("show all 3,001");
        await user.look(
            ".lane-list:not(.pinned)",
            ([list]) => (list.scrollTop = list.scrollHeight),
        );
        await user.sees([names("threads"), "t3098"], "t3098 (3098)");
        assert.ok((await user.texts(".lane")).length < 40);
        await user.type("Search lanes", "t3098");
        await user.sees(".lane .name", ["All events", "CPU 0", "t3098 (3098)"]);
        await user.type("Search lanes", "1");
        await user.sees(names("threads"), "t1 (1)");
        await user.type("Search lanes", "nobody");
        await user.sees(".notice", /^No lane matches “nobody”\.$/);
    },

    async "a lane that a report left out says so"(user) {
        await user.openReport([madeUp("multitude")], { place: "#search=t6000" });
        await user.sees(".notice", /cannot be searched here.*unspool view .*multitude/);
    },

    async "a call that is open at the end is drawn, and a deep lane collapses"(user) {
        const main = table("calls", "intervals", SHOP).find((call) => call.function === "main");
        const middle = String(BigInt(main.begin) + BigInt(main.duration_ns) / 2n).replace(
            /\d{9}$/,
            ".$&",
        );
        await user.openReport([...SHOP, "--end", middle], { place: `#search=${main.tid})` });
        await user.pointAt(lane("calls"), 0.98, 8);
        await user.sees("#tooltip strong", "main");
        await user.type("Search lanes", "");
        const deep = [".lane:has(.fold)", ""];
        const { height } = await user.boxOf(deep);
        await user.click(deep, ".fold");
        assert.ok((await user.boxOf(deep)).height < height / 2);
    },

    async "every shape of track is drawn from its declaration"(user) {
        await user.openReport([sample("ftrace/markers.txt")]);
        await user.pointAt([".lane", "queued"], 0.1);
        await user.sees("#tooltip strong", /^2\b/);
        await user.pointAt(lane("async_markers"), 0.1);
        await user.sees("#tooltip", /^load.*Duration9\.00 ms$/);
        await user.pointAt([".lane[data-kind=thread]", "player"], 0.7, 24);
        await user.sees("#tooltip", /^draw.*Duration20\.0 ms$/);
    },

    async "an arrow leads to the lane of its target"(user) {
        const ros = [sample("ros2")];
        const [message] = table("ros2", "intervals", ros);
        await user.openReport(ros);
        const titles = await user.texts(names("nodes"));
        assert.deepEqual(titles, [...new Set(titles)]);
        const [origin] = await user.range();
        const [begin, ns] = [BigInt(message.begin) - origin, BigInt(message.duration_ns)];
        await user.openReport(ros, { place: `#view=${begin - ns}..${begin + 2n * ns}` });
        const [overlay, target] = [
            await user.boxOf(".overlay"),
            await user.boxOf(lane("nodes", message.subscriber)),
        ];
        const column = await user.pixels(
            ".overlay",
            0.66,
            Math.round(target.y - overlay.y),
            target.height,
        );
        assert.ok(column.some(Boolean), "the arrow's head is in the subscriber's lane");
        await user.clickAt(lane("nodes", message.publisher), 0.5, 38);
        await user.sees("#details h3", message.topic);
        await user.sees(".arrow-note", []);
        await user.type("Search lanes", message.publisher);
        await user.sees(".arrow-note", /^Not drawn: \d+ arrows?, summarised or to a hidden lane/);
    },

    async "a summary says that it is one"(user) {
        await user.openReport([madeUp("steady")]);
        await user.sees("[data-group=events] .badge", /^summary: merged within/);
        await user.pointAt(lane("events"), 0.5, 8);
        await user.sees("#tooltip", /^\d+ events.*A summary/);
        await user.pointAt(lane("trace"), 0.5);
        await user.sees("#tooltip strong", "1M events a second");
        await user.sees("#detail-command", /^unspool view /);
        await user.drag(lane("events"), 0.5, 0.6);
        await user.sees("#detail-command", /^unspool report -o detail\.html .*--begin/);
    },

    async "damage leads to its place"(user) {
        await user.openReport([madeUp("damaged")], { status: 3 });
        await user.sees(".finding", /^Damage1 fault.*offset \d+/);
        await user.click(".finding");
        await user.address("mark=1000");
    },

    async "both themes paint it, and every panel fits a narrow window"(user, browser) {
        await user.openReport([...KERNEL, ...SHOP]);
        const colours = async () => [
            await user.page.evaluate(() => getComputedStyle(document.body).backgroundColor),
            await user.pixels(".ruler", 0, 20),
        ];
        const light = await colours();
        // Firefox cannot be told of another system setting while it runs.
        const scheme = (value) =>
            user.page.emulateMediaFeatures([{ name: "prefers-color-scheme", value }]);
        await (browser === "chromium" ? scheme("dark") : user.click("button.theme"));
        await eventually(async () =>
            assert.match((await colours())[0], /^rgb\(\d\d, \d\d, \d\d\)$/),
        );
        assert.notDeepEqual((await colours())[1], light[1]);
        await user.click("button.theme");
        assert.deepEqual(await colours(), light);
        if (browser === "chromium") await scheme("light");

        await user.page.setViewport({ width: 360, height: 700 });
        await user.button("Longest wait");
        for (const tab of ["Overview", "Events", "Tables", "Flame graph", "SQL"]) {
            await user.tab(tab);
            const [needed, had] = await user.look("html", ([root]) => [
                root.scrollWidth,
                root.clientWidth,
            ]);
            assert.ok(needed <= had && had <= 360, `${tab} needs ${needed} pixels`);
        }
    },
};
