// What a user does in a browser, and sees there. Nothing here waits for a length of time.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { report, scratch, serve } from "./commands.mjs";

export const PATIENCE_MS = 60_000;
export const downloads = path.join(scratch, "downloads");

/** Repeats a check until it passes, and gives what it gives. */
export async function eventually(check) {
    for (const end = Date.now() + Number(process.env.PATIENCE_MS ?? PATIENCE_MS); ;) {
        try {
            return await check();
        } catch (error) {
            if (Date.now() > end) throw error;
            await new Promise((resolve) => setTimeout(resolve, 20));
        }
    }
}

/** Runs in the page. A target is a selector, or that and a text which the element holds. */
function visible(target) {
    const [selector, text = ""] = [target].flat();
    return [...document.querySelectorAll(selector)].filter(
        (each) => each.checkVisibility() && each.textContent.includes(text),
    );
}

export const lane = (group, title = "") => [`.lane[data-group=${group}]`, title];

export class User {
    constructor(page) {
        this.page = page;
    }

    /** Calls a function in the page with the visible elements of a target. */
    async look(target, see, ...more) {
        const rest = JSON.stringify(more);
        return this.page.evaluate(`(${see})((${visible})(${JSON.stringify(target)}), ...${rest})`);
    }

    leave() {
        return this.page.goto("about:blank");
    }

    async visit(url) {
        await this.leave();
        await this.page.goto(url);

        await this.sees("h1", /./);
        await this.settle();
    }

    openReport(trace, { status = 0, place = "" } = {}) {
        return this.visit(report(trace, status) + place);
    }

    async openViewer(trace, { place = "", settings = {} } = {}) {
        const server = await serve(trace, settings);
        await this.visit((await server.url) + place);
        await this.sees(".figure dt", "Events");
        await this.settle();
        return server;
    }

    /** Waits until all that was asked for is drawn. */
    settle() {
        return eventually(async () => {
            await this.page.evaluate(() => new Promise(requestAnimationFrame));
            assert.deepEqual(
                await this.look("[aria-busy=true]", (all) => all.map((e) => e.className)),
                [],
            );
        });
    }

    texts(target) {
        return this.look(target, (all) => all.map((each) => each.textContent));
    }

    /** Waits until the first of a target has a text, or all of them have those of a list. */
    sees(target, expected) {
        return eventually(async () => {
            const texts = await this.texts(target);
            if (Array.isArray(expected)) assert.deepEqual(texts, expected);
            else if (expected instanceof RegExp) assert.match(texts[0] ?? "(nothing)", expected);
            else assert.equal(texts[0], expected);
            assert.ok(Array.isArray(expected) || texts.length, `nothing is ${target}`);
            return texts[0];
        });
    }

    async text(target) {
        await this.settle();
        return this.sees(target, /(?:)/);
    }

    /** The exact values of a column of the table that is shown. */
    async column(name) {
        await this.settle();
        const cells = `#tables td[data-column=${name}]`;
        return this.look(cells, (all) => all.map((cell) => cell.title || cell.textContent));
    }

    /** The pairs of the details or of the tooltip. */
    facts(parent) {
        return this.look(`${parent} dt`, (all) =>
            Object.fromEntries(all.map((dt) => [dt.textContent, dt.nextSibling.textContent])),
        );
    }

    async boxOf(target, inner = "") {
        await this.settle();
        return eventually(async () => {
            const box = await this.look(
                target,
                ([found], selector) => {
                    const part = selector ? found?.querySelector(selector) : found;
                    part?.scrollIntoView({ block: "nearest", inline: "nearest" });
                    return part?.getBoundingClientRect().toJSON();
                },
                inner,
            );
            assert.ok(box?.width, `nothing is ${target}`);
            return box;
        });
    }

    async click(target, inner) {
        const { x, y, width, height } = await this.boxOf(target, inner);
        await this.page.mouse.click(x + Math.min(width / 2, 40), y + Math.min(height / 2, 10));
        await this.settle();
    }

    button(text) {
        return this.click(["button", text]);
    }

    tab(text) {
        return this.click(["[role=tab]", text]);
    }

    async press(...keys) {
        for (const key of keys) await this.page.keyboard.press(key);
        await this.settle();
    }

    async holding(key, action) {
        await this.page.keyboard.down(key);
        await action();
        await this.page.keyboard.up(key);
    }

    /** Replaces what a box holds. */
    async type(label, text) {
        await this.look(`[aria-label="${label}"]`, ([box]) => (box.focus(), box.select()));
        await (text ? this.page.keyboard.type(text) : this.page.keyboard.press("Delete"));
        await this.settle();
    }

    /** The place on a lane that lies at a share of its width. */
    async spot(target, share, down = 14) {
        const { x, y, width } = await this.boxOf(target, "canvas");
        return [Math.round(x + share * width), Math.round(y + down)];
    }

    async pointAt(target, share, down) {
        await this.page.mouse.move(...(await this.spot(target, share, down)));
    }

    async clickAt(target, share, down) {
        await this.page.mouse.click(...(await this.spot(target, share, down)));
        await this.settle();
    }

    async drag(target, from, to) {
        await this.pointAt(target, from);
        await this.page.mouse.down();
        await this.pointAt(target, to);
        await this.page.mouse.up();
        await this.settle();
    }

    /** Reads from a copy, since Chromium warns of reading one canvas again and again. */
    async pixels(target, share, down, rows = 1) {
        await this.settle();
        return this.look(
            target,
            ([found], at, y, height) => {
                const canvas = found.querySelector("canvas") ?? found;
                const pen = new OffscreenCanvas(1, height).getContext("2d");
                pen.drawImage(canvas, -Math.round(at * canvas.width), -y);
                return [...pen.getImageData(0, 0, 1, height).data];
            },
            share,
            down,
            rows,
        );
    }

    /** The range of the timeline's command line, in nanoseconds on the trace's clock. */
    async range() {
        const [, ...ends] = (await this.text("#print-command code")).match(
            /--begin (\S+) --end (\S+)/,
        );
        return ends.map((end) => BigInt(end.replace(".", "")));
    }

    focused() {
        return this.page.evaluate(() => {
            const { dataset, ariaLabel, textContent } = document.activeElement;
            return dataset.key ?? ariaLabel ?? textContent;
        });
    }

    /** Presses Tab until the control with a key, a label or a text has the keyboard. */
    async tabTo(name) {
        for (let presses = 0; (await this.focused()) !== name; presses++) {
            assert.ok(presses < 80, `Tab does not reach ${name}`);
            await this.page.keyboard.press("Tab");
            // Past the page's end, Firefox keeps the keyboard for itself in all later cases.
            assert.ok(await this.page.evaluate(() => document.hasFocus()), `${name} is not ahead`);
        }
    }

    /** The address, once it holds a text. */
    address(part) {
        return eventually(async () => {
            const href = await this.page.evaluate(() => location.href);
            assert.ok(href.includes(part), `${part} in ${href}`);
            return href;
        });
    }

    /** Follows the link to a download, and waits for the file to be as expected. */
    async downloads(expected) {
        for (const name of fs.readdirSync(downloads)) fs.rmSync(path.join(downloads, name));
        await this.click(["a", "Download CSV"]);
        await eventually(() => {
            const names = fs.readdirSync(downloads);
            assert.match(names.join(), /^[\w-]+\.csv$/);
            assert.equal(fs.readFileSync(path.join(downloads, names[0]), "utf8"), expected);
        });
    }
}
