// Verifies a folder of troupe's signed files from docs/formats.md alone, with none of its code.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ml_dsa65 } from "@noble/post-quantum/ml-dsa.js";
import canonicalize from "canonicalize";
import { calculateJwkThumbprint, flattenedVerify, importJWK } from "jose";

const read = (name) => readFileSync(join(process.argv[2], name), "utf8");
const keyOf = (name) => JSON.parse(read(name)).keys[0];
const bytes = (text) => Buffer.from(text, "base64url");
const sha256 = (data) => createHash("sha256").update(data).digest("hex");
const fromHex = (hex) => ({ kty: "OKP", crv: "Ed25519", x: Buffer.from(hex, "hex").toString("base64url") });

async function verify(jws, jwk, typ) {
  const { protectedHeader } = await flattenedVerify(jws, await importJWK(jwk, "EdDSA"));
  assert.deepEqual(protectedHeader, { alg: "EdDSA", kid: await calculateJwkThumbprint(jwk), typ });
}

async function verifyLog(log, jwk) {
  const lines = read(`${log}.jsonl`).trimEnd().split("\n").map((line) => JSON.parse(line));
  let prev = "";
  for (const [at, line] of lines.entries()) {
    const { sig, ...rest } = line;
    const [header, , signature] = sig.split(".");
    const isHead = at === lines.length - 1;
    const payload = Buffer.from(canonicalize(rest)).toString("base64url");
    await verify({ protected: header, payload, signature }, jwk, isHead ? "troupe-audit-head+jws" : "troupe-audit-record+jws");
    assert.deepEqual([line.log, line.prev, isHead ? line.records + 1 : line.seq], [log, prev, at + 1]);
    prev = sha256(canonicalize(line));
  }
  console.log(`${log}: ${lines.length - 1} records`);
}

function open(name) {
  const { payload, signatures } = JSON.parse(read(name));
  const claims = JSON.parse(bytes(payload));
  assert.equal(bytes(payload).toString(), canonicalize(claims));
  return [claims, ...signatures.map((signature) => ({ payload, ...signature }))];
}

const device = keyOf("device.jwks");
await verifyLog("trail", device);
await verifyLog("queue", device);

const [request, byDevice, byPresence] = open("request.json");
await verify(byDevice, device, "troupe-presence-request+jws");
await verify(byPresence, fromHex(request.presence_key), "troupe-presence-proof+jws");
assert.equal(request.device_entity_id, `entity:device-${sha256(bytes(device.x)).slice(0, 20)}`);

const [grant, byRelease, byAgent, byMLDSA] = open("device.pdbundle");
await verify(byRelease, keyOf("release.jwks"), "troupe-presence-delegation+jws");
await verify(byAgent, fromHex(grant.agent_key), "troupe-presence-agent+jws");
assert.deepEqual([grant.device_key, grant.presence_key, grant.hybrid], [request.device_key, request.presence_key, true]);
const mldsa = keyOf("mldsa.jwks");
assert.deepEqual(JSON.parse(bytes(byMLDSA.protected)), { alg: "ML-DSA-65", kid: await calculateJwkThumbprint(mldsa), typ: "troupe-presence-delegation+jws" });
assert.ok(ml_dsa65.verify(bytes(byMLDSA.signature), Buffer.from(`${byMLDSA.protected}.${byMLDSA.payload}`), bytes(mldsa.pub)), "ML-DSA");
console.log(`delegation: ${grant.cell_id}`);
