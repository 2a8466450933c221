AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: The function behind the mission cheer_10.

Parameters:
  CheersTable:
    Type: String
    Description: The app's table of cheers, whose partition key is the string user_id.

Resources:
  CheerCount:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: cheer-count
      Runtime: python3.13
      Handler: cheer_count.handler
      CodeUri: .
      MemorySize: 512
      Environment:
        Variables:
          CHEERS_TABLE: !Ref CheersTable
      Policies:
        - Statement:
            - Effect: Allow
              Action: dynamodb:Query
              Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${CheersTable}
