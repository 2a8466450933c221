// Sends a claim as an app's back end would, then reads the user's missions as the app would.
//
//   npm ci
//   npx tsx main.ts USER MISSION
//
// GOHOBI_CLAIMS_QUEUE_URL and GOHOBI_API_URL are the stack's outputs. GOHOBI_TOKEN is the user's JWT.

import { SendMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import { gql, GraphQLClient } from "graphql-request";

const [user, mission] = process.argv.slice(2);

// Keep acquired_at the same if you send it again: then a repeat changes nothing.
const claim = { user_id: user, mission_id: mission, acquired_at: new Date().toISOString() };
await new SQSClient().send(
  new SendMessageCommand({
    QueueUrl: process.env.GOHOBI_CLAIMS_QUEUE_URL,
    MessageBody: JSON.stringify(claim),
  }),
);

const api = new GraphQLClient(process.env.GOHOBI_API_URL!, {
  headers: { authorization: `Bearer ${process.env.GOHOBI_TOKEN}` },
});
const missions = gql`
  query {
    missions {
      id
      ... on OwnMission {
        currentCount
        status
      }
    }
  }
`;
console.log(JSON.stringify(await api.request(missions)));
