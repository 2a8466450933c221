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

Conditions:
  RewardsOn: !Equals [!Ref Rewards, "on"]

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
              Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:UpdateItem]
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

  # ---- End of rewards ----

  # ---- Missions ----

  # ---- End of missions ----

  # ---- Notifications ----

  # ---- End of notifications ----

Outputs:
  ClaimsQueueUrl:
    Value: !Ref ClaimsQueue
  PointsQueueUrl:
    Value: !Ref PointsQueue
  AlarmTopicArn:
    Value: !Ref Alarms
