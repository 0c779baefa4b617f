// usage: node test_page.mjs PACKAGE_FOLDER PYTHON chromium|firefox [PATTERN]
// Uses the report and the viewer in a browser, which is found on PATH or named by CHROMIUM or
// FIREFOX. It runs the cases whose names match the pattern, or all. Writes TAP.
import assert from "node:assert/strict";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { run, scratch, stopServers } from "./browser/commands.mjs";
import { panelCases } from "./browser/panel_cases.mjs";
import { timelineCases } from "./browser/timeline_cases.mjs";
import { PATIENCE_MS, User, downloads } from "./browser/user.mjs";
import { viewerCases } from "./browser/viewer_cases.mjs";

const [packages, python, browserName, pattern = ""] = process.argv.slice(2);
const puppeteer = createRequire(path.resolve(packages, "package.json"))("puppeteer-core");

const onPath = (...names) =>
    run("sh", ["-c", names.map((name) => `command -v ${name}`).join(" || ")]).trim();

const BROWSERS = {
    chromium: () => ({
        executablePath: process.env.CHROMIUM ?? onPath("chromium"),
        args: ["--no-sandbox", "--disable-gpu", "--disable-quic"],
        downloadBehavior: { policy: "allow", downloadPath: downloads },
        pipe: true,
    }),
    firefox: () => ({
        browser: "firefox",
        executablePath: process.env.FIREFOX ?? onPath("firefox-esr", "firefox"),
        extraPrefsFirefox: {
            "browser.download.folderList": 2,
            "browser.download.dir": downloads,
            "browser.download.alwaysOpenPanel": false,

            "layout.css.prefers-color-scheme.content-override": 1,
        },
    }),
};

// A browser tells of each request that fails, and some cases make them fail.
const FAILED_REQUEST = /^Failed to load resource/;

const cases = Object.entries({ ...viewerCases, ...timelineCases, ...panelCases }).filter(([name]) =>
    name.match(pattern),
);
assert.ok(cases.length, `no case matches "${pattern}"`);
fs.mkdirSync(downloads);
const browser = await puppeteer.launch({ ...BROWSERS[browserName](), timeout: 2 * PATIENCE_MS });
try {
    run(python, [fileURLToPath(new URL("traces.py", import.meta.url)), scratch]);
    const page = await browser.newPage();
    page.setDefaultTimeout(PATIENCE_MS);
    const user = new User(page);
    let complaints = [];
    page.on("console", (line) => FAILED_REQUEST.test(line.text()) || complaints.push(line.text()));
    page.on("pageerror", (error) => complaints.push(error.stack));
    console.log(`1..${cases.length}`);
    for (const [name, check] of cases) {
        complaints = [];
        try {
            await page.setViewport({ width: 1200, height: 900 });
            await check(user, browserName);
            await user.leave();
            await stopServers();
            assert.deepEqual(complaints, []);
            console.log(`ok - ${name}`);
        } catch (error) {
            console.log(
                `not ok - ${name}\n${[error.stack, ...complaints].join("\n").replace(/^/gm, "# ")}`,
            );
            process.exitCode = 1;
        }
    }
} finally {
    await browser.close();
    await stopServers();
    fs.rmSync(scratch, { recursive: true });
}
