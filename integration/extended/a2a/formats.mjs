// Verifies a folder like testdata/ without any of troupe's code: node formats.mjs DIR.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import canonicalize from 'canonicalize';
import * as jose from 'jose';
import { open, pinOf, sha256, verifyTask } from './signing.mjs';

const path = (name) => join(process.argv[2], name);
const read = (name) => readFileSync(path(name), 'utf8').trim();
const device = JSON.parse(read('device.jwks'));
const issuer = JSON.parse(read('issuer.jwks'));

const { signatures, ...card } = JSON.parse(read('card.json'));
await jose.flattenedVerify({ ...signatures[0], payload: jose.base64url.encode(canonicalize(card)) }, jose.createLocalJWKSet(device));
console.log('card');

if (existsSync(path('task.json'))) {
  await verifyTask(JSON.parse(read('task.json')), issuer, await pinOf(device.keys[0]));
  console.log('task');
}

const request = await open(read('request.jws'), 'troupe-job-request+jws', issuer);
assert.equal(request.device, `entity:device-${sha256(Buffer.from(device.keys[0].x, 'base64url')).slice(0, 20)}`);
console.log('request');

const result = await open(read('result.jws'), 'troupe-job-result+jws', device);
assert.deepEqual([result.request_id, result.device, result.request_sha256], [request.request_id, request.device, sha256(read('request.jws'))]);
await assert.rejects(open(read('result.jws'), 'troupe-job-result+jws', issuer));
console.log('result');
