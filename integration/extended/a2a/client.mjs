// A caller on the official SDK: node client.mjs URL KEY, where KEY is a trusted private key as PEM.
import assert from 'node:assert/strict';
import { createPrivateKey } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { SendMessageRequest, Task, TaskState, verifyAgentCardSignature } from '@a2a-js/sdk';
import { ClientFactory } from '@a2a-js/sdk/client';
import { pinOf, signTask } from './signing.mjs';

const [url, keyFile] = process.argv.slice(2);
const client = await new ClientFactory().createFromUrl(url);

let pin;
await verifyAgentCardSignature(async (kid, jku) => {
  const jwk = (await (await fetch(jku)).json()).keys.find((key) => key.kid === kid);
  pin = await pinOf(jwk);
  return jwk;
})(await client.getAgentCard());

const send = (message) => client.sendMessage(SendMessageRequest.fromJSON({ message, configuration: { returnImmediately: true } }));
const message = { messageId: 'from-the-sdk', role: 'ROLE_USER', parts: [{ text: 'scan <é> \u2028' }, { data: { depth: 1.5, b: '', a: [] } }], metadata: { note: 'kept' } };
await assert.rejects(send(message), /unsigned/);

const signed = await signTask(message, createPrivateKey(readFileSync(keyFile)), 'caller', pin);
let task = await send(signed);
while (task.status.state === TaskState.TASK_STATE_WORKING) {
  await new Promise((resolve) => setTimeout(resolve, 50));
  task = await client.getTask({ id: task.id });
}
await assert.rejects(send(signed), /replay/);
await assert.rejects(client.getTask({ id: 'guess' }), /not found/i);
console.log(pin, JSON.stringify(Task.toJSON(task)));
