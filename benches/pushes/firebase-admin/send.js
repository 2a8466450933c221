// The same sends as `bench-pushes send`, through firebase-admin: ENDPOINT KEY_FILE COUNT.
import { createSign } from "node:crypto";
import { readFileSync } from "node:fs";
import http2 from "node:http2";
import { initializeApp } from "firebase-admin/app";
import { getMessaging } from "firebase-admin/messaging";

// Each call opens its own connection, of 100 streams. With this many, CPU is the only limit.
const MESSAGES_PER_CALL = 500;
const CALLS_AT_ONCE = 16;

const [endpoint, keyFile, countText] = process.argv.slice(2);
const key = JSON.parse(readFileSync(keyFile, "utf8"));
const count = Number(countText);

// The SDK's host is fixed, so every connection is turned towards the mock.
const connect = http2.connect;
http2.connect = (_, options) => {
  const session = connect(endpoint, options);
  const request = session.request.bind(session);
  session.request = (headers) => request({ ...headers, ":scheme": "http" });
  return session;
};

// So is its token endpoint; this uses the one that the key file names.
async function getAccessToken() {
  const encode = (part) => Buffer.from(JSON.stringify(part)).toString("base64url");
  const scope = "https://www.googleapis.com/auth/firebase.messaging";
  const exp = Math.floor(Date.now() / 1000) + 3600;
  const signed = `${encode({ alg: "RS256" })}.${encode({ aud: key.token_uri, scope, exp })}`;
  const signature = createSign("RSA-SHA256").update(signed).sign(key.private_key, "base64url");
  const body = new URLSearchParams({
    grant_type: "urn:ietf:params:oauth:grant-type:jwt-bearer",
    assertion: `${signed}.${signature}`,
  });
  return (await fetch(key.token_uri, { method: "POST", body })).json();
}

const messaging = getMessaging(
  initializeApp({ projectId: key.project_id, credential: { getAccessToken } }),
);
const tag = "event-0123456789abcdef";
const expiration = String(Math.floor(Date.now() / 1000) + 86_400);
const message = {
  notification: { title: "New Event Available!", body: 'Aoi created "Night market". Join now!' },
  data: { event_id: "market", link: "app://events/market" },
  android: { priority: "high", ttl: 86_400_000, notification: { tag } },
  apns: { headers: { "apns-expiration": expiration, "apns-collapse-id": tag } },
};

let next = 0;
async function work() {
  while (next < count) {
    const length = Math.min(MESSAGES_PER_CALL, count - next);
    const tokens = Array.from({ length }, () => String(next++).padStart(163, "x"));
    const { responses } = await messaging.sendEachForMulticast({ ...message, tokens });
    const failure = responses.find((response) => !response.success);
    if (failure) throw failure.error;
  }
}

const started = performance.now();
await Promise.all(Array.from({ length: CALLS_AT_ONCE }, work));
console.log(JSON.stringify({ seconds: (performance.now() - started) / 1000 }));
