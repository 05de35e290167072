// troupe's signature on a task, written from docs/peers.md with jose and canonicalize.
import { createHash } from 'node:crypto';
import canonicalize from 'canonicalize';
import * as jose from 'jose';

export const EXTENSION = 'urn:troupe:a2a:signed-task:v1';
const TYP = 'troupe-a2a-task+jws';

export const sha256 = (data) => createHash('sha256').update(data).digest('hex');

export const pinOf = async (jwk) => Buffer.from(await jose.calculateJwkThumbprint(jwk), 'base64url').toString('hex');

function digest({ metadata = {}, ...message }) {
  const { [EXTENSION]: _, ...rest } = metadata;
  return sha256(canonicalize(Object.keys(rest).length ? { ...message, metadata: rest } : message));
}

export async function signTask(message, privateKey, kid, pin) {
  const claims = { aud: pin, exp: Math.floor(Date.now() / 1000) + 600, message_sha256: digest(message) };
  const token = await new jose.CompactSign(Buffer.from(canonicalize(claims))).setProtectedHeader({ alg: 'EdDSA', kid, typ: TYP }).sign(privateKey);
  return { ...message, metadata: { ...message.metadata, [EXTENSION]: token } };
}

// open verifies a compact JWS of one typ, whose payload must be canonical.
export async function open(token, typ, jwks) {
  const { payload, protectedHeader } = await jose.compactVerify(token.trim(), jose.createLocalJWKSet(jwks), { algorithms: ['EdDSA'] });
  const text = Buffer.from(payload).toString();
  if (protectedHeader.typ !== typ || text !== canonicalize(JSON.parse(text))) throw new Error(`not a canonical ${typ}`);
  return JSON.parse(text);
}

export async function verifyTask(message, jwks, pin) {
  const claims = await open(message.metadata[EXTENSION], TYP, jwks);
  if (claims.aud !== pin || claims.message_sha256 !== digest(message)) throw new Error('signed for another message or device');
  return claims;
}
