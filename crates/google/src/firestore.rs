//! Daily progress in Firestore, at `missions/{user_id}/dailyProgress/{YYYYMMDD}`.

use anyhow::{Context, Result, ensure};
use missions::{Marks, ProgressReader, ProgressStore, UserDay};
use model::UserId;
use serde_json::{Value, json};

use crate::rest::{Credentials, Rest};

/// The OAuth scope that its credentials need.
pub const SCOPE: &str = "https://www.googleapis.com/auth/datastore";

/// The version of the stored format, kept in each document's `fmt`.
const FORMAT: u32 = 1;

pub struct Firestore<C> {
    rest: Rest<C>,
    documents: String,
}

impl<C: Credentials> Firestore<C> {
    pub fn new(
        endpoint: Option<&str>,
        project: &str,
        database: &str,
        credentials: C,
    ) -> Result<Self> {
        Ok(Self {
            rest: Rest::new(endpoint.unwrap_or("https://firestore.googleapis.com"), credentials)?,
            documents: format!("projects/{project}/databases/{database}/documents"),
        })
    }

    fn name_of(&self, UserDay { user, day }: &UserDay) -> String {
        let (user, day) = (path_segment(user), day.strftime("%Y%m%d"));
        format!("{}/missions/{user}/dailyProgress/{day}", self.documents)
    }
}

impl<C: Credentials> ProgressReader for Firestore<C> {
    async fn marks(&self, of: &UserDay) -> Result<Marks> {
        let wanted = json!({ "documents": [self.name_of(of)] });
        let reply = self.rest.call(&self.documents, "batchGet", &wanted).await?;
        if reply[0].get("missing").is_some() {
            return Ok(Marks::default());
        }
        let fields = &reply[0]["found"]["fields"];
        let format = fields["fmt"]["integerValue"].as_str().context("not a progress document")?;
        ensure!(format.parse::<u32>()? <= FORMAT, "a document has the newer format {format}");
        let marks = fields["marks"]["arrayValue"]["values"].as_array().into_iter().flatten();
        Ok(Marks(marks.filter_map(|mark| Some(mark["stringValue"].as_str()?.to_owned())).collect()))
    }
}

impl<C: Credentials> ProgressStore for Firestore<C> {
    async fn add_marks(&self, to: &UserDay, marks: &Marks) -> Result<()> {
        let marks: Vec<Value> = marks.0.iter().map(|mark| json!({ "stringValue": mark })).collect();
        let write = json!({
            "update": {
                "name": self.name_of(to),
                "fields": {
                    "fmt": { "integerValue": FORMAT.to_string() },
                    "expires_at": { "timestampValue": to.expires_at() },
                },
            },
            // Without a mask the update would replace the document, marks and all.
            "updateMask": { "fieldPaths": ["fmt", "expires_at"] },
            "updateTransforms": [
                { "fieldPath": "marks", "appendMissingElements": { "values": marks } },
            ],
        });
        self.rest.call(&self.documents, "commit", &json!({ "writes": [write] })).await.map(drop)
    }
}

/// The id itself, but with `%XX` for what Firestore would read as a path or as a name of its own.
fn path_segment(user: &UserId) -> String {
    let id = user.as_str().replace('%', "%25").replace('/', "%2F");
    match id.as_str() {
        "." | ".." => id.replace('.', "%2E"),
        reserved if reserved.starts_with("__") => id.replacen('_', "%5F", 1),
        _ => id,
    }
}
