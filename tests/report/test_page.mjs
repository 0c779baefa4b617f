// usage: node test_page.mjs PACKAGE_FOLDER PYTHON
// Uses reports in Chromium, which is found on PATH or named by CHROMIUM. Writes TAP.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const [packages, python] = process.argv.slice(2);
const { chromium } = createRequire(path.resolve(packages, "package.json"))("playwright-core");
const { UNSPOOL, UNSPOOL_TRACES } = process.env;
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "unspool-test-"));
const KERNEL = [path.join(UNSPOOL_TRACES, "kernel")];
const SHOP = [path.join(UNSPOOL_TRACES, "shop"), "--sysroot", path.join(UNSPOOL_TRACES, "sysroot")];
const HOSTILE = [path.join(scratch, "it's $a\ntrace")];

function run(program, words, status = 0) {
    const result = spawnSync(program, words, { encoding: "utf8", maxBuffer: 1 << 28 });
    assert.equal(result.status, status, result.stderr);
    return result.stdout;
}

const table = (analysis, name, trace) =>
    JSON.parse(run(UNSPOOL, [analysis, "--format=json", "--table", name, ...trace]));
const unspoolText = (...words) => run(UNSPOOL, words).replaceAll(" us", " µs");

let page;
let complaints = [];
let opened = 0;

async function open(trace, status = 0) {
    const file = path.join(scratch, `${++opened}.html`);
    run(UNSPOOL, ["report", "-o", file, ...trace], status);
    await page.goto(pathToFileURL(file).href);
    await settle();
}

const settle = () =>
    page.evaluate(async () => {
        for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame);
    });

async function text(selector) {
    await settle();
    return page.locator(selector).first().textContent();
}

const texts = (selector) => page.locator(selector).allTextContents();
const lane = (group, title = "") =>
    page.locator(`[data-group=${group}] .lane:visible`, { hasText: title }).first();

/** The range of the command line, in nanoseconds. */
async function range() {
    const [, ...ends] = (await text("#print-command")).match(/--begin (\S+) --end (\S+)/);
    return ends.map((end) => BigInt(end.replace(".", "")));
}

/** What a shell prints for the command line. */
async function printed() {
    const script = `unspool() { "$UNSPOOL" "$@" --format jsonl; }; ${await text("#print-command")}`;
    return run("bash", ["-c", script])
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line));
}

async function pointAt(target, share, y = 14) {
    await target.scrollIntoViewIfNeeded();
    await settle();
    const box = await target.locator("canvas").boundingBox();
    await page.mouse.move(box.x + share * box.width, box.y + y);
}

/** Reads from a copy, since Chromium warns of reading one canvas again and again. */
const pixelAt = (target, share, y) =>
    target.locator("canvas").evaluate(
        (canvas, at) => {
            const pen = new OffscreenCanvas(1, 1).getContext("2d");
            pen.drawImage(canvas, -Math.round(at.share * canvas.width), -at.y);
            return [...pen.getImageData(0, 0, 1, 1).data];
        },
        { share, y },
    );

async function press(...keys) {
    for (const key of keys) await page.keyboard.press(key);
}

const cases = {
    async "findings and tables have the figures of the commands"() {
        await open(KERNEL);
        const events = Number(run(UNSPOOL, ["check", ...KERNEL]).split(" ")[0]);
        assert.equal(await text(".figure dd"), events.toLocaleString("en-US"));
        const sources = [
            ["cpu", "threads"],
            ["sched", "waits"],
            ["syscalls", "slowest"],
        ];
        const [amounts, words] = [await texts(".finding .amount"), await texts(".finding p")];
        assert.equal(amounts.length, sources.length);
        sources.forEach(([analysis, name], i) => {
            const [row] = table(analysis, name, KERNEL);
            assert.ok(words[i].includes(`${row.comm} (${row.tid})`), words[i]);
            const line = unspoolText(analysis, "--table", name, "--top=1", ...KERNEL);
            assert.ok(line.includes(` ${amounts[i]} `), `${amounts[i]} in ${line}`);
        });
        const cells = page.locator('[data-table="cpu threads"] td:nth-child(3)');
        assert.deepEqual(
            await cells.evaluateAll((all) => all.map((cell) => Number(cell.title))),
            table("cpu", "threads", KERNEL)
                .slice(0, 10)
                .map((row) => row.cpu_ns),
        );
        assert.deepEqual(await texts("h2"), ["Timeline", "Latencies", "Tables"]);
    },

    async "tables sort, filter and lead to the timeline"() {
        await open(KERNEL);
        await page.getByRole("tab", { name: "CPU time" }).press("ArrowRight");
        const card = '[data-table="sched threads"]';
        const rows = table("sched", "threads", KERNEL);
        const tids = rows.map((row) => row.tid).sort((a, b) => a - b);
        const shown = async () => (await texts(`${card} td:first-child`)).map(Number);
        await page.click(`${card} [data-column=tid] button`);
        assert.deepEqual(await shown(), tids.slice(0, 10));
        await press("Enter");
        await page.locator(card).getByText("Show more").click();
        assert.deepEqual(await shown(), tids.reverse());
        await page.fill(`${card} input`, "PINGer");
        const pingers = rows.filter((row) => row.comm === "pinger").map((row) => row.tid);
        assert.ok(pingers.length);
        assert.deepEqual(await shown(), pingers);

        const link = page.locator('[data-table="sched waits"] td button').nth(1);
        const begin = BigInt((await link.textContent()).replace(".", ""));
        await link.click();
        assert.deepEqual(await range(), [
            begin,
            begin + BigInt(table("sched", "waits", KERNEL)[1].wait_ns),
        ]);
    },

    async "a histogram tells its counts"() {
        await open(KERNEL);
        const rows = table("sched", "histogram", KERNEL);
        const chart = page.locator(".histogram .u-over").first();
        await chart.scrollIntoViewIfNeeded();
        await settle();
        const { width } = await chart.boundingBox();
        await chart.hover({ position: { x: (2.5 * width) / rows.length, y: 50 } });
        assert.equal(await text("#tooltip dd"), rows[2].count.toLocaleString("en-US"));
    },

    async "names stay text"() {
        await open([...HOSTILE, "--title", "<i>title"]);
        assert.equal(await text("h1"), "<i>title");
        assert.match(await text(".titles p"), /host <!--<script>/);
        assert.equal(
            (await texts(".finding p"))[2],
            "t8 (8) waited for CPU 0, held by </script><b> (7), after </script><b> (7) woke it.",
        );
        assert.equal(await lane("events").locator(".name").textContent(), "<img src=x>");
        await pointAt(lane("cpus"), 0.3);
        assert.equal(await text("#tooltip strong"), "</script><b> (7)");
        assert.equal((await texts('[data-table="cpu threads"] td'))[1], "</script><b>");
        assert.equal(await page.locator("b:not(.finding p > b), i, img").count(), 0);
    },

    async "lanes are painted, and hovering tells what a thing is"() {
        await open(HOSTILE);
        const cpu = lane("cpus");
        const [first, second, idle] = await Promise.all(
            [0.3, 0.97, 0.77].map((x) => pixelAt(cpu, x, 6)),
        );
        assert.deepEqual([first[3], second[3]], [255, 255]);
        assert.notDeepEqual(first, second);
        assert.ok(idle[0] > idle[2] + 100 && idle[3] < 255, `a gap is red: ${idle}`);
        await pointAt(cpu, 0.77);
        assert.match(await text("#tooltip"), /^Lost events.*Begin10\.001 µsDuration5\.00 µs$/);
        await pointAt(lane("threads", "t8"), 0.3, 8);
        assert.match(await text("#tooltip"), /^Waiting for a CPU.*Duration8\.00 µs$/);
        await pointAt(lane("threads", "t8"), 0.58, 23);
        assert.match(await text("#tooltip"), /^read\(\).*Returned-2.*Duration400 ns$/);
    },

    async "the command line selects what the page shows"() {
        await open([...HOSTILE, "--clock-offset-ns", "3"]);
        assert.equal((await printed()).length, 9);
        await page.getByText("Slowest system call").click();
        assert.deepEqual(await range(), [1798219455295652395n, 1798219455295652795n]);
        const names = async () => (await printed()).map((event) => event.name);
        assert.deepEqual(await names(), ["syscall_entry_read", "syscall_exit_read"]);
        assert.equal(await text(".lane.found .name"), "t8 (8)");
        await press("0");
        await pointAt(lane("cpus"), 0.2);
        await page.mouse.down();
        await pointAt(lane("cpus"), 0.03);
        await page.mouse.up();
        assert.deepEqual(await names(), ["sched_wakeup", "<img src=x>"]);
        await page.getByText("Lost events").first().click();
        assert.equal(await text(".range-name"), "Selected 5.00 µs");
    },

    async "times that a double cannot hold are still selected"() {
        await open([path.join(scratch, "decades")]);
        assert.equal((await printed()).length, 2);
    },

    async "the wheel zooms about the pointer, and Shift pans"() {
        await open(HOSTILE);
        const [origin] = await range();
        const shown = async () => (await range()).map((time) => Number(time - origin));
        await pointAt(lane("cpus"), 0.25);
        await page.keyboard.down("Control");
        await page.mouse.wheel(0, -100);
        await page.keyboard.up("Control");
        await page.waitForFunction(() =>
            document.querySelector(".span").textContent.includes("of"),
        );
        const [begin, end] = await shown();
        assert.ok(Math.abs(begin + (end - begin) / 4 - 4000) < 30, `${begin} to ${end}`);
        await page.keyboard.down("Shift");
        await page.mouse.down();
        await pointAt(lane("cpus"), 0.15);
        await page.mouse.up();
        await page.keyboard.up("Shift");
        assert.ok(Math.abs((await shown())[0] - begin - (end - begin) / 10) < 30);
    },

    async "the keyboard reaches and works the timeline"() {
        await open(HOSTILE);
        const [origin] = await range();
        const shown = async () => (await range()).map((time) => Number(time - origin));
        await page.getByLabel("Filter lanes").focus();
        await press("Tab", "+");
        assert.deepEqual(await shown(), [3000, 13001]);
        await press("ArrowRight");
        assert.deepEqual(await shown(), [4500, 14501]);
        await press("0", "ArrowDown", "ArrowDown", "ArrowDown", "n", "n");
        assert.deepEqual(await shown(), [9001, 10001]);
        assert.equal(await text("#tooltip:visible strong"), "t8 (8)");
        await press("Enter", "Escape");
        assert.equal(await text(".range-name"), "Visible 1.10 µs");
        await page.getByLabel("Filter lanes").fill("t8");
        assert.deepEqual(await texts(".lane:visible .name"), ["t8 (8)"]);
    },

    async "the flame graph zooms and searches"() {
        await open(SHOP);
        assert.deepEqual(await texts("h2"), ["Timeline", "Flame graph", "Tables"]);
        assert.match(await text("#findings"), /58\.6 KiBleak_receipt at shop\.c:16 allocated 60 /);
        const frame = page.locator(".flame g[name=take_order]");
        const share = async () => {
            await settle();
            const whole = await page.locator(".flame svg").getAttribute("width");
            return (await frame.getAttribute("width")) / whole;
        };
        const tree = table("calls", "tree", SHOP);
        const total = tree.reduce((sum, row) => sum + (row.depth ? 0 : row.total_ns), 0);
        const ns = tree.find((row) => row.function === "take_order").total_ns;
        assert.ok(Math.abs((await share()) - ns / total) < 1e-9);
        await frame.locator("rect").hover();
        assert.match(await text("#tooltip"), /^take_order.*Calls600/);
        await frame.locator("rect").click();
        assert.equal(await share(), 1);
        await press("Escape");
        assert.ok((await share()) < 0.5);
        await press("ArrowDown", "ArrowDown");
        assert.equal(await share(), 1);
        await page.getByLabel("Search functions").fill("TAKE_");
        const percent = ((100 * ns) / total).toFixed(1);
        assert.equal(await text("#flame .hint"), `1 frame: 16.4 ms, ${percent}%`);
        assert.equal(await page.locator('.flame rect[fill="var(--match)"]').count(), 1);
        await page.getByLabel("Search functions").fill("(");
        assert.match(await text("#flame .hint"), /^0 frames/);
    },

    async "the flame graph keeps its zoom in a resized window, and searches all of it"() {
        await open(SHOP);
        const search = page.getByLabel("Search functions");
        const sums = async () => {
            const hints = [];
            for (const name of ["main", "fib"]) {
                await search.fill(name);
                hints.push(await text("#flame .hint"));
            }
            return hints;
        };
        const before = await sums();
        assert.deepEqual(before, ["1 frame: 25.2 ms, 48.6%", "5 frames: 1.63 ms, 3.2%"]);
        const frame = page.locator(".flame g[name=take_order]");
        await frame.locator("rect").click();
        await page.setViewportSize({ width: 700, height: 900 });
        await page.waitForFunction(
            () => document.querySelector(".flame svg").getAttribute("width") < 700,
        );
        const whole = await page.locator(".flame svg").getAttribute("width");
        assert.equal(Math.round(await frame.getAttribute("width")), Number(whole));
        assert.deepEqual(await sums(), before);
    },

    async "a time in the table of memory leads to its process"() {
        await open(SHOP);
        await page.getByRole("tab", { name: "Memory" }).click();
        await page.locator('[data-table="memory timeline"] td button').first().click();
        assert.equal(await text("[data-group=memory] .lane.found .name"), "shop (20545)");
    },

    async "the count of warnings leads to them"() {
        await open([SHOP[0]]);
        await page.getByLabel("Show 1 warning").click();
        const card = page.locator('[data-table="trace notices"]');
        assert.match(await card.textContent(), /no function names.*--sysroot/);
        const { y, height } = await card.boundingBox();
        assert.ok(y >= 0 && y + height <= 900, `${y}`);
    },

    async "CoreSight has its sources, hottest functions and coverage"() {
        const arm = [path.join(UNSPOOL_TRACES, "arm")];
        await open(arm);
        assert.deepEqual(await texts("h2"), ["Sources and code", "Tables"]);
        assert.deepEqual((await texts(".ranking h3")).slice(0, 3), [
            "Sources",
            "Hottest functions",
            "Coverage",
        ]);
        const ran = table("coverage", "functions", arm).filter((row) => row.instructions);
        assert.deepEqual(
            await texts(".ranking:nth-child(2) li"),
            ran.slice(0, 10).map((row) => row.function + row.instructions.toLocaleString("en-US")),
        );
        const [{ covered_functions: covered, functions }] = table("coverage", "binaries", arm);
        assert.ok((await text("#findings")).includes(`${covered} of ${functions} functions`));
    },

    async "a summary says that it is one"() {
        await open([path.join(scratch, "steady")]);
        assert.match(await text("[data-group=events] .badge"), /^summary: merged within/);
        await pointAt(lane("events"), 0.5, 8);
        assert.match(await text("#tooltip"), /^\d+ events.*A summary/);
        await pointAt(lane("rate"), 0.5);
        assert.equal(await text("#tooltip strong"), "1M events a second");
        assert.match(await text("#detail-command"), /^unspool report -o detail\.html --begin/);
    },

    async "damage leads to its place"() {
        await open([path.join(scratch, "damaged")], 3);
        assert.match(await text(".finding"), /^Damage1 fault.*offset \d+/);
        await page.click(".finding");
        assert.deepEqual(await range(), [2000n, 2000n]);
    },

    async "it follows the dark setting, and fits a narrow window"() {
        await open([...KERNEL, ...SHOP]);
        const background = () =>
            page.evaluate(() => getComputedStyle(document.body).backgroundColor);
        const light = await background();
        await page.emulateMedia({ colorScheme: "dark" });
        await page.setViewportSize({ width: 360, height: 700 });
        await settle();
        assert.match(await background(), /^rgb\(\d\d, \d\d, \d\d\)$/);
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
        await page.getByLabel("Switch between light and dark").click();
        assert.equal(await background(), light);
    },
};

const executablePath = process.env.CHROMIUM ?? run("sh", ["-c", "command -v chromium"]).trim();
const browser = await chromium.launch({
    executablePath,
    args: ["--disable-gpu", "--disable-quic"],
});
try {
    run(python, [fileURLToPath(new URL("traces.py", import.meta.url)), scratch]);
    page = await browser.newPage({ offline: true });
    page.on("console", (message) => complaints.push(message.text()));
    page.on("pageerror", (error) => complaints.push(error.stack));
    page.on("request", (request) => {
        if (!request.isNavigationRequest()) complaints.push(`requested ${request.url()}`);
    });
    console.log(`1..${Object.keys(cases).length}`);
    for (const [name, check] of Object.entries(cases)) {
        complaints = [];
        try {
            await page.setViewportSize({ width: 1200, height: 900 });
            await page.emulateMedia({ colorScheme: "light" });
            await check();
            assert.deepEqual(complaints, []);
            console.log(`ok - ${name}`);
        } catch (error) {
            console.log(`not ok - ${name}\n${error.stack.replace(/^/gm, "# ")}`);
            process.exitCode = 1;
        }
    }
} finally {
    await browser.close();
    fs.rmSync(scratch, { recursive: true });
}
