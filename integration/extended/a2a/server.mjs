// An agent on the official SDK: node server.mjs BINDING ALG JWKS. It signs its card with
// a new key, and answers a task that the keys in the file JWKS signed, after a poll.
import { readFileSync } from 'node:fs';
import { AgentCard, Message, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent, generateAgentCardSignature } from '@a2a-js/sdk';
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from '@a2a-js/sdk/server';
import { UserBuilder, agentCardHandler, jsonRpcHandler, restHandler } from '@a2a-js/sdk/server/express';
import express from 'express';
import * as jose from 'jose';
import { pinOf, verifyTask } from './signing.mjs';

const [binding, alg, trusted] = process.argv.slice(2);
const { publicKey, privateKey } = await jose.generateKeyPair(alg);
const jwk = { ...(await jose.exportJWK(publicKey)), kid: 'sdk-key' };
const pin = await pinOf(jwk);

const executor = {
  async execute({ taskId, contextId, userMessage }, bus) {
    // The SDK has filled in two ids that the message did not have when it was signed.
    const message = Message.toJSON({ ...userMessage, taskId: '', contextId: '' });
    bus.publish(AgentEvent.task(Task.fromJSON({ id: taskId, contextId, status: { state: 'TASK_STATE_WORKING' } })));
    const state = await verifyTask(message, JSON.parse(readFileSync(trusted)), pin).then(() => 'TASK_STATE_COMPLETED', () => 'TASK_STATE_REJECTED');
    await new Promise((resolve) => setTimeout(resolve, 150));
    const artifact = { artifactId: 'a', parts: [{ text: `the SDK did: ${message.parts[0].text}` }] };
    bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact })));
    bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status: { state } })));
    bus.finished();
  },
  async cancelTask() {},
};

const app = express();
const server = app.listen(0, '127.0.0.1', async () => {
  const base = `http://127.0.0.1:${server.address().port}`;
  const card = await generateAgentCardSignature(privateKey, { alg, kid: jwk.kid, typ: 'JOSE', jku: `${base}/keys` })(AgentCard.fromJSON({
    name: 'SDK agent <é>', description: 'Echoes.', version: '1.0.0',
    supportedInterfaces: [{ url: `${base}/a2a`, protocolBinding: binding, protocolVersion: '1.0' }],
    capabilities: { streaming: false, extensions: [{ uri: 'urn:example:optional' }] },
    defaultInputModes: ['text/plain'], defaultOutputModes: ['text/plain'],
    skills: [{ id: 'echo', name: 'Echo', description: 'Echoes.', tags: ['echo'] }],
  }));
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
  app.get('/keys', (_, response) => response.json({ keys: [jwk] }));
  app.use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler }));
  app.use('/a2a', (binding === 'JSONRPC' ? jsonRpcHandler : restHandler)({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
  console.log(base, pin, 'ready');
});
