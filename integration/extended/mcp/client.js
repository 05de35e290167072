// Drives an MCP server with the official TypeScript SDK, and prints what it saw as JSON.
// Usage: node client.js CALLS (URL TOKEN | PROGRAM ARG...)
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [calls, target, ...rest] = process.argv.slice(2);
const transport = target.startsWith("http://")
  ? new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers: { Authorization: `Bearer ${rest[0]}` } } })
  : new StdioClientTransport({ command: target, args: rest, env: process.env });

const seen = { errors: [], results: [] };
const client = new Client({ name: "typescript", version: "1" });
client.onerror = (error) => seen.errors.push(String(error));
await client.connect(transport);
await client.ping();
seen.server = client.getServerVersion().name;
seen.tools = (await client.listTools()).tools.map((tool) => tool.name);
for (const call of JSON.parse(calls)) {
  const { content, isError } = await client.callTool(call);
  seen.results.push((isError ? "error: " : "") + content.map((part) => part.text ?? part.mimeType).join("\n"));
}
await transport.terminateSession?.();
console.log(JSON.stringify(seen));
await client.close();
