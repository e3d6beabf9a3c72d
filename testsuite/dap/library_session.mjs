// A whole session in the order that the client library's own helpers assume.
// usage: node library_session.mjs PROGRAM SOURCE LINE
import { DebugClient } from "@vscode/debugadapter-testsupport";

const [program, path, line] = process.argv.slice(2);
const client = new DebugClient("cdbx", "--dap", "cdbx");
client.defaultTimeout = 180_000;
await client.start();
await client.hitBreakpoint({ program }, { path, line: Number(line) });
await Promise.all([client.assertStoppedLocation("step", { path, line: Number(line) + 1 }), client.nextRequest({ threadId: 1 })]);
await client.stop();
console.log("done");
process.exit();
