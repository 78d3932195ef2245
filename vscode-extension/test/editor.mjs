// Real VS Code (code-server, from PATH) in headless Chromium, with the packaged extension installed
// in a clean profile and a copy of tests/examples as the workspace.
import { execFileSync, spawn } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const root = join(import.meta.dirname, "../..");
const findExecutable = (program) => execFileSync("which", [program], { encoding: "utf8" }).trim();

const SETTINGS = {
  "workbench.startupEditor": "none",
  "workbench.colorTheme": "Dark Modern",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.enableExperiments": false,
  "workbench.welcomePage.walkthroughs.openOnInstall": false,
  "chat.disableAIFeatures": true,
  "editor.hover.above": false,
  "editor.minimap.enabled": false,
  "extensions.autoCheckUpdates": false,
  "extensions.autoUpdate": false,
  "extensions.ignoreRecommendations": true,
  "files.autoSave": "off",
  "git.enabled": false,
  "security.workspace.trust.startupPrompt": "never",
  "telemetry.telemetryLevel": "off",
  "update.mode": "none",
};

const BROWSER_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

export class Editor {
  directory = mkdtempSync(join(tmpdir(), "speclens-editor-"));

  /** `extraFiles` maps names to texts. Quick Open does not find files that are added later. */
  async start(extraFiles) {
    const workspace = join(this.directory, "examples");
    cpSync(join(root, "tests/examples"), workspace, { recursive: true });
    for (const [name, text] of Object.entries(extraFiles)) writeFileSync(join(workspace, name), text);
    mkdirSync(join(this.directory, "user/User"), { recursive: true });
    writeFileSync(join(this.directory, "user/User/settings.json"), JSON.stringify(SETTINGS));
    mkdirSync(join(this.directory, "user/Machine"));
    this.writeMachineSettings({});

    // Besides the editor, only cargo and the system's linker are on PATH.
    const program = process.env.CODE_SERVER ?? findExecutable("code-server");
    const env = {
      ...process.env,
      PATH: [dirname(program), dirname(findExecutable("cargo")), "/usr/bin", "/bin"].join(delimiter),
      EXTENSIONS_GALLERY: "{}",
      XDG_CONFIG_HOME: join(this.directory, "config"),
      XDG_DATA_HOME: join(this.directory, "data"),
      SPECLENS_CACHE: join(this.directory, "cache"),
    };
    const profile = ["--user-data-dir", join(this.directory, "user"), "--extensions-dir", join(this.directory, "extensions")];
    profile.push("--disable-telemetry", "--disable-update-check");
    execFileSync(program, [...profile, "--install-extension", join(root, "target/speclens.vsix")], { env });

    const serve = ["--auth", "none", "--bind-addr", "127.0.0.1:0", "--disable-proxy"];
    serve.push("--disable-getting-started-override");
    this.server = spawn(program, [...profile, ...serve], { env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
    const address = await new Promise((resolve, reject) => {
      this.server.on("exit", () => reject(new Error("code-server exited")));
      createInterface(this.server.stdout).on("line", (line) => {
        const match = /listening on (http:\S+)/.exec(line);
        if (match) resolve(match[1]);
      });
    });

    this.browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? findExecutable("chromium"), args: BROWSER_FLAGS });
    this.page = await this.browser.newPage({ viewport: { width: 1600, height: 760 } });
    this.page.setDefaultTimeout(Number(process.env.TIMEOUT_MS ?? 120_000));
    await this.page.goto(`${address}?folder=${encodeURIComponent(workspace)}`);
    await this.page.locator(".explorer-folders-view .monaco-list-row").first().waitFor();
  }

  /** In a remote window, settings such as `speclens.server.path` are not read from the user's file. */
  writeMachineSettings(settings) {
    writeFileSync(join(this.directory, "user/Machine/settings.json"), JSON.stringify(settings));
  }

  async stop() {
    await this.browser?.close();
    if (this.server?.exitCode === null) process.kill(-this.server.pid, "SIGKILL");
    rmSync(this.directory, { recursive: true, force: true, maxRetries: 5 });
  }

  /** Types into the quick input, and picks the row that has `label`. */
  async selectQuickPick(input, label) {
    await this.page.keyboard.press("F1");
    await this.page.locator(".quick-input-box input").fill(input);
    await this.page.locator(".quick-input-list .monaco-list-row", { hasText: label }).first().click();
    // Move the pointer away, so that it does not open a tooltip.
    await this.page.mouse.move(0, 0);
  }

  runCommand(title) {
    return this.selectQuickPick(`>${title}`, title);
  }

  async open(file) {
    await this.selectQuickPick(file, file);
    await this.page.locator(".tab.active", { hasText: file }).waitFor();
  }

  goTo(line, column) {
    return this.selectQuickPick(`:${line}:${column}`, `line ${line}`);
  }

  async showHover(line, column) {
    await this.goTo(line, column);
    await this.runCommand("Show or Focus Hover");
    return this.page.locator(".monaco-hover:not(.hidden)");
  }

  getLens(hasText) {
    return this.page.locator(".codelens-decoration > *", { hasText }).first();
  }

  /** The spaces in a hint are U+00A0, which `\s` matches. */
  getHint(hasText) {
    return this.page.locator('.view-line:has(span[class*="dyn-rule"])', { hasText }).first();
  }

  getActiveLine(line) {
    return this.page.locator(".active-line-number", { hasText: new RegExp(`^${line}$`) });
  }

  getStatusItem(hasText) {
    return this.page.locator(".statusbar-item", { hasText }).first();
  }

  get view() {
    return this.page.locator("iframe.webview.ready:visible").contentFrame().frameLocator("#active-frame");
  }

  takeScreenshot(name) {
    return this.page.screenshot({ path: join(root, "target/screenshots", `${name}.png`) });
  }
}
