// The least that a runtime can do, in place of AWS's own, which takes a C++ build.

import { request } from "node:http";
import { text } from "node:stream/consumers";
import { handler } from "./record-claim.js";

const API = `http://${process.env.AWS_LAMBDA_RUNTIME_API}/2018-06-01/runtime/invocation`;

function call(method, path, body) {
  return new Promise((resolve, reject) => {
    request(`${API}/${path}`, { method }, resolve).on("error", reject).end(body);
  });
}

async function serve() {
  for (;;) {
    const next = await call("GET", "next");
    const awsRequestId = next.headers["lambda-runtime-aws-request-id"];
    const answer = await handler(JSON.parse(await text(next)), { awsRequestId });
    await text(await call("POST", `${awsRequestId}/response`, JSON.stringify(answer)));
  }
}

serve();
