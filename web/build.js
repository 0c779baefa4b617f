// usage: node build.js PACKAGE_FOLDER OUTPUT.c DEPENDENCY_FILE
// Bundles the page, with the licences of the libraries in it, as src/export/report/page.h has it.
import { createHash } from "node:crypto";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath } from "node:url";

const [packages, output, dependencyFile] = process.argv.slice(2);
const sources = fileURLToPath(new URL("src", import.meta.url));
const template = path.join(sources, "page.html");
/** @type {typeof import("esbuild")} */
const esbuild = createRequire(path.resolve(packages, "package.json"))("esbuild");

/** @param {string} text */
const escapeHtml = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

/** @param {string[]} files */
function licences(files) {
    const folders = new Set(files.flatMap((file) => file.match(/^.*node_modules\/[^/]+/) ?? []));
    const entries = [...folders].sort().map((folder) => {
        const read = (/** @type {string} */ name) =>
            fs.readFileSync(path.join(folder, name), "utf8");
        const { name, version } = JSON.parse(read("package.json"));
        return `<h3>${name} ${version}</h3><pre>${escapeHtml(read("LICENSE"))}</pre>`;
    });
    return entries.join("\n");
}

/**
 * @param {string} name
 * @param {string} text
 */
function cArray(name, text) {
    const bytes = Array.from(Buffer.from(text), (byte) =>
        byte < 128 ? byte : `'\\${byte.toString(8)}'`,
    );
    return `const char ${name}[] = {${bytes.join(",").replace(/.{90}.*?,/g, "$&\n")},0};\n`;
}

const bundle = await esbuild.build({
    entryPoints: [path.join(sources, "main.js")],
    nodePaths: [path.resolve(packages, "node_modules")],
    outdir: "page",
    bundle: true,
    minify: true,
    metafile: true,
    write: false,
    target: "es2022",
    logLevel: "warning",
});
const [script, style] = bundle.outputFiles.map((file) => file.text);
const inputs = Object.keys(bundle.metafile.inputs);

/** @type {Record<string, string>} */
const parts = {
    script,
    style,
    hash: createHash("sha256").update(script).digest("base64"),
    licences: licences(inputs),
};
const [head, tail] = fs
    .readFileSync(template, "utf8")
    .split("{{data}}")
    .map((half) => half.replace(/{{(\w+)}}/g, (_, name) => parts[name]));

const arrays = cArray("usp_page_head", head) + cArray("usp_page_tail", tail);
fs.writeFileSync(output, `#include "export/report/page.h"\n${arrays}`);
const ownFiles = [template, ...inputs.filter((file) => !file.includes("node_modules"))];
fs.writeFileSync(
    dependencyFile,
    `${output}: ${ownFiles.map((file) => file.replaceAll(" ", "\\ ")).join(" ")}\n`,
);
