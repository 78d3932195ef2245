import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import * as vscode from "vscode";
import {
  ExecuteCommandRequest,
  LanguageClient,
  type LanguageClientOptions,
  State,
} from "vscode-languageclient/node";

const documentSelector = [
  ...["file", "untitled"].flatMap((scheme) => ["rust", "smt-lib"].map((language) => ({ scheme, language }))),
  // Another extension may have claimed these files for its own language id.
  { scheme: "file", pattern: "**/*.{smt2,smt}" },
];

export function isSupportedDocument(document: vscode.TextDocument): boolean {
  return vscode.languages.match(documentSelector, document) > 0;
}

function getSettings(): object {
  const configured = vscode.workspace.getConfiguration().get<object>("speclens");
  return {
    ...configured,
    trusted: vscode.workspace.isTrusted,
    clientCommands: ["speclens.showMatrix", "speclens.showCounterexample", "speclens.revealLocation"],
  };
}

/** Copies the server's log to `channel`. A line without a level, such as a panic message, is an error. */
function forwardLog(input: Readable, channel: vscode.LogOutputChannel) {
  createInterface({ input }).on("line", (line) => {
    const [, level = "ERROR", message = line] = /^ ?(TRACE|DEBUG|INFO|WARN|ERROR) (.*)/.exec(line) ?? [];
    channel[level.toLowerCase() as "trace" | "debug" | "info" | "warn" | "error"](message);
  });
}

/** The language server, across restarts. */
export class Server {
  private client: LanguageClient | undefined;
  private restarted: Promise<void> = Promise.resolve();
  private readonly changed = new vscode.EventEmitter<string | undefined>();
  /** Fires with a document's URI when its results or its job have changed, and without one when the server starts or stops. */
  readonly onDidChange = this.changed.event;
  /** Whether the server has failed to start, or has exited without being restarted. */
  isStopped = false;
  readonly log = vscode.window.createOutputChannel("speclens", { log: true });

  constructor(private readonly context: vscode.ExtensionContext) {
    context.subscriptions.push(
      this.log,
      this.changed,
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.restart()),
      vscode.workspace.onDidChangeConfiguration(async (event) => {
        // The server requests its other settings itself.
        if (["speclens.server", "speclens.z3"].some((name) => event.affectsConfiguration(name))) await this.restart();
      }),
    );
  }

  restart(): Promise<void> {
    this.restarted = this.restarted.then(async () => {
      await this.stop();
      this.client = new LanguageClient("speclens", this.getExecutable(), this.getClientOptions());
      this.client.onDidChangeState(({ newState }) => this.setStopped(newState !== State.Running && newState !== State.Starting));
      // The client tells the user why it could not start; a corrected setting starts it again.
      await this.client.start().catch((error: Error) => {
        this.log.error(error);
        this.setStopped(true);
      });
    });
    return this.restarted;
  }

  private setStopped(isStopped: boolean) {
    this.isStopped = isStopped;
    this.changed.fire(undefined);
  }

  async stop(): Promise<void> {
    await this.client?.dispose().catch((error: Error) => this.log.error(error));
  }

  /** Runs a command of the server's. The result is null while the server is not running. */
  async execute<T>(command: string, ...args: unknown[]): Promise<T | null> {
    if (!this.client?.isRunning()) return null;
    const params = { command, arguments: args };
    return (await this.client.sendRequest(ExecuteCommandRequest.type, params)) as T | null;
  }

  private getExecutable() {
    const configured = vscode.workspace.getConfiguration("speclens");
    const bundled = process.platform === "win32" ? "dist/speclens.exe" : "dist/speclens";
    const z3 = configured.get<string>("z3.path");
    return {
      command: configured.get<string>("server.path") || this.context.asAbsolutePath(bundled),
      args: ["lsp"],
      options: { env: z3 ? { ...process.env, SPECLENS_Z3: z3 } : process.env },
    };
  }

  private getClientOptions(): LanguageClientOptions {
    return {
      documentSelector,
      outputChannel: this.log,
      stdioOptions: { stdout: forwardLog, stderr: forwardLog },
      markdown: { isTrusted: { enabledCommands: ["speclens.showMatrix"] } },
      initializationOptions: getSettings,
      // Other extensions open files that the user never sees; those start no work.
      textSynchronization: { delayOpenNotifications: true },
      middleware: {
        // The status bar item already shows the progress.
        handleWorkDoneProgress: (token, progress, next) => progress.kind === "end" && next(token, progress),
        handleDiagnostics: (uri, diagnostics, next) => {
          next(uri, diagnostics);
          this.changed.fire(uri.toString());
        },
        // From the palette a command comes without arguments, and means the active document.
        executeCommand: (command, args, next): unknown =>
          next(command, args.length ? args : [vscode.window.activeTextEditor?.document.uri.toString()]),
        provideCodeLenses: async (document, token, next) => {
          const lenses = await next(document, token);
          for (const lens of lenses ?? []) {
            const { data } = lens as { data?: { tooltip: string } };
            if (lens.command && data) lens.command.tooltip = data.tooltip;
          }
          return lenses;
        },
      },
    };
  }
}
