// Runs the command, for the pages to open and for the figures that they must show.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import readline from "node:readline";
import { pathToFileURL } from "node:url";

const { UNSPOOL, UNSPOOL_TRACES } = process.env;
export const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "unspool-test-"));
export const sample = (name) => path.join(UNSPOOL_TRACES, name);
/** One of those that traces.py writes. */
export const madeUp = (name) => path.join(scratch, name);

export const KERNEL = [sample("kernel")];
export const SHOP = [sample("shop"), "--sysroot", sample("sysroot")];
export const HOSTILE = [madeUp("it's $a\ntrace")];
export const CROWD = [madeUp("crowd")];

export function run(program, words, status = 0) {
    const options = { encoding: "utf8", maxBuffer: 1 << 28, cwd: scratch };
    const result = spawnSync(program, words, options);
    assert.equal(result.status, status, result.stderr);
    return result.stdout;
}

export const unspool = (...words) => run(UNSPOOL, words);

/** What a shell prints for a command line that the page shows. */
export const shell = (line) => run("bash", ["-c", `unspool() { "$UNSPOOL" "$@"; }; ${line}`]);

/** Times stay exact, as strings. */
export const parse = (json) => JSON.parse(json.replace(/(":\s*)(\d{16,})/g, '$1"$2"'));

export const table = (analysis, name, trace) =>
    parse(unspool(analysis, "--format=json", "--table", name, ...trace));

export const events = (line) => shell(`${line} --format jsonl`).split("\n").slice(0, -1).map(parse);

const reports = new Map();

export function report(trace, status = 0) {
    const key = trace.join("\0");
    if (!reports.has(key)) {
        const file = path.join(scratch, `${reports.size}.html`);
        run(UNSPOOL, ["report", "-o", file, ...trace], status);
        reports.set(key, pathToFileURL(file).href);
    }
    return reports.get(key);
}

const servers = new Set();

export async function serve(trace, settings = {}) {
    const words = ["view", "--no-open", ...trace];
    const child = spawn(UNSPOOL, words, { stdio: "pipe", env: { ...process.env, ...settings } });
    let errors = "";
    child.stderr.on("data", (data) => (errors += data));
    const ended = once(child, "close");
    const server = {
        child,
        async stop() {
            if (!servers.delete(server)) return;
            child.stdin.destroy();
            child.kill("SIGINT");
            const [status] = await ended;
            assert.ok(status === 0 || status === 130, `the viewer ended with ${status}: ${errors}`);
        },
        url: Promise.race([
            once(readline.createInterface(child.stdout), "line").then(([line]) => line),
            ended.then(() => assert.fail(`the viewer did not start: ${errors}`)),
        ]),
    };
    servers.add(server);
    return server;
}

export async function stopServers() {
    await Promise.all([...servers].map((server) => server.stop()));
}
