// usage: node install.js LOCK_FILE NPM FOLDER build|with-tests
// Installs the locked packages in a build folder, unless they are there already.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

const [lockFile, npm, folder, purpose] = process.argv.slice(2);
const stampFile = path.join(folder, "node_modules", ".installed");
const stamp = purpose + fs.readFileSync(lockFile, "utf8");

if (!fs.existsSync(stampFile) || fs.readFileSync(stampFile, "utf8") !== stamp) {
    for (const name of ["package.json", "package-lock.json", ".npmrc"]) {
        fs.copyFileSync(path.join(path.dirname(lockFile), name), path.join(folder, name));
    }
    const scope = purpose === "build" ? "--omit=dev" : "--include=dev";
    execFileSync(npm, ["ci", scope, "--prefer-offline", "--fetch-retries=1"], { cwd: folder });
    fs.writeFileSync(stampFile, stamp);
}
