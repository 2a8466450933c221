//! The ports, on DynamoDB, SQS, S3, Step Functions, Lambda and Secrets Manager.
