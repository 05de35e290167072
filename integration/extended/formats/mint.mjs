// Mints a hybrid bundle for a request from docs/formats.md alone, and prints it with the keys to pin.
import { readFileSync } from "node:fs";
import { ml_dsa65 } from "@noble/post-quantum/ml-dsa.js";
import canonicalize from "canonicalize";
import { exportJWK, GeneralSign, generateKeyPair } from "jose";

const request = JSON.parse(Buffer.from(JSON.parse(readFileSync(process.argv[2])).payload, "base64url"));
const [release, agent, mldsa] = [await generateKeyPair("EdDSA"), await generateKeyPair("EdDSA"), ml_dsa65.keygen()];
const hex = async (pair) => Buffer.from((await exportJWK(pair.publicKey)).x, "base64url").toString("hex");
const typ = "troupe-presence-delegation+jws";

const payload = canonicalize({
  key_id: "outside", agent_id: "agent:js", entity_id: "entity:acme", device_entity_id: "entity:dev-1", cell_id: "cell:beta",
  clearance: "INTERNAL", compartments: [], dispatch_scopes: [], issued_at: new Date(), expires_at: new Date(Date.now() + 86400e3),
  device_key: request.device_key, presence_key: request.presence_key, agent_key: await hex(agent), hybrid: true,
});
const bundle = await new GeneralSign(Buffer.from(payload))
  .addSignature(release.privateKey).setProtectedHeader({ alg: "EdDSA", typ })
  .addSignature(agent.privateKey).setProtectedHeader({ alg: "EdDSA", typ: "troupe-presence-agent+jws" })
  .sign();
const header = Buffer.from(JSON.stringify({ alg: "ML-DSA-65", typ })).toString("base64url");
const signature = ml_dsa65.sign(Buffer.from(`${header}.${bundle.payload}`), mldsa.secretKey);
bundle.signatures.push({ protected: header, signature: Buffer.from(signature).toString("base64url") });
console.log(JSON.stringify({ bundle, key: await hex(release), mldsa: Buffer.from(mldsa.publicKey).toString("hex") }));
