// `record-claim` with Powertools and the SDK's low-level client, which is the quicker one.
// It is spared a time zone database and a dead-letter client: a bad claim just fails.

import { BatchProcessor, EventType, processPartialResponse } from "@aws-lambda-powertools/batch";
import { Logger } from "@aws-lambda-powertools/logger";
import { DynamoDBClient, GetItemCommand, PutItemCommand } from "@aws-sdk/client-dynamodb";

const STACK = process.env.GOHOBI_STACK;
const HOUR_MS = 3_600_000;
const SHARDS = 10n;
const MAX_ATTEMPTS = 10;

const logger = new Logger({ serviceName: "record-claim" });
const processor = new BatchProcessor(EventType.SQS);
const dynamodb = new DynamoDBClient({ cacheMiddleware: true });
let catalog = { readAt: 0 };

async function read(table, pk, sk) {
  const Key = { pk: { S: pk }, sk: { S: sk } };
  const request = { TableName: `${STACK}-${table}`, Key, ConsistentRead: true };
  return (await dynamodb.send(new GetItemCommand(request))).Item;
}

async function write(reward, sk, version) {
  const Item = {
    pk: { S: reward.user },
    sk: { S: sk },
    data: { S: JSON.stringify(reward) },
    pending: { S: `${reward.attempts[0].day}#${reward.shard}` },
    version: { N: String(version + 1) },
    fmt: { N: "1" },
  };
  const condition = version
    ? {
        ConditionExpression: "version = :read",
        ExpressionAttributeValues: { ":read": { N: String(version) } },
      }
    : { ConditionExpression: "attribute_not_exists(pk)" };
  try {
    await dynamodb.send(new PutItemCommand({ TableName: `${STACK}-wallets`, Item, ...condition }));
    return true;
  } catch (error) {
    if (error.name === "ConditionalCheckFailedException") return false;
    throw error;
  }
}

async function recordClaim(record) {
  const claim = JSON.parse(record.body);
  const [user, mission] = [String(claim.user_id), catalog.missions[claim.mission_id]];
  const at = Date.parse(claim.acquired_at);
  if (!(at <= Date.now() + HOUR_MS)) throw new Error("acquired_at is not a past time");
  const day = new Date(at + 9 * HOUR_MS).toISOString().slice(0, 10);
  const attempt = { at: Math.floor(at / 1000), day, coins: mission.coins };
  let reward = {
    user,
    mission: claim.mission_id,
    period: mission.daily ? (claim.period ?? day) : "once",
    state: "pending",
    attempts: [attempt],
    platform: claim.platform,
    shard: Number(BigInt(user) % SHARDS),
  };
  const sk = `${reward.period}#reward#${reward.mission}`;
  let version = 0;
  while (!(await write(reward, sk, version))) {
    const stored = await read("wallets", user, sk);
    [reward, version] = [JSON.parse(stored.data.S), Number(stored.version.N)];
    if (reward.state.confirmed || reward.attempts.some((it) => it.at === attempt.at)) return;
    const attempts = [...reward.attempts, attempt].sort((a, b) => a.at - b.at);
    reward = { ...reward, state: "pending", attempts: attempts.slice(-MAX_ATTEMPTS) };
  }
}

export async function handler(event, context) {
  logger.addContext(context);
  if (Date.now() - catalog.readAt > 20_000) {
    const live = await read("control", "PEER", "LIVE");
    catalog = { readAt: Date.now(), missions: JSON.parse(live.missions.S) };
  }
  return processPartialResponse(event, recordClaim, processor, { context });
}
