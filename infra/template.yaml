AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Gohobi - missions, ad-verified rewards and event notifications

# Everything is named {stack}-{name}, which is how the functions and the command line find it.
# The switches remove only what runs. Tables, queues and the bucket stay, so no data is lost.

Parameters:
  TimeZone:
    Type: String
    Default: Asia/Tokyo
    Description: The business day's IANA time zone. Never change it on a stack that holds data.
  Rewards:
    Type: String
    Default: "on"
    AllowedValues: ["on", "off"]
  Missions:
    Type: String
    Default: "on"
    AllowedValues: ["on", "off"]
  Notifications:
    Type: String
    Default: "on"
    AllowedValues: ["on", "off"]
  Architecture:
    Type: String
    Default: arm64
    AllowedValues: [arm64, x86_64]
  ConfigCacheSeconds:
    Type: Number
    Default: 20
    MinValue: 0
    MaxValue: 50
    Description: How long a function may use the configuration before it reads it again.
  LogRetentionDays:
    Type: Number
    Default: 90
  ReportRetentionDays:
    Type: Number
    Default: 400
    MinValue: 30
    Description: How long ad reports and result files are kept.
  SourceBucket:
    Type: String
    Default: ""
    Description: The bucket that `csv` sources with an s3:// address read from, if any.
  ApiRequestsPerSecond:
    Type: Number
    Default: 1000
    MinValue: 1
    Description: Past this rate, on any one route, the API answers 429.
  MaxDatabaseConnections:
    Type: Number
    Default: 0
    MinValue: 0
    Description: >-
      Connections that SQL missions may hold to each database, over the whole stack. It is taken
      from the account's unreserved concurrency, which a new account has none of to spare. 0 asks no database.
  DatabaseSubnetIds:
    Type: CommaDelimitedList
    Default: ""
    Description: For a database in a VPC, comma-separated subnets that also reach DynamoDB and Secrets Manager.
  DatabaseSecurityGroupIds:
    Type: CommaDelimitedList
    Default: ""
    Description: Comma-separated security groups to use in those subnets.
  CountFunctionArns:
    Type: String
    Default: ""
    Description: Comma-separated ARNs of the functions that missions may ask for a count, besides cheer-count.

Conditions:
  HasSourceBucket: !Not [!Equals [!Ref SourceBucket, ""]]
  RewardsOn: !Equals [!Ref Rewards, "on"]
  MissionsOn: !Equals [!Ref Missions, "on"]
  SqlOn: !And [!Condition MissionsOn, !Not [!Equals [!Ref MaxDatabaseConnections, "0"]]]
  DatabaseInVpc: !Not [!Equals [!Join ["", !Ref DatabaseSubnetIds], ""]]
  HasCountFunctions: !Not [!Equals [!Ref CountFunctionArns, ""]]
  NotificationsOn: !Equals [!Ref Notifications, "on"]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    MemorySize: 128
    Timeout: 30
    LoggingConfig:
      LogGroup: !Ref Logs
    Environment:
      Variables:
        GOHOBI_STACK: !Ref AWS::StackName
        GOHOBI_TIME_ZONE: !Ref TimeZone
        GOHOBI_CONFIG_CACHE_SECONDS: !Ref ConfigCacheSeconds

Resources:
  # ---- Shared ----

  ControlTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Sub ${AWS::StackName}-control
      BillingMode: PAY_PER_REQUEST
      SSESpecification: { SSEEnabled: true }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }
      Tags:
        - { Key: "gohobi:time-zone", Value: !Ref TimeZone }

  ReadControls:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Read Gohobi's live configuration and pause switches
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: dynamodb:GetItem, Resource: !GetAtt ControlTable.Arn }

  Logs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      LogGroupName: !Sub /gohobi/${AWS::StackName}
      RetentionInDays: !Ref LogRetentionDays

  Alarms:
    Type: AWS::SNS::Topic
    Properties:
      TopicName: !Sub ${AWS::StackName}-alarms

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub |
        {"start": "-P14D", "widgets": [
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Match rate, %", "stat": "Maximum", "period": 86400, "region": "${AWS::Region}", "metrics": [
              ["Gohobi", "MatchRate", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Coins issued", "stat": "Maximum", "period": 86400, "region": "${AWS::Region}", "metrics": [
              ["Gohobi", "CoinsIssued", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Days that need someone", "stat": "Maximum", "period": 3600, "region": "${AWS::Region}", "metrics": [
              ["Gohobi", "DaysHeld", "Stack", "${AWS::StackName}"],
              ["Gohobi", "DaysOverdue", "Stack", "${AWS::StackName}"],
              ["Gohobi", "OldestOpenDayAge", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Pushes", "stat": "Sum", "period": 300, "region": "${AWS::Region}", "metrics": [
              ["Gohobi", "PushesAccepted", "Stack", "${AWS::StackName}"],
              ["Gohobi", "PushesFailed", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Oldest push job, s", "stat": "Maximum", "period": 300, "region": "${AWS::Region}", "metrics": [
              ["Gohobi", "OldestJobSeconds", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "API failures", "stat": "Sum", "period": 300, "region": "${AWS::Region}", "metrics": [
              ["Gohobi", "ApiFailures", "Stack", "${AWS::StackName}"],
              ["Gohobi", "CountFailures", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Oldest message, s", "stat": "Maximum", "period": 300, "region": "${AWS::Region}", "metrics": [
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${AWS::StackName}-claims"],
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${AWS::StackName}-points"],
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${AWS::StackName}-behaviour"],
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${AWS::StackName}-events"],
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${AWS::StackName}-directory"],
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${AWS::StackName}-batches"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Dead letters", "stat": "Maximum", "period": 300, "region": "${AWS::Region}", "metrics": [
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${AWS::StackName}-claims-dead"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${AWS::StackName}-points-dead"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${AWS::StackName}-behaviour-dead"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${AWS::StackName}-events-dead"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${AWS::StackName}-directory-dead"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${AWS::StackName}-batches-dead"]]}}]}

  # ---- Rewards ----

  WalletsTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Sub ${AWS::StackName}-wallets
      BillingMode: PAY_PER_REQUEST
      SSESpecification: { SSEEnabled: true }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
        - { AttributeName: pending, AttributeType: S }
        - { AttributeName: chore, AttributeType: S }
        - { AttributeName: chore_due, AttributeType: N }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }
      GlobalSecondaryIndexes:
        # Pending rewards only, under {YYYY-MM-DD}#{shard}.
        - IndexName: pending
          KeySchema:
            - { AttributeName: pending, KeyType: HASH }
            - { AttributeName: pk, KeyType: RANGE }
          Projection: { ProjectionType: KEYS_ONLY }
        # Points not yet sent, and wallets with coins that will expire.
        - IndexName: chores
          KeySchema:
            - { AttributeName: chore, KeyType: HASH }
            - { AttributeName: chore_due, KeyType: RANGE }
          Projection: { ProjectionType: KEYS_ONLY }

  CallbacksTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Sub ${AWS::StackName}-callbacks
      BillingMode: PAY_PER_REQUEST
      SSESpecification: { SSEEnabled: true }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      TimeToLiveSpecification: { AttributeName: expires_at, Enabled: true }
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }

  Reports:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BucketName: !Sub ${AWS::StackName}-${AWS::AccountId}-${AWS::Region}
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: { SSEAlgorithm: AES256 }
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      LifecycleConfiguration:
        Rules:
          - Status: Enabled
            ExpirationInDays: !Ref ReportRetentionDays
            AbortIncompleteMultipartUpload: { DaysAfterInitiation: 1 }

  # A dead letter's age counts from its first enqueue, so a source keeps messages for less time.
  ClaimsQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      QueueName: !Sub ${AWS::StackName}-claims
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 864000
      VisibilityTimeout: 181
      RedrivePolicy: { deadLetterTargetArn: !GetAtt ClaimsDeadLetters.Arn, maxReceiveCount: 10 }

  ClaimsDeadLetters:
    Type: AWS::SQS::Queue
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      QueueName: !Sub ${AWS::StackName}-claims-dead
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  PointsQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      QueueName: !Sub ${AWS::StackName}-points
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 864000
      VisibilityTimeout: 180
      RedrivePolicy: { deadLetterTargetArn: !GetAtt PointsDeadLetters.Arn, maxReceiveCount: 10 }

  PointsDeadLetters:
    Type: AWS::SQS::Queue
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      QueueName: !Sub ${AWS::StackName}-points-dead
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  RecordClaim:
    Type: AWS::Serverless::Function
    Condition: RewardsOn
    Properties:
      FunctionName: !Sub ${AWS::StackName}-record-claim
      CodeUri: ../target/lambda/record-claim/bootstrap.zip
      Policies:
        - !Ref ReadControls
        - Statement:
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:PartiQLInsert, dynamodb:PutItem, dynamodb:UpdateItem]
              Resource: !GetAtt WalletsTable.Arn
            - Effect: Allow
              Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
              Resource: !GetAtt ClaimsQueue.Arn
            - Effect: Allow
              Action: [sqs:GetQueueUrl, sqs:SendMessage]
              Resource: !GetAtt ClaimsDeadLetters.Arn

  # Declared by hand: SAM's SQS event would let the function read every queue in the account.
  ClaimsMapping:
    Type: AWS::Lambda::EventSourceMapping
    Condition: RewardsOn
    Properties:
      FunctionName: !Ref RecordClaim
      EventSourceArn: !GetAtt ClaimsQueue.Arn
      BatchSize: 100
      MaximumBatchingWindowInSeconds: 1
      FunctionResponseTypes: [ReportBatchItemFailures]

  ClaimsDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: RewardsOn
    Properties:
      AlarmName: !Sub ${AWS::StackName}-claims-dead-letters
      AlarmDescription: Claims were refused. See docs/runbook.md.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt ClaimsDeadLetters.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  ReadReports:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Read Gohobi's reports and run files
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: s3:GetObject, Resource: !Sub "${Reports.Arn}/*" }
          # Without this, S3 says "denied" of an object that is only absent.
          - { Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt Reports.Arn }

  PlanSettlement:
    Type: AWS::Serverless::Function
    Condition: RewardsOn
    Properties:
      FunctionName: !Sub ${AWS::StackName}-plan-settlement
      CodeUri: ../target/lambda/plan-settlement/bootstrap.zip
      MemorySize: 1769
      Timeout: 900
      Environment: { Variables: { GOHOBI_BUCKET: !Ref Reports } }
      Policies:
        - !Ref ReadControls
        - !Ref ReadReports
        - Statement:
            - Effect: Allow
              Action: dynamodb:Scan
              Resource: !Sub ${WalletsTable.Arn}/index/pending
            - Effect: Allow
              Action: dynamodb:PutItem
              Resource: !GetAtt WalletsTable.Arn
              Condition:
                ForAllValues:StringEquals: { "dynamodb:LeadingKeys": [" pending"] }

  FetchReport:
    Type: AWS::Serverless::Function
    Condition: RewardsOn
    Properties:
      FunctionName: !Sub ${AWS::StackName}-fetch-report
      CodeUri: ../target/lambda/fetch-report/bootstrap.zip
      MemorySize: 3008
      EphemeralStorage: { Size: 10240 }
      Timeout: 900
      Environment: { Variables: { GOHOBI_BUCKET: !Ref Reports } }
      Policies:
        - !Ref ReadControls
        - !Ref ReadReports
        - Statement:
            - Effect: Allow
              Action: s3:PutObject
              Resource:
                - !Sub ${Reports.Arn}/v1/runs/*
                - !Sub ${Reports.Arn}/v1/sources/*
                - !Sub ${Reports.Arn}/v1/days/*/upload.json
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/*
            - Effect: Allow
              Action: dynamodb:Query
              Resource: !GetAtt CallbacksTable.Arn
            - !If
              - HasSourceBucket
              - Effect: Allow
                Action: [s3:GetObject, s3:ListBucket]
                Resource:
                  - !Sub arn:${AWS::Partition}:s3:::${SourceBucket}
                  - !Sub arn:${AWS::Partition}:s3:::${SourceBucket}/*
              - !Ref AWS::NoValue

  GatherEvidence:
    Type: AWS::Serverless::Function
    Condition: RewardsOn
    Properties:
      FunctionName: !Sub ${AWS::StackName}-gather-evidence
      CodeUri: ../target/lambda/gather-evidence/bootstrap.zip
      MemorySize: 256
      Timeout: 120
      Environment: { Variables: { GOHOBI_BUCKET: !Ref Reports } }
      Policies:
        - !Ref ReadControls
        - !Ref ReadReports
        - Statement:
            - Effect: Allow
              Action: s3:PutObject
              Resource: !Sub ${Reports.Arn}/v1/runs/*

  Reconcile:
    Type: AWS::Serverless::Function
    Condition: RewardsOn
    Properties:
      FunctionName: !Sub ${AWS::StackName}-reconcile
      CodeUri: ../target/lambda/reconcile/bootstrap.zip
      MemorySize: 1769
      Timeout: 900
      Environment: { Variables: { GOHOBI_BUCKET: !Ref Reports } }
      Policies:
        - !Ref ReadControls
        - !Ref ReadReports
        - Statement:
            - Effect: Allow
              Action: dynamodb:Query
              Resource:
                - !GetAtt WalletsTable.Arn
                - !Sub ${WalletsTable.Arn}/index/pending
            - Effect: Allow
              Action: s3:PutObject
              Resource:
                - !Sub ${Reports.Arn}/v1/runs/*
                - !Sub ${Reports.Arn}/v1/days/*/roster/*

  JudgeDay:
    Type: AWS::Serverless::Function
    Condition: RewardsOn
    Properties:
      FunctionName: !Sub ${AWS::StackName}-judge-day
      CodeUri: ../target/lambda/judge-day/bootstrap.zip
      MemorySize: 256
      Timeout: 120
      Environment: { Variables: { GOHOBI_BUCKET: !Ref Reports } }
      Policies:
        - !Ref ReadControls
        - !Ref ReadReports
        - Statement:
            - Effect: Allow
              Action: s3:PutObject
              Resource:
                - !Sub ${Reports.Arn}/v1/runs/*
                - !Sub ${Reports.Arn}/v1/days/*/record.json

  ConfirmCoins:
    Type: AWS::Serverless::Function
    Condition: RewardsOn
    Properties:
      FunctionName: !Sub ${AWS::StackName}-confirm-coins
      CodeUri: ../target/lambda/confirm-coins/bootstrap.zip
      MemorySize: 1769
      Timeout: 900
      Environment: { Variables: { GOHOBI_BUCKET: !Ref Reports } }
      Policies:
        - !Ref ReadControls
        - !Ref ReadReports
        - Statement:
            - Effect: Allow
              Action: [dynamodb:Query, dynamodb:PutItem, dynamodb:DeleteItem]
              Resource: !GetAtt WalletsTable.Arn
            - Effect: Allow
              Action: s3:PutObject
              Resource: !Sub ${Reports.Arn}/v1/runs/*

  Summarise:
    Type: AWS::Serverless::Function
    Condition: RewardsOn
    Properties:
      FunctionName: !Sub ${AWS::StackName}-summarise
      CodeUri: ../target/lambda/summarise/bootstrap.zip
      MemorySize: 256
      Timeout: 300
      Environment: { Variables: { GOHOBI_BUCKET: !Ref Reports } }
      Policies:
        - !Ref ReadControls
        - !Ref ReadReports
        - Statement:
            - Effect: Allow
              Action: s3:PutObject
              Resource: !Sub ${Reports.Arn}/v1/runs/*

  Settlement:
    Type: AWS::Serverless::StateMachine
    Condition: RewardsOn
    Properties:
      Name: !Sub ${AWS::StackName}-settlement
      DefinitionUri: ../statemachines/settlement.asl.json
      DefinitionSubstitutions:
        PlanSettlement: !GetAtt PlanSettlement.Arn
        FetchReport: !GetAtt FetchReport.Arn
        GatherEvidence: !GetAtt GatherEvidence.Arn
        Reconcile: !GetAtt Reconcile.Arn
        JudgeDay: !GetAtt JudgeDay.Arn
        ConfirmCoins: !GetAtt ConfirmCoins.Arn
        Summarise: !GetAtt Summarise.Arn
      Policies:
        - Statement:
            - Effect: Allow
              Action: lambda:InvokeFunction
              Resource:
                - !GetAtt PlanSettlement.Arn
                - !GetAtt FetchReport.Arn
                - !GetAtt GatherEvidence.Arn
                - !GetAtt Reconcile.Arn
                - !GetAtt JudgeDay.Arn
                - !GetAtt ConfirmCoins.Arn
                - !GetAtt Summarise.Arn

  # Declared by hand, because the CDK cannot include SAM's ScheduleV2 event.
  NightlySettlement:
    Type: AWS::Scheduler::Schedule
    Condition: RewardsOn
    Properties:
      ScheduleExpression: cron(0 18 * * ? *)
      ScheduleExpressionTimezone: !Ref TimeZone
      FlexibleTimeWindow: { Mode: "OFF" }
      Target: { Arn: !Ref Settlement, RoleArn: !GetAtt ScheduleRole.Arn, Input: "{}" }

  ScheduleRole:
    Type: AWS::IAM::Role
    Condition: RewardsOn
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: { Service: scheduler.amazonaws.com }
            Condition: { StringEquals: { "aws:SourceAccount": !Ref AWS::AccountId } }
      Policies:
        - PolicyName: StartSettlement
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - { Effect: Allow, Action: states:StartExecution, Resource: !Ref Settlement }

  DoChores:
    Type: AWS::Serverless::Function
    Condition: RewardsOn
    Properties:
      FunctionName: !Sub ${AWS::StackName}-do-chores
      CodeUri: ../target/lambda/do-chores/bootstrap.zip
      Timeout: 55
      Policies:
        - !Ref ReadControls
        - Statement:
            - Effect: Allow
              Action: dynamodb:Query
              Resource: !Sub ${WalletsTable.Arn}/index/chores
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:UpdateItem]
              Resource: !GetAtt WalletsTable.Arn
            - Effect: Allow
              Action: [sqs:GetQueueUrl, sqs:SendMessage]
              Resource: !GetAtt PointsQueue.Arn
      Events:
        EveryMinute:
          Type: Schedule
          Properties: { Schedule: rate(1 minute) }

  AdmobCallback:
    Type: AWS::Serverless::Function
    Condition: RewardsOn
    Properties:
      FunctionName: !Sub ${AWS::StackName}-admob-callback
      CodeUri: ../target/lambda/admob-callback/bootstrap.zip
      Timeout: 15
      Policies:
        - !Ref ReadControls
        - Statement:
            - Effect: Allow
              Action: dynamodb:PutItem
              Resource: !GetAtt CallbacksTable.Arn

  # An HTTP API hands over the query exactly as it was signed; a function URL does not.
  CallbackApi:
    Type: AWS::ApiGatewayV2::Api
    Properties:
      Name: !Sub ${AWS::StackName}-callbacks
      ProtocolType: HTTP

  CallbackStage:
    Type: AWS::ApiGatewayV2::Stage
    Properties:
      ApiId: !Ref CallbackApi
      StageName: $default
      AutoDeploy: true

  AdmobIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: RewardsOn
    Properties:
      ApiId: !Ref CallbackApi
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt AdmobCallback.Arn
      PayloadFormatVersion: "2.0"

  AdmobRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: RewardsOn
    Properties:
      ApiId: !Ref CallbackApi
      RouteKey: GET /admob
      Target: !Sub integrations/${AdmobIntegration}

  AdmobPermission:
    Type: AWS::Lambda::Permission
    Condition: RewardsOn
    Properties:
      FunctionName: !Ref AdmobCallback
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${CallbackApi}/*

  SettlementFailedAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: RewardsOn
    Properties:
      AlarmName: !Sub ${AWS::StackName}-settlement-failed
      AlarmDescription: A settlement run failed. See docs/runbook.md.
      Namespace: AWS/States
      MetricName: ExecutionsFailed
      Dimensions: [{ Name: StateMachineArn, Value: !Ref Settlement }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  SettlementAbsentAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: RewardsOn
    Properties:
      AlarmName: !Sub ${AWS::StackName}-settlement-absent
      AlarmDescription: No settlement has run for 26 hours. See docs/runbook.md.
      Namespace: Gohobi
      MetricName: SettlementRuns
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 26
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref Alarms]

  DayHeldAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: RewardsOn
    Properties:
      AlarmName: !Sub ${AWS::StackName}-day-held
      AlarmDescription: The brake or the budget holds a day. See docs/runbook.md.
      Namespace: Gohobi
      MetricName: DaysHeld
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  ReportOverdueAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: RewardsOn
    Properties:
      AlarmName: !Sub ${AWS::StackName}-report-overdue
      AlarmDescription: An ad report is two hours past due. See docs/runbook.md.
      Namespace: Gohobi
      MetricName: DaysOverdue
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  OldPendingAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: RewardsOn
    Properties:
      AlarmName: !Sub ${AWS::StackName}-old-pending-rewards
      AlarmDescription: Rewards have been pending for over four days. See docs/runbook.md.
      Namespace: Gohobi
      MetricName: OldestOpenDayAge
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 4
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  ChoresFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: RewardsOn
    Properties:
      AlarmName: !Sub ${AWS::StackName}-chores-failing
      AlarmDescription: Points cannot be sent, or coins cannot expire. See docs/runbook.md.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref DoChores }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  PointsDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: RewardsOn
    Properties:
      AlarmName: !Sub ${AWS::StackName}-points-dead-letters
      AlarmDescription: The shop kept failing to credit points. See docs/runbook.md.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt PointsDeadLetters.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  # ---- End of rewards ----

  # ---- Missions ----

  ProgressTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Sub ${AWS::StackName}-progress
      BillingMode: PAY_PER_REQUEST
      SSESpecification: { SSEEnabled: true }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      TimeToLiveSpecification: { AttributeName: expires_at, Enabled: true }
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }

  BehaviourQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      QueueName: !Sub ${AWS::StackName}-behaviour
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 864000
      VisibilityTimeout: 181
      RedrivePolicy: { deadLetterTargetArn: !GetAtt BehaviourDeadLetters.Arn, maxReceiveCount: 10 }

  BehaviourDeadLetters:
    Type: AWS::SQS::Queue
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      QueueName: !Sub ${AWS::StackName}-behaviour-dead
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  RecordProgress:
    Type: AWS::Serverless::Function
    Condition: MissionsOn
    Properties:
      FunctionName: !Sub ${AWS::StackName}-record-progress
      CodeUri: ../target/lambda/record-progress/bootstrap.zip
      Policies:
        - !Ref ReadControls
        - Statement:
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:UpdateItem]
              Resource: !GetAtt ProgressTable.Arn
            - Effect: Allow
              Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
              Resource: !GetAtt BehaviourQueue.Arn
            - Effect: Allow
              Action: [sqs:GetQueueUrl, sqs:SendMessage]
              Resource: !GetAtt BehaviourDeadLetters.Arn

  # With no batching window: any window lets a quiet queue wait 20 s, and a user is watching.
  BehaviourMapping:
    Type: AWS::Lambda::EventSourceMapping
    Condition: MissionsOn
    Properties:
      FunctionName: !Ref RecordProgress
      EventSourceArn: !GetAtt BehaviourQueue.Arn
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]

  # Each copy keeps one connection to a database, so its concurrency is the cap on connections.
  CountSql:
    Type: AWS::Serverless::Function
    Condition: SqlOn
    Properties:
      FunctionName: !Sub ${AWS::StackName}-count-sql
      CodeUri: ../target/lambda/count-sql/bootstrap.zip
      ReservedConcurrentExecutions: !Ref MaxDatabaseConnections
      VpcConfig: !If
        - DatabaseInVpc
        - SubnetIds: !Ref DatabaseSubnetIds
          SecurityGroupIds: !Ref DatabaseSecurityGroupIds
        - !Ref AWS::NoValue
      Policies:
        - !Ref ReadControls
        - Statement:
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/databases/*

  Api:
    Type: AWS::Serverless::Function
    Condition: MissionsOn
    Properties:
      FunctionName: !Sub ${AWS::StackName}-api
      CodeUri: ../target/lambda/api/bootstrap.zip
      Timeout: 29
      Environment:
        Variables:
          GOHOBI_BUCKET: !Ref Reports
          GOHOBI_REWARDS: !Ref Rewards
      Policies:
        - !Ref ReadControls
        - !Ref ReadReports
        - Statement:
            - Effect: Allow
              Action: dynamodb:GetItem
              Resource: !GetAtt ProgressTable.Arn
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:UpdateItem]
              Resource: !GetAtt WalletsTable.Arn
            - Effect: Allow
              Action: [sqs:GetQueueUrl, sqs:SendMessage]
              Resource: [!GetAtt ClaimsQueue.Arn, !GetAtt PointsQueue.Arn]
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/firestore-*
            - Effect: Allow
              Action: lambda:InvokeFunction
              Resource:
                - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-count-sql
                # The default catalog names it.
                - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:cheer-count
            - !If
              - HasCountFunctions
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !Split [",", !Ref CountFunctionArns]
              - !Ref AWS::NoValue

  # It stays when missions are switched off, because apps have its address built in.
  HttpApi:
    Type: AWS::ApiGatewayV2::Api
    Properties:
      Name: !Ref AWS::StackName
      ProtocolType: HTTP
      # Safe for any origin: a caller is known by its token, never by a cookie.
      CorsConfiguration:
        AllowOrigins: ["*"]
        AllowMethods: [POST]
        AllowHeaders: [authorization, content-type]
        MaxAge: 7200

  HttpApiStage:
    Type: AWS::ApiGatewayV2::Stage
    Properties:
      ApiId: !Ref HttpApi
      StageName: $default
      AutoDeploy: true
      DefaultRouteSettings:
        ThrottlingRateLimit: !Ref ApiRequestsPerSecond
        ThrottlingBurstLimit: !Ref ApiRequestsPerSecond

  ApiIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: MissionsOn
    Properties:
      ApiId: !Ref HttpApi
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt Api.Arn
      PayloadFormatVersion: "2.0"

  ApiPermission:
    Type: AWS::Lambda::Permission
    Condition: MissionsOn
    Properties:
      FunctionName: !Ref Api
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

  # The function checks tokens itself: API Gateway's JWT authoriser cannot also let guests in.
  AppRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: MissionsOn
    Properties:
      ApiId: !Ref HttpApi
      RouteKey: POST /graphql
      AuthorizationType: NONE
      Target: !Sub integrations/${ApiIntegration}

  BackEndRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: MissionsOn
    Properties:
      ApiId: !Ref HttpApi
      RouteKey: POST /backend/graphql
      AuthorizationType: AWS_IAM
      Target: !Sub integrations/${ApiIntegration}

  CountingRulesRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: MissionsOn
    Properties:
      ApiId: !Ref HttpApi
      RouteKey: GET /counting-rules
      AuthorizationType: NONE
      Target: !Sub integrations/${ApiIntegration}

  BehaviourDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: MissionsOn
    Properties:
      AlarmName: !Sub ${AWS::StackName}-behaviour-dead-letters
      AlarmDescription: Records of the behaviour log were refused. See docs/runbook.md.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt BehaviourDeadLetters.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      Threshold: 0
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  CountFailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: MissionsOn
    Properties:
      AlarmName: !Sub ${AWS::StackName}-count-failures
      AlarmDescription: A cumulative mission's source keeps failing. See docs/runbook.md.
      Namespace: Gohobi
      MetricName: CountFailures
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 2
      Threshold: 10
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  ApiFailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: MissionsOn
    Properties:
      AlarmName: !Sub ${AWS::StackName}-api-failures
      AlarmDescription: The API is answering UNAVAILABLE. See docs/runbook.md.
      Namespace: Gohobi
      MetricName: ApiFailures
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      Threshold: 10
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  # ---- End of missions ----

  # ---- Notifications ----

  DirectoryTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Sub ${AWS::StackName}-directory
      BillingMode: PAY_PER_REQUEST
      SSESpecification: { SSEEnabled: true }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
        - { AttributeName: arc, AttributeType: S }
        - { AttributeName: place, AttributeType: S }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }
      GlobalSecondaryIndexes:
        # Users, in the order in which a broadcast walks them.
        - IndexName: ring
          KeySchema:
            - { AttributeName: arc, KeyType: HASH }
            - { AttributeName: place, KeyType: RANGE }
          Projection: { ProjectionType: ALL }

  PushesTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Sub ${AWS::StackName}-pushes
      BillingMode: PAY_PER_REQUEST
      SSESpecification: { SSEEnabled: true }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
        - { AttributeName: open, AttributeType: S }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }
      TimeToLiveSpecification: { AttributeName: expires, Enabled: true }
      GlobalSecondaryIndexes:
        # Jobs that are not over.
        - IndexName: open
          KeySchema:
            - { AttributeName: open, KeyType: HASH }
            - { AttributeName: pk, KeyType: RANGE }
          Projection: { ProjectionType: ALL }

  EventsQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      QueueName: !Sub ${AWS::StackName}-events
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 864000
      VisibilityTimeout: 180
      RedrivePolicy: { deadLetterTargetArn: !GetAtt EventsDeadLetters.Arn, maxReceiveCount: 10 }

  EventsDeadLetters:
    Type: AWS::SQS::Queue
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      QueueName: !Sub ${AWS::StackName}-events-dead
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  DirectoryQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      QueueName: !Sub ${AWS::StackName}-directory
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 864000
      VisibilityTimeout: 361
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DirectoryDeadLetters.Arn, maxReceiveCount: 10 }

  DirectoryDeadLetters:
    Type: AWS::SQS::Queue
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      QueueName: !Sub ${AWS::StackName}-directory-dead
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  BatchesQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      QueueName: !Sub ${AWS::StackName}-batches
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 864000
      VisibilityTimeout: 720
      RedrivePolicy: { deadLetterTargetArn: !GetAtt BatchesDeadLetters.Arn, maxReceiveCount: 10 }

  BatchesDeadLetters:
    Type: AWS::SQS::Queue
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      QueueName: !Sub ${AWS::StackName}-batches-dead
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  TakeEvent:
    Type: AWS::Serverless::Function
    Condition: NotificationsOn
    Properties:
      FunctionName: !Sub ${AWS::StackName}-take-event
      CodeUri: ../target/lambda/take-event/bootstrap.zip
      Policies:
        - Statement:
            - Effect: Allow
              Action: dynamodb:UpdateItem
              Resource: !GetAtt PushesTable.Arn
            - Effect: Allow
              Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
              Resource: !GetAtt EventsQueue.Arn
            - Effect: Allow
              Action: [sqs:GetQueueUrl, sqs:SendMessage]
              Resource: !GetAtt EventsDeadLetters.Arn

  UpdateDirectory:
    Type: AWS::Serverless::Function
    Condition: NotificationsOn
    Properties:
      FunctionName: !Sub ${AWS::StackName}-update-directory
      CodeUri: ../target/lambda/update-directory/bootstrap.zip
      Timeout: 60
      Policies:
        - Statement:
            - Effect: Allow
              Action:
                - dynamodb:GetItem
                - dynamodb:BatchGetItem
                - dynamodb:Query
                - dynamodb:PutItem
                - dynamodb:DeleteItem
              Resource: !GetAtt DirectoryTable.Arn
            - Effect: Allow
              Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
              Resource: !GetAtt DirectoryQueue.Arn
            - Effect: Allow
              Action: [sqs:GetQueueUrl, sqs:SendMessage]
              Resource: !GetAtt DirectoryDeadLetters.Arn

  DispatchPushes:
    Type: AWS::Serverless::Function
    Condition: NotificationsOn
    Properties:
      FunctionName: !Sub ${AWS::StackName}-dispatch-pushes
      CodeUri: ../target/lambda/dispatch-pushes/bootstrap.zip
      MemorySize: 1024
      Timeout: 90
      Policies:
        - !Ref ReadControls
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem, dynamodb:Query]
              Resource: !GetAtt DirectoryTable.Arn
            - Effect: Allow
              Action: dynamodb:Query
              Resource: !Sub ${DirectoryTable.Arn}/index/ring
            - Effect: Allow
              Action:
                - dynamodb:GetItem
                - dynamodb:BatchGetItem
                - dynamodb:Query
                - dynamodb:PutItem
                - dynamodb:UpdateItem
                - dynamodb:DeleteItem
              Resource: !GetAtt PushesTable.Arn
            - Effect: Allow
              Action: dynamodb:Query
              Resource: !Sub ${PushesTable.Arn}/index/open
            - Effect: Allow
              Action: [sqs:GetQueueUrl, sqs:SendMessage]
              Resource: !GetAtt BatchesQueue.Arn
      Events:
        EveryMinute:
          Type: Schedule
          Properties: { Schedule: rate(1 minute) }

  SendPushes:
    Type: AWS::Serverless::Function
    Condition: NotificationsOn
    Properties:
      FunctionName: !Sub ${AWS::StackName}-send-pushes
      CodeUri: ../target/lambda/send-pushes/bootstrap.zip
      MemorySize: 512
      Timeout: 120
      Policies:
        - !Ref ReadControls
        - Statement:
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query, dynamodb:PutItem]
              Resource: !GetAtt DirectoryTable.Arn
            - Effect: Allow
              Action:
                - dynamodb:GetItem
                - dynamodb:BatchGetItem
                - dynamodb:PutItem
                - dynamodb:UpdateItem
                - dynamodb:DeleteItem
              Resource: !GetAtt PushesTable.Arn
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/fcm*
            - Effect: Allow
              Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
              Resource: !GetAtt BatchesQueue.Arn
            - Effect: Allow
              Action: [sqs:GetQueueUrl, sqs:SendMessage]
              Resource: !GetAtt BatchesDeadLetters.Arn

  EventsMapping:
    Type: AWS::Lambda::EventSourceMapping
    Condition: NotificationsOn
    Properties:
      FunctionName: !Ref TakeEvent
      EventSourceArn: !GetAtt EventsQueue.Arn
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]

  DirectoryMapping:
    Type: AWS::Lambda::EventSourceMapping
    Condition: NotificationsOn
    Properties:
      FunctionName: !Ref UpdateDirectory
      EventSourceArn: !GetAtt DirectoryQueue.Arn
      BatchSize: 100
      MaximumBatchingWindowInSeconds: 1
      FunctionResponseTypes: [ReportBatchItemFailures]

  BatchesMapping:
    Type: AWS::Lambda::EventSourceMapping
    Condition: NotificationsOn
    Properties:
      FunctionName: !Ref SendPushes
      EventSourceArn: !GetAtt BatchesQueue.Arn
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]

  EventsDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: NotificationsOn
    Properties:
      AlarmName: !Sub ${AWS::StackName}-events-dead-letters
      AlarmDescription: Events were refused. See docs/runbook.md.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt EventsDeadLetters.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  DirectoryDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: NotificationsOn
    Properties:
      AlarmName: !Sub ${AWS::StackName}-directory-dead-letters
      AlarmDescription: Directory records were refused. See docs/runbook.md.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt DirectoryDeadLetters.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  BatchesDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: NotificationsOn
    Properties:
      AlarmName: !Sub ${AWS::StackName}-batches-dead-letters
      AlarmDescription: The sender keeps failing. See docs/runbook.md.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt BatchesDeadLetters.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  PushSetupAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: NotificationsOn
    Properties:
      AlarmName: !Sub ${AWS::StackName}-push-setup
      AlarmDescription: FCM refuses our key, project or messages. See docs/runbook.md.
      Namespace: Gohobi
      MetricName: PushSetupFaults
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  PushFailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: NotificationsOn
    Properties:
      AlarmName: !Sub ${AWS::StackName}-push-failures
      AlarmDescription: Under 80% of pushes are accepted. See docs/runbook.md.
      Namespace: Gohobi
      MetricName: PushSuccessPercent
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Average
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: LessThanThreshold
      Threshold: 80
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  DispatcherStalledAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: NotificationsOn
    Properties:
      AlarmName: !Sub ${AWS::StackName}-dispatcher-stalled
      AlarmDescription: No dispatcher run has finished for five minutes. See docs/runbook.md.
      Namespace: Gohobi
      MetricName: DispatcherRuns
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref Alarms]

  # ---- End of notifications ----

Outputs:
  ClaimsQueueUrl:
    Value: !Ref ClaimsQueue
  PointsQueueUrl:
    Value: !Ref PointsQueue
  CallbackApiId:
    Value: !Ref CallbackApi
  AdmobCallbackUrl:
    Value: !Sub ${CallbackApi.ApiEndpoint}/admob
  EventsQueueUrl:
    Value: !Ref EventsQueue
  DirectoryQueueUrl:
    Value: !Ref DirectoryQueue
  AlarmTopicArn:
    Value: !Ref Alarms
  BehaviourQueueUrl:
    Value: !Ref BehaviourQueue
  ApiUrl:
    Value: !Sub ${HttpApi.ApiEndpoint}/graphql
  BackEndApiUrl:
    Value: !Sub ${HttpApi.ApiEndpoint}/backend/graphql
  BackEndApiArn:
    Description: Allow execute-api:Invoke on this to the app's back end, and to support tools.
    Value: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*/POST/backend/graphql
  CountingRulesUrl:
    Value: !Sub ${HttpApi.ApiEndpoint}/counting-rules
