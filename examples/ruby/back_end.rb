# An app's back end: sends a claim, then reads the user's missions on the IAM route.
#
#   gem install aws-sdk-core
#   ruby back_end.rb USER MISSION
#
# GOHOBI_CLAIMS_QUEUE_URL and GOHOBI_BACK_END_API_URL are the stack's outputs of those names.

require "aws-sdk-core"
require "json"
require "net/http"
require "time"

def signed_post(service, url, body, headers)
  signer = Aws::Sigv4::Signer.new(
    service: service,
    region: ENV.fetch("AWS_REGION"),
    credentials_provider: Aws::CredentialProviderChain.new.resolve
  )
  json = JSON.generate(body)
  signature = signer.sign_request(http_method: "POST", url: url, headers: headers, body: json)
  response = Net::HTTP.post(url, json, headers.merge(signature.headers))
  response.value # Raises unless it succeeded.
  JSON.parse(response.body)
end

user, mission = ARGV

# Keep acquired_at the same if you send it again: then a repeat changes nothing.
claim = { user_id: user, mission_id: mission, acquired_at: Time.now.iso8601 }
queue = ENV.fetch("GOHOBI_CLAIMS_QUEUE_URL")
signed_post(
  "sqs", URI.join(queue, "/"), { QueueUrl: queue, MessageBody: JSON.generate(claim) },
  { "content-type" => "application/x-amz-json-1.0", "x-amz-target" => "AmazonSQS.SendMessage" }
)

api = URI("#{ENV.fetch("GOHOBI_BACK_END_API_URL")}?user_id=#{Aws::Sigv4::Signer.uri_escape(user)}")
query = "{ missions { id ... on OwnMission { currentCount status } } }"
reply = signed_post("execute-api", api, { query: query }, { "content-type" => "application/json" })
abort reply["errors"].to_json if reply["errors"]
puts reply["data"].to_json
