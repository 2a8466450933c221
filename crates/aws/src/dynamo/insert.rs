//! Many conditional puts in one call. Only PartiQL offers that at the price of lone writes.

use anyhow::{Result, ensure};
use aws_sdk_dynamodb::types::BatchStatementRequest;
use futures::{FutureExt, future::join_all};
use serde::Serialize;

use super::{Key, Table, encode};

const INSERTS_PER_BATCH: usize = 25;

impl Table {
    /// Puts each item whose key is free, and says which surely went in. The keys are distinct.
    /// It is only a short cut: the caller writes the others one by one, and learns why then.
    pub async fn try_insert_all(&self, items: &[(Key, impl Serialize)]) -> Vec<bool> {
        let batches = items.chunks(INSERTS_PER_BATCH).map(|batch| async move {
            self.insert_batch(batch).await.unwrap_or_else(|error| {
                tracing::warn!(table = self.name, error = format!("{error:#}"), "a batch failed");
                vec![false; batch.len()]
            })
        });
        join_all(batches).await.concat()
    }

    async fn insert_batch(&self, items: &[(Key, impl Serialize)]) -> Result<Vec<bool>> {
        let mut request = self.client.batch_execute_statement();
        for (key, value) in items {
            let attributes = encode(key.clone(), value)?.into_iter();
            let (fields, values): (Vec<_>, _) =
                attributes.map(|(name, value)| (format!("'{name}': ?"), value)).unzip();
            let text = format!(r#"INSERT INTO "{}" VALUE {{{}}}"#, self.name, fields.join(", "));
            let statement = BatchStatementRequest::builder().statement(text);
            request = request.statements(statement.set_parameters(Some(values)).build()?);
        }
        // DynamoDB answers in the order that it was asked in.
        let answers = request.send().boxed().await?.responses.unwrap_or_default();
        ensure!(answers.len() == items.len(), "a statement has no answer");
        Ok(answers.iter().map(|answer| answer.error.is_none()).collect())
    }
}
