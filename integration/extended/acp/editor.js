// An editor made of the official SDK's client. It starts the agent that its arguments name, takes
// a spec's orders as lines of JSON on stdin, and reports on stdout all that the SDK hands it.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";

const report = (entry) => console.log(JSON.stringify(entry));
const agent = spawn(process.argv[2], process.argv.slice(3), { stdio: "pipe" });
agent.on("close", (code) => process.stdout.write("", () => process.exit(code ?? 1)));
createInterface({ input: agent.stderr }).on("line", (log) => report({ log }));
createInterface({ input: agent.stdout }).on("line", (line) => {
  if (JSON.parse(line).jsonrpc !== "2.0") throw new Error(`not the protocol: ${line}`);
});

const replies = [];
const ask = ({ params, signal }) =>
  new Promise((resolve) => {
    const id = replies.push(resolve);
    signal.addEventListener("abort", () => report({ withdrawn: id }));
    report({ asked: id, params });
  });

const connection = acp
  .client({ name: "editor" })
  .onNotification("session/update", ({ params }) => report({ update: params.update }))
  .onRequest("session/request_permission", ask)
  .onRequest("elicitation/create", ask)
  .connect(acp.ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout)));

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params, reply, kill } = JSON.parse(line);
  if (kill) agent.kill(kill);
  else if (reply) replies[reply - 1](params);
  else if (!id) await connection.agent.notify(method, params);
  else
    connection.agent.request(method, params).then(
      (result) => report({ answered: id, result }),
      (error) => report({ answered: id, error: error.message }),
    );
}
agent.stdin.end();
