// Builds ../target/speclens.vsix with the server inside. SPECLENS_SERVER names a server that is
// already built; the arguments go to vsce.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

process.chdir(import.meta.dirname);

function buildServer() {
  const messages = execFileSync(
    "cargo",
    ["build", "--release", "--locked", "--message-format=json-render-diagnostics"],
    { cwd: "..", encoding: "utf8", maxBuffer: Infinity, stdio: ["ignore", "pipe", "inherit"] },
  );
  return messages.trim().split("\n").map((line) => JSON.parse(line).executable).findLast(Boolean);
}

rmSync("dist", { recursive: true, force: true });
const bundle = { bundle: true, minify: true, outdir: "dist" };
await build({ ...bundle, entryPoints: ["src/extension.ts"], platform: "node", external: ["vscode"] });
await build({ ...bundle, entryPoints: ["src/webview/matrix.ts", "src/webview/counterexample.ts"] });

const server = process.env.SPECLENS_SERVER ?? buildServer();
cpSync(server, join("dist", process.platform === "win32" ? "speclens.exe" : "speclens"));
for (const example of ["map.rs", "counter.smt2", "overdraft.smt2"]) {
  cpSync(join("../tests/examples", example), join("dist/examples", example));
}
for (const licence of ["LICENSE-MIT", "LICENSE-APACHE"]) {
  cpSync(join("..", licence), join("dist", licence));
}

mkdirSync("../target", { recursive: true });
const vsce = fileURLToPath(import.meta.resolve("@vscode/vsce/vsce"));
const flags = ["--no-dependencies", "--allow-missing-repository", "--skip-license"];
const output = ["--out", "../target/speclens.vsix"];
execFileSync(process.execPath, [vsce, "package", ...flags, ...output, ...process.argv.slice(2)], {
  stdio: "inherit",
});
