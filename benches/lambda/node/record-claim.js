// `record-claim` with Powertools and the SDK's low-level client, which is the quicker one.
// It is spared a time zone database and a dead-letter client: a bad claim just fails.
// With `--batched` it borrows Gohobi's short cut, and inserts first claims 25 to a call.

import { BatchProcessor, EventType, processPartialResponse } from "@aws-lambda-powertools/batch";
import { Logger } from "@aws-lambda-powertools/logger";
import {
  BatchExecuteStatementCommand,
  DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
} from "@aws-sdk/client-dynamodb";

const STACK = process.env.GOHOBI_STACK;
const HOUR_MS = 3_600_000;
const SHARDS = 10n;
const MAX_ATTEMPTS = 10;
const IS_BATCHED = process.argv.includes("--batched");

const logger = new Logger({ serviceName: "record-claim" });
const processor = new BatchProcessor(EventType.SQS);
const dynamodb = new DynamoDBClient({ cacheMiddleware: true });
let catalog = { readAt: 0 };

async function read(table, pk, sk) {
  const Key = { pk: { S: pk }, sk: { S: sk } };
  const request = { TableName: `${STACK}-${table}`, Key, ConsistentRead: true };
  return (await dynamodb.send(new GetItemCommand(request))).Item;
}

const sortKey = (reward) => `${reward.period}#reward#${reward.mission}`;

function item(reward, version) {
  return {
    pk: { S: reward.user },
    sk: { S: sortKey(reward) },
    data: { S: JSON.stringify(reward) },
    pending: { S: `${reward.attempts[0].day}#${reward.shard}` },
    version: { N: String(version + 1) },
    fmt: { N: "1" },
  };
}

async function write(reward, version) {
  const Item = item(reward, version);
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

function admit(record) {
  const claim = JSON.parse(record.body);
  const [user, mission] = [String(claim.user_id), catalog.missions[claim.mission_id]];
  const at = Date.parse(claim.acquired_at);
  if (!(at <= Date.now() + HOUR_MS)) throw new Error("acquired_at is not a past time");
  const day = new Date(at + 9 * HOUR_MS).toISOString().slice(0, 10);
  const attempt = { at: Math.floor(at / 1000), day, coins: mission.coins };
  return {
    user,
    mission: claim.mission_id,
    period: mission.daily ? (claim.period ?? day) : "once",
    state: "pending",
    attempts: [attempt],
    platform: claim.platform,
    shard: Number(BigInt(user) % SHARDS),
  };
}

async function insertFirsts(records) {
  const fields = "'pk': ?, 'sk': ?, 'data': ?, 'pending': ?, 'version': ?, 'fmt': ?";
  const Statement = `INSERT INTO "${STACK}-wallets" VALUE {${fields}}`;
  const items = records.map((record) => ({ id: record.messageId, item: item(admit(record), 0) }));
  const distinct = [...new Map(items.map((it) => [it.item.pk.S + it.item.sk.S, it])).values()];
  const batches = [];
  while (distinct.length) batches.push(distinct.splice(0, 25));
  const insert = async (batch) => {
    const Statements = batch.map((it) => ({ Statement, Parameters: Object.values(it.item) }));
    const { Responses } = await dynamodb.send(new BatchExecuteStatementCommand({ Statements }));
    return batch.filter((_, nth) => !Responses[nth].Error).map((it) => it.id);
  };
  return new Set((await Promise.all(batches.map(insert))).flat());
}

async function recordClaim(record) {
  let [reward, version] = [admit(record), 0];
  const [attempt] = reward.attempts;
  while (!(await write(reward, version))) {
    const stored = await read("wallets", reward.user, sortKey(reward));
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
  const inserted = IS_BATCHED ? await insertFirsts(event.Records) : new Set();
  const handle = async (record) => inserted.has(record.messageId) || recordClaim(record);
  return processPartialResponse(event, handle, processor, { context });
}
