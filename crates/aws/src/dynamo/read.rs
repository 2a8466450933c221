use std::sync::Mutex;

use anyhow::{Context, Result};
use aws_sdk_dynamodb::types::KeysAndAttributes;
use futures::{FutureExt, Stream, StreamExt, TryStreamExt, future::try_join_all, stream};
use serde::de::DeserializeOwned;

use super::{Expr, Item, Key, Table, decode, expression::bindings};
use crate::retry::until_all_done;

const KEYS_PER_BATCH: usize = 100;

/// A query. On a table it is strongly consistent; on an index, absence proves nothing.
#[derive(Debug, Clone)]
pub struct Query {
    keys: Expr,
    index: Option<&'static str>,
    descending: bool,
    page_size: Option<i32>,
}

impl Query {
    pub fn new(keys: Expr) -> Self {
        Self { keys, index: None, descending: false, page_size: None }
    }

    pub fn partition(pk: impl ToString) -> Self {
        Self::new(Expr::new("pk = :pk").with(":pk", pk.to_string()))
    }

    pub fn prefix(pk: impl ToString, prefix: &str) -> Self {
        let keys = Expr::new("pk = :pk AND begins_with(sk, :prefix)");
        Self::new(keys.with(":pk", pk.to_string()).with(":prefix", prefix))
    }

    /// Sort keys from `first` to `last`, both included.
    pub fn between(pk: impl ToString, first: &str, last: &str) -> Self {
        let keys = Expr::new("pk = :pk AND sk BETWEEN :first AND :last");
        Self::new(keys.with(":pk", pk.to_string()).with(":first", first).with(":last", last))
    }

    pub fn on_index(self, index: &'static str) -> Self {
        Self { index: Some(index), ..self }
    }

    pub fn descending(self) -> Self {
        Self { descending: true, ..self }
    }

    /// For a caller that stops early, and should not pay for a whole megabyte.
    pub fn page_size(self, items: usize) -> Self {
        Self { page_size: items.max(1).try_into().ok(), ..self }
    }
}

impl Table {
    /// A strongly consistent read.
    pub async fn get<T: DeserializeOwned>(&self, key: Key) -> Result<Option<T>> {
        let request = self.client.get_item().table_name(&self.name).consistent_read(true);
        let reply = request.set_key(Some(key.into_item())).send().boxed().await;
        reply.with_context(|| format!("reading {}", self.name))?.item.map(decode).transpose()
    }

    /// Strongly consistent reads of distinct keys, side by side: the items there are, in any order.
    pub async fn get_many<T: DeserializeOwned>(&self, keys: Vec<Key>) -> Result<Vec<T>> {
        let found = Mutex::new(Vec::with_capacity(keys.len()));
        let read = |keys: Vec<Item>| async {
            let wanted = KeysAndAttributes::builder().set_keys(Some(keys)).consistent_read(true);
            let request = self.client.batch_get_item().request_items(&self.name, wanted.build()?);
            let reply =
                request.send().boxed().await.with_context(|| format!("reading {}", self.name))?;
            let items = reply.responses.unwrap_or_default().into_values().flatten();
            found.lock().expect("no reader panics").extend(items);
            let unread = reply.unprocessed_keys.unwrap_or_default().into_values();
            Ok(unread.flat_map(|wanted| wanted.keys).collect())
        };
        let keys: Vec<Item> = keys.into_iter().map(Key::into_item).collect();
        let batches: Vec<_> =
            keys.chunks(KEYS_PER_BATCH).map(|keys| until_all_done(keys.to_vec(), &read)).collect();
        try_join_all(batches).await?;
        found.into_inner().expect("no reader panics").into_iter().map(decode).collect()
    }

    /// Every item of a query. Pages are read as the stream is.
    pub fn query<T: DeserializeOwned>(
        &self,
        query: Query,
    ) -> impl Stream<Item = Result<T>> + use<T> {
        let (names, values) = bindings([&query.keys]);
        let request = (self.client.query().table_name(&self.name))
            .set_index_name(query.index.map(str::to_owned))
            .consistent_read(query.index.is_none())
            .scan_index_forward(!query.descending)
            .set_limit(query.page_size)
            .key_condition_expression(query.keys.text)
            .set_expression_attribute_names(names)
            .set_expression_attribute_values(values);
        let name = self.name.clone();
        items_of_pages(move |start| {
            let (reply, name) =
                (request.clone().set_exclusive_start_key(start).send().boxed(), name.clone());
            async move {
                let page = reply.await.with_context(|| format!("querying {name}"))?;
                Ok((page.items, page.last_evaluated_key))
            }
        })
    }

    /// Every item of the table or of an index, in `segments` parallel parts. Within the table, a
    /// segment yields each partition's items together.
    pub fn scan_segments<T: DeserializeOwned>(
        &self,
        index: Option<&'static str>,
        segments: i32,
    ) -> Vec<impl Stream<Item = Result<T>> + Unpin + use<T>> {
        let request = (self.client.scan().table_name(&self.name))
            .set_index_name(index.map(str::to_owned))
            .consistent_read(index.is_none())
            .total_segments(segments);
        let segment = |number| {
            let (request, name) = (request.clone().segment(number), self.name.clone());
            Box::pin(items_of_pages(move |start| {
                let reply = request.clone().set_exclusive_start_key(start).send().boxed();
                let name = name.clone();
                async move {
                    let page = reply.await.with_context(|| format!("scanning {name}"))?;
                    Ok((page.items, page.last_evaluated_key))
                }
            }))
        };
        (0..segments).map(segment).collect()
    }
}

/// A page may be empty and still have a successor: only a missing cursor is the end.
fn items_of_pages<T, F>(
    mut read_page: impl FnMut(Option<Item>) -> F,
) -> impl Stream<Item = Result<T>>
where
    T: DeserializeOwned,
    F: Future<Output = Result<(Option<Vec<Item>>, Option<Item>)>>,
{
    let pages = stream::try_unfold(Some(None), move |start: Option<Option<Item>>| {
        let page = start.map(&mut read_page);
        async move {
            let Some(page) = page else { return anyhow::Ok(None) };
            let (items, cursor) = page.await?;
            Ok(Some((items.unwrap_or_default(), cursor.map(Some))))
        }
    });
    pages.map_ok(|items| stream::iter(items).map(decode)).try_flatten()
}
