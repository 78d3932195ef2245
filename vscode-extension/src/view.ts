import { posix } from "node:path";
import * as vscode from "vscode";
import type { Location } from "vscode-languageclient";
import type { Status, ViewRequest, ViewTarget, ViewUpdate } from "./protocol";
import type { Server } from "./server";

/** A panel that shows the response of the server command `speclens.NAME`, and updates it on changes. */
export class View implements vscode.WebviewPanelSerializer {
  private panel: vscode.WebviewPanel | undefined;
  private target: ViewTarget | undefined;
  /** The method to select, until a loaded page has received it together with data. */
  private pendingMethod: string | undefined;
  private isPageReady = false;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly server: Server,
    private readonly name: "matrix" | "counterexample",
    private readonly title: string,
  ) {
    context.subscriptions.push(
      vscode.window.registerWebviewPanelSerializer(`speclens.${name}`, this),
      server.onDidChange((uri) => (uri === undefined || uri === this.target?.uri) && this.update()),
    );
  }

  async show(uri = vscode.window.activeTextEditor?.document.uri.toString(), selector?: unknown, method?: string) {
    if (!uri) return;
    // A link in a hover has been percent-decoded.
    this.target = { uri: vscode.Uri.parse(uri).toString(), selector };
    this.pendingMethod = method;
    if (this.panel) this.panel.reveal();
    else this.attach(vscode.window.createWebviewPanel(`speclens.${this.name}`, this.title, vscode.ViewColumn.Beside));
    await this.update();
  }

  /** Restores the panel after a window reload, from the state that its page has saved. */
  deserializeWebviewPanel(panel: vscode.WebviewPanel, state: { target?: ViewTarget } | undefined): Promise<void> {
    if (this.panel || !state?.target) panel.dispose();
    else {
      this.target = state.target;
      this.attach(panel);
    }
    return Promise.resolve();
  }

  private async update() {
    const { panel, target } = this;
    if (!panel || !target) return;
    const fileName = posix.basename(vscode.Uri.parse(target.uri).path);
    panel.title = `${this.title}: ${fileName}`;
    if (!panel.visible || !this.isPageReady) return;
    const data = await this.server.execute(`speclens.${this.name}`, target.uri, target.selector);
    const isOpen = data !== null || (await this.server.execute<Status>("speclens.status", target.uri)) !== null;
    if (panel !== this.panel || target !== this.target) return;
    const state = isOpen ? "open" : this.server.isStopped ? "stopped" : "closed";
    const update: ViewUpdate<unknown> = { target, fileName, state, data, method: this.pendingMethod };
    if (data) this.pendingMethod = undefined;
    await panel.webview.postMessage(update);
  }

  private attach(panel: vscode.WebviewPanel) {
    this.panel = panel;
    this.isPageReady = false;
    const { webview } = panel;
    const getAssetUri = (path: string) =>
      webview.asWebviewUri(vscode.Uri.joinPath(this.context.extensionUri, path)).toString();
    webview.options = { enableScripts: true, localResourceRoots: [this.context.extensionUri] };
    webview.html = `<!DOCTYPE html>
      <html lang="en">
        <meta charset="utf-8">
        <meta http-equiv="Content-Security-Policy"
          content="default-src 'none'; style-src ${webview.cspSource}; script-src ${webview.cspSource}">
        <title>${this.title}</title>
        <link rel="stylesheet" href="${getAssetUri("media/view.css")}">
        <body><script src="${getAssetUri(`dist/${this.name}.js`)}"></script></body>
      </html>`;
    webview.onDidReceiveMessage((request: ViewRequest) => this.handleRequest(request));
    // A hidden page is unloaded, and reports that it is ready when it is shown again.
    panel.onDidChangeViewState(() => (this.isPageReady &&= panel.visible));
    panel.onDidDispose(() => (this.panel = undefined));
  }

  private handleRequest(request: ViewRequest): Promise<unknown> | undefined {
    switch (request.kind) {
      case "ready":
        this.isPageReady = true;
        return this.update();
      case "open":
        return this.target && showDocument(this.target.uri);
      case "reveal":
        return revealLocation(request.location);
      case "obligation":
        return this.server.execute("speclens.openObligation", ...request.arguments);
    }
  }
}

/** Selects the range in its editor, and keeps the keyboard focus where it is. */
export function revealLocation({ uri, range: { start, end } }: Location): Promise<void> {
  return showDocument(uri, new vscode.Range(start.line, start.character, end.line, end.character));
}

async function showDocument(uri: string, selection?: vscode.Range) {
  const editor = vscode.window.visibleTextEditors.find(({ document }) => document.uri.toString() === uri);
  const viewColumn = editor?.viewColumn ?? vscode.ViewColumn.One;
  await vscode.window.showTextDocument(vscode.Uri.parse(uri), { viewColumn, selection, preserveFocus: true });
}
