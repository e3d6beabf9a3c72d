// Asks which program to run or which process to attach to.
const childProcess = require("node:child_process");
const fs = require("node:fs/promises");
const path = require("node:path");
const util = require("node:util");
const vscode = require("vscode");

// Sources, libraries, and the folders in which build tools keep programs of their own.
const NOT_PROGRAMS = "{**/*.{c,cc,cpp,h,hpp,rs,f90,o,a,so,so.*},**/{.*,node_modules,CMakeFiles,*.er}/**,**/target/*/*/**}";

/**
 * The time at which a program was built, or 0 if the file is no program.
 * @param {string} file
 */
async function builtAt(file) {
  const status = await fs.stat(file);
  if (!status.isFile() || !(status.mode & fs.constants.S_IXUSR)) {
    return 0;
  }
  const handle = await fs.open(file);
  const { buffer } = await handle.read(Buffer.alloc(4)).finally(() => handle.close());
  return buffer.toString() === "\x7fELF" ? status.mtimeMs : 0;
}

/**
 * The program beside the open source file and named like it, or the workspace's only program.
 * Among several, the user chooses; the newest comes first.
 * @returns {Promise<string | undefined>}
 */
exports.pickProgram = async () => {
  const { dir, name } = path.parse(vscode.window.activeTextEditor?.document.uri.fsPath ?? "/");
  if (await builtAt(path.join(dir, name)).catch(() => 0)) {
    return path.join(dir, name);
  }
  const programs = [];
  for (const { fsPath } of await vscode.workspace.findFiles("**", NOT_PROGRAMS)) {
    programs.push({ label: vscode.workspace.asRelativePath(fsPath), fsPath, time: await builtAt(fsPath).catch(() => 0) });
  }
  const found = programs.filter(({ time }) => time).sort((one, other) => other.time - one.time);
  if (!found.length) {
    throw new Error('This workspace has no program. Build one with -g, or name it as "program" in launch.json.');
  }
  return (found.length === 1 ? found[0] : await vscode.window.showQuickPick(found, { title: "Program to debug" }))?.fsPath;
};

/** @returns {Promise<string | undefined>} */
exports.pickProcess = async () => {
  const { stdout } = await util.promisify(childProcess.execFile)("ps", ["x", "--sort=-start_time", "-o", "pid=,args="], { maxBuffer: Infinity });
  const chosen = await vscode.window.showQuickPick(stdout.trim().split(/\n */), { title: "Process to attach to" });
  return chosen?.split(" ")[0];
};
