// Connects VS Code to `cdbx --dap`, which does all the debugging and works out the costs.
const childProcess = require("node:child_process");
const path = require("node:path");
const util = require("node:util");
const vscode = require("vscode");
const { CostView } = require("./cost_view");
const { pickProcess, pickProgram } = require("./pickers");

const execFile = util.promisify(childProcess.execFile);

/** @param {"cdbx" | "cdbx-print"} name */
function programPath(name) {
  return path.join(vscode.workspace.getConfiguration("cdbx").get("folder", ""), name);
}

/**
 * @param {vscode.DebugSession} session
 * @returns {Promise<vscode.DebugAdapterExecutable>}
 */
async function describeAdapter(session) {
  const cdbx = programPath("cdbx");
  await execFile(cdbx, ["--version"]).catch((error) => {
    throw new Error(`Cannot run ${cdbx} (${error.code}). Put it on PATH, or name its folder in the setting cdbx.folder.`);
  });
  return new vscode.DebugAdapterExecutable(cdbx, ["--dap"], { cwd: session.workspaceFolder?.uri.fsPath });
}

/**
 * F5 with no launch.json gives an empty configuration.
 * @param {vscode.DebugConfiguration} given
 * @param {boolean} collect
 * @returns {vscode.DebugConfiguration}
 */
function completeConfiguration(given, collect) {
  const guess = { type: "cdbx", request: "launch", name: "cdbx", program: "${command:pickProgram}", console: "integratedTerminal" };
  return { ...given, ...(given.request ? {} : guess), ...(collect ? { collect } : {}) };
}

/** @param {CostView} view */
async function toggleCollection(view) {
  const session = vscode.debug.activeDebugSession;
  if (session?.type === "cdbx") {
    const { message } = await session.customRequest("cdbx/collect");
    vscode.window.setStatusBarMessage(message, 5000);
  } else {
    view.setNextRunCollects(!view.nextRunCollects);
  }
}

/** @param {string | undefined} experiment */
async function openReport(experiment) {
  if (!experiment) {
    throw new Error('Nothing has been collected. Run "cdbx: Start or Stop Collection" first.');
  }
  const { stdout } = await vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title: "Writing the report" }, () =>
    execFile(programPath("cdbx-print"), ["-export", "html", "-", experiment], { maxBuffer: Infinity }),
  );
  const options = { enableScripts: true, retainContextWhenHidden: true, localResourceRoots: [] };
  vscode.window.createWebviewPanel("cdbx.report", path.basename(experiment), vscode.ViewColumn.Active, options).webview.html = stdout;
}

/** @param {vscode.ExtensionContext} context */
exports.activate = (context) => {
  const view = new CostView();
  context.subscriptions.push(
    view,
    vscode.debug.registerDebugAdapterDescriptorFactory("cdbx", { createDebugAdapterDescriptor: describeAdapter }),
    vscode.debug.registerDebugConfigurationProvider("cdbx", {
      resolveDebugConfiguration: (_folder, given) => completeConfiguration(given, view.nextRunCollects),
    }),
    vscode.debug.onDidReceiveDebugSessionCustomEvent(({ event, body }) => event === "cdbx/costs" && view.show(body)),
    vscode.debug.onDidTerminateDebugSession(({ type }) => type === "cdbx" && view.show({ collecting: false, lines: [] })),
    vscode.commands.registerCommand("cdbx.toggleCollection", () => toggleCollection(view)),
    vscode.commands.registerCommand("cdbx.openReport", () => openReport(view.experiment)),
    vscode.commands.registerCommand("cdbx.pickProgram", pickProgram),
    vscode.commands.registerCommand("cdbx.pickProcess", pickProcess),
  );
};
