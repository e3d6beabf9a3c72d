// Lets a Python test drive `cdbx --dap` through the protocol's own client library. Each line of input
// is a message to send, and each line of output one that the library has received.
// usage: node bridge.mjs
import readline from "node:readline";
import { DebugClient } from "@vscode/debugadapter-testsupport";

class Bridge extends DebugClient {
  dispatch(body) {
    process.stdout.write(`${body}\n`);
    if (JSON.parse(body).type !== "request") {
      super.dispatch(body);
    }
  }

  // The library has no way to answer a request of the adapter.
  respond(response) {
    const text = JSON.stringify({ ...response, seq: this.sequence++ });
    this.outputStream.write(`Content-Length: ${new TextEncoder().encode(text).length}\r\n\r\n${text}`);
  }
}

const client = new Bridge("cdbx", "--dap", "cdbx");
await client.start();
const adapter = client._adapterProcess;
adapter.stderr.pipe(process.stderr);
adapter.stdin.on("error", () => {});
adapter.on("close", (code) => {
  process.exitCode = code ?? 1;
  process.stdin.destroy();
});
const lines = readline.createInterface({ input: process.stdin });
lines.on("line", (line) => {
  const message = JSON.parse(line);
  if (message.type === "response") {
    client.respond(message);
  } else {
    client.send(message.command, message.arguments).catch(() => {});
  }
});
lines.on("close", () => adapter.stdin.end());
